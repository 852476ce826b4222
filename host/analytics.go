package host

import (
	"fmt"
	"slices"

	"github.com/wasmhost/wasmhost/internal/contain"
	"github.com/wasmhost/wasmhost/registry"
)

// AnalyticsControlTool is the type of the event for a call of a control tool:
// one by which a model manages its goals, notes or history.
const AnalyticsControlTool = "control_tool_call"

// An AnalyticsEvent records that something happened, and none of its content.
type AnalyticsEvent struct {
	Type      string          `json:"type"`
	SessionID string          `json:"session_id"`
	TurnID    string          `json:"turn_id"`
	CallID    string          `json:"call_id"`
	Tool      registry.Name   `json:"tool"`
	Status    registry.Status `json:"status"`
	Success   bool            `json:"success"`
}

// controlTools has the names of the control tools, by namespace.
var controlTools = map[string][]string{
	"":        {"get_goal", "create_goal", "update_goal"},
	"notes":   {"list_files_by_prefix", "read_file", "search_contents", "append_to_file", "write_file"},
	"history": {"list_windows", "list_items", "read_item", "search_contents"},
}

func (c *call) recordControlTool() {
	sink, name := c.step.turn.session.analytics, c.info.Tool
	if sink == nil || c.tool == nil || !slices.Contains(controlTools[name.Namespace], name.Name) {
		return
	}
	event := AnalyticsEvent{AnalyticsControlTool, c.info.SessionID, c.info.TurnID, c.info.CallID, name, c.result.Status, c.result.Success}
	if err := contain.Run(func() error { sink(event); return nil }); err != nil {
		c.reporter.warn(fmt.Errorf("the analytics sink: %w", err))
	}
}
