package toolsuggest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/configfile"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	actionInstall = "install"
	persistAlways = "always"
	maxReason     = 2000
)

// A result is what the model is told of a request that was not refused.
type result struct {
	Completed     bool                `json:"completed"`
	UserConfirmed bool                `json:"user_confirmed"`
	Type          configfile.ToolType `json:"tool_type"`
	Action        string              `json:"action_type"`
	ID            string              `json:"tool_id"`
	Name          string              `json:"tool_name"`
	Reason        string              `json:"suggest_reason"`
}

func (p *prospect) request(ctx context.Context, call *registry.Call) (none registry.Output, err error) {
	step := host.StepOf(ctx)
	if step == nil {
		return none, errors.New("the call has ended")
	}
	c, reason, err := p.choose(call.Payload.Text)
	if err != nil {
		return none, err
	}
	proposal, err := p.propose(ctx, c, call.Emitter)
	if err != nil {
		return none, err
	}
	question, err := proposal.question(RequestTool+"_"+call.CallID, reason)
	if err != nil {
		return none, err
	}
	event := host.Suggestion{ToolType: string(c.Type), ToolID: c.ID}
	if c.Type == configfile.Plugin {
		if event.SuggestionID, event.Source = question.ID, "legacy_discovery"; len(p.recommended) > 0 {
			event.Source = "endpoint_recommendation"
		}
		requested := event
		host.Record(ctx, host.AnalyticsEvent{Type: host.AnalyticsInstallRequested, Suggestion: &requested})
	}

	r := result{Type: c.Type, Action: actionInstall, ID: c.ID, Name: c.Name, Reason: reason}
	reply, err := ask(ctx, step.Turn().Session().Client(), question)
	if err != nil {
		if !errors.Is(err, host.ErrNobodyToAsk) {
			host.Warn(ctx, fmt.Errorf("asking about %s: %w", c.ID, err))
		}
		return r.output("Nothing was installed, since the user could not be asked. They can " + proposal.byHand() + ".")
	}
	if r.UserConfirmed = reply.Action == host.Accept; r.UserConfirmed {
		r.Completed = proposal.carryOut(ctx, call.Stores)
	} else if reply.Action == host.Decline && persists(reply) {
		if err := p.session.disable(c.ToolID); err != nil {
			host.Warn(ctx, fmt.Errorf("%s will be suggested again after a restart: %w", c.ID, err))
		}
	}
	event.Action, event.UserConfirmed, event.Completed = reply.Action, r.UserConfirmed, r.Completed
	host.Record(ctx, host.AnalyticsEvent{Type: host.AnalyticsInstallAnswered, Success: r.Completed, Suggestion: &event})
	return r.output("")
}

// choose reads the arguments, which have passed the schema of the step's presentation.
func (p *prospect) choose(arguments string) (c Candidate, reason string, err error) {
	var in struct {
		Type     configfile.ToolType `json:"tool_type"`
		ID       string              `json:"tool_id"`
		PluginID string              `json:"plugin_id"`
		Reason   string              `json:"suggest_reason"`
	}
	if err := json.Unmarshal([]byte(arguments), &in); err != nil {
		return c, "", err
	}
	where := "that " + ListTool + " returns"
	if len(p.recommended) > 0 {
		in.Type, in.ID, where = configfile.Plugin, in.PluginID, "in <recommended_plugins>"
	}
	c, found := p.find(configfile.ToolID{Type: in.Type, ID: in.ID})
	switch reason = strings.TrimSpace(in.Reason); {
	case reason == "" || len(reason) > maxReason:
		err = fmt.Errorf("suggest_reason must not be empty, or longer than %d bytes: say in a sentence why it is needed", maxReason)
	case in.Type == configfile.Plugin && p.session.NoPlugins:
		err = errors.New("this client cannot install plugins: only connectors can be requested here")
	case !found:
		err = fmt.Errorf("the %s %s is not a candidate: give exactly one of those %s", in.Type, excerpt.Quote(in.ID), where)
	}
	return c, reason, err
}

func ask(ctx context.Context, client host.Client, question host.Question) (host.Reply, error) {
	if client.Ask == nil {
		return host.Reply{}, host.ErrNobodyToAsk
	}
	reply, err := client.Ask(ctx, question)
	switch {
	case err != nil:
	case ctx.Err() != nil: // a yes that comes after the call has ended is for nobody
		err = context.Cause(ctx)
	case reply.Action != host.Accept && reply.Action != host.Decline && reply.Action != host.Cancel:
		err = fmt.Errorf("the answer is %s, not accept, decline or cancel", excerpt.Quote(string(reply.Action)))
	}
	return reply, err
}

func persists(reply host.Reply) bool {
	var meta struct {
		Persist string `json:"persist"`
	}
	return json.Unmarshal(reply.Meta, &meta) == nil && meta.Persist == persistAlways
}

func (r result) output(note string) (registry.Output, error) {
	value, err := jsonio.Marshal(r)
	output := registry.Output{Value: value}
	if note != "" {
		output.Content = append(output.Parts(), registry.Text(note).Content...)
	}
	return output, err
}
