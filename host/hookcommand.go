package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/shell"
)

const (
	// A command may print this much, beyond what rewriting its input takes.
	maxHookOutput = 1 << 20
	maxHookReason = 8 << 10
	blockStatus   = 2
)

// A hookCommand is a line for the shell. Nothing of a call goes into that line.
type hookCommand struct{ line, dir string }

func (h hookCommand) run(ctx context.Context, input HookInput) (HookDecision, error) {
	decision, err := h.decide(ctx, input)
	if err != nil {
		// Not the whole line: the model reads this, and arguments may hold a token.
		program, _, _ := strings.Cut(strings.TrimSpace(h.line), " ")
		if strings.Contains(program, "=") {
			return decision, err
		}
		return decision, fmt.Errorf("%s: %w", excerpt.Quote(program), err)
	}
	decision.Reason = excerpt.Clip(decision.Reason, maxHookReason)
	return decision, nil
}

func (h hookCommand) decide(ctx context.Context, input HookInput) (none HookDecision, err error) {
	stdin, err := jsonio.Marshal(input)
	if err != nil {
		return none, err
	}
	result, err := shell.Command{Line: h.line, Dir: h.dir, Stdin: append(stdin, '\n'), MaxStdout: maxHookOutput + 6*len(stdin)}.Run(ctx)
	complaint := string(bytes.TrimSpace(result.Stderr))
	switch {
	case err != nil:
		return none, err
	case result.Status == blockStatus:
		return HookDecision{Block: true, Reason: complaint}, nil
	case result.Status != 0 && complaint == "":
		return none, fmt.Errorf("it exited with status %d", result.Status)
	case result.Status != 0:
		// The last line of a crash is the one that says why.
		return none, fmt.Errorf("it exited with status %d: %s", result.Status, excerpt.Quote(complaint[strings.LastIndexByte(complaint, '\n')+1:]))
	}
	return parseHookReply(result.Stdout)
}

type hookPermission struct {
	Decision     string          `json:"permissionDecision"`
	Reason       string          `json:"permissionDecisionReason"`
	UpdatedInput json.RawMessage `json:"updatedInput"`
}

func parseHookReply(stdout []byte) (none HookDecision, err error) {
	if stdout = bytes.TrimSpace(bytes.TrimPrefix(stdout, []byte("\ufeff"))); len(stdout) == 0 {
		return none, nil
	}
	var reply struct {
		Decision   string `json:"decision"`
		Reason     string `json:"reason"`
		Continue   *bool  `json:"continue"`
		StopReason string `json:"stopReason"`
		hookPermission
		Specific hookPermission `json:"hookSpecificOutput"`
	}
	if stdout[0] != '{' || json.Unmarshal(stdout, &reply) != nil {
		return none, fmt.Errorf("it printed %s, which is not a JSON decision; print other text to stderr", excerpt.Quote(string(stdout)))
	}
	decisions := []string{reply.Decision, reply.hookPermission.Decision, reply.Specific.Decision}
	block, allow := reply.Continue != nil && !*reply.Continue, false
	for _, decision := range decisions {
		switch decision {
		// Nobody can be asked here, so the answer to "ask" is no.
		case "block", "deny", "ask":
			block = true
		case "allow", "approve":
			allow = true
		case "":
		default:
			return none, fmt.Errorf(`its decision is %s, not "allow", "deny" or "block"`, excerpt.Quote(decision))
		}
	}
	if block {
		return HookDecision{Block: true, Reason: cmp.Or(reply.Specific.Reason, reply.hookPermission.Reason, reply.Reason, reply.StopReason)}, nil
	}
	for _, input := range []json.RawMessage{reply.Specific.UpdatedInput, reply.UpdatedInput} {
		if input == nil || string(input) == "null" {
			continue
		}
		if !allow {
			return none, errors.New(`it gave "updatedInput" without "permissionDecision":"allow"`)
		}
		return HookDecision{UpdatedInput: input}, nil
	}
	return none, nil
}
