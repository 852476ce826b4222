package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/registry"
)

// The types of analytics event.
const (
	// AnalyticsControlTool is for a call of a control tool: one by which a
	// model manages its goals, notes or history.
	AnalyticsControlTool = "control_tool_call"
	// AnalyticsInstallRequested comes before the user is asked about a plugin.
	AnalyticsInstallRequested = "plugin_install_requested"
	// AnalyticsInstallAnswered comes after the user has answered about a plugin or a connector.
	AnalyticsInstallAnswered = "plugin_install_answered"
)

// An AnalyticsEvent records that something happened, and none of its content.
type AnalyticsEvent struct {
	Type      string          `json:"type"`
	SessionID string          `json:"session_id"`
	TurnID    string          `json:"turn_id"`
	CallID    string          `json:"call_id"`
	Tool      registry.Name   `json:"tool"`
	Status    registry.Status `json:"status,omitempty"`
	Success   bool            `json:"success"`
	// Suggestion is set in the events about an install.
	Suggestion *Suggestion `json:"suggestion,omitempty"`
}

// A Suggestion is a model's request for an install.
type Suggestion struct {
	ToolType string `json:"tool_type"`
	ToolID   string `json:"tool_id"`
	// SuggestionID and Source are for a plugin. The source is "legacy_discovery"
	// or "endpoint_recommendation".
	SuggestionID string `json:"suggestion_id,omitempty"`
	Source       string `json:"source,omitempty"`
	// Action is what the user did, once they have.
	Action        Action `json:"action,omitempty"`
	UserConfirmed bool   `json:"user_confirmed"`
	Completed     bool   `json:"completed"`
}

// controlTools has the names of the control tools, by namespace.
var controlTools = map[string][]string{
	"":        {"get_goal", "create_goal", "update_goal"},
	"notes":   {"list_files_by_prefix", "read_file", "search_contents", "append_to_file", "write_file"},
	"history": {"list_windows", "list_items", "read_item", "search_contents"},
}

func (c *call) recordControlTool() {
	if name := c.info.Tool; c.tool != nil && slices.Contains(controlTools[name.Namespace], name.Name) {
		c.record(AnalyticsEvent{Type: AnalyticsControlTool, Status: c.result.Status, Success: c.result.Success})
	}
}

// Record stamps an event with the call that ctx was given to, and sends it to
// the session's analytics. It does nothing where [StepOf] returns nil.
func Record(ctx context.Context, event AnalyticsEvent) {
	if c := coreCall(ctx); c != nil {
		c.record(event)
	}
}

func (c *call) record(event AnalyticsEvent) {
	sink := c.step.turn.session.analytics
	if sink == nil {
		return
	}
	event.SessionID, event.TurnID, event.CallID, event.Tool = c.info.SessionID, c.info.TurnID, c.info.CallID, c.info.Tool
	if err := contain.Run(func() error { sink(event); return nil }); err != nil {
		c.reporter.warn(fmt.Errorf("the analytics sink: %w", err))
	}
}
