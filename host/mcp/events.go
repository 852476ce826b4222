package mcp

import (
	"cmp"
	"math"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/registry"
)

// forward passes an event of the call to the client, as progress or a log
// message. One that cannot be sent is lost: the call's own end tells the rest.
//
//nolint:staticcheck // Logging is deprecated, and clients still ask for it.
func (c *call) forward(event registry.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.request == nil {
		return
	}
	log := func(level sdk.LoggingLevel, message string) {
		_ = c.request.Session.Log(c.ctx, &sdk.LoggingMessageParams{Level: level, Logger: event.Tool.String(), Data: message})
	}
	switch event.Type {
	case registry.EventLog:
		log(cmp.Or(logLevels[event.Log.Level], "info"), event.Log.Message)
	case registry.EventWarning:
		log("warning", event.Message)
	case registry.EventProgress:
		c.notify(*event.Progress)
	case registry.EventItemStarted, registry.EventItemCompleted:
		state := " started"
		if event.Item.Failed {
			state = " failed"
		} else if event.Type == registry.EventItemCompleted {
			state = " completed"
		}
		c.notify(abi.Progress{Total: c.progress.total, Message: cmp.Or(event.Item.Kind, "item") + state})
	}
}

//nolint:staticcheck // As above.
var logLevels = map[abi.Level]sdk.LoggingLevel{abi.LevelDebug: "debug", abi.LevelWarn: "warning", abi.LevelError: "error"}

// progress is what the client was last told.
type progress struct {
	sent        bool
	done, total float64
}

// nudge is by how much a report moves on that has no greater number of its own,
// since the protocol wants each to pass the last.
const nudge = 1.0 / 1024

func (c *call) notify(report abi.Progress) {
	token := c.request.Params.GetProgressToken()
	if token == nil {
		return
	}
	if last := c.progress; last.sent && report.Done <= last.done {
		report.Done = max(last.done+nudge, math.Nextafter(last.done, math.MaxFloat64))
	}
	c.progress = progress{true, report.Done, report.Total}
	_ = c.request.Session.NotifyProgress(c.ctx, &sdk.ProgressNotificationParams{
		ProgressToken: token, Progress: report.Done, Total: report.Total, Message: report.Message,
	})
}
