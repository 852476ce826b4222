package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/internal/dispatch"
	"github.com/wasmhost/wasmhost/registry"
)

const dispatchHelp = `Drive one session through a pipe, with one JSON object on each line.

Write Responses API items to stdin. A call is answered on stdout by its output item,
after its events; any other item joins the history. A bad line is answered by
{"type":"error","line":N,"message":...}, and the next one is read.

These requests are each answered by {"type":"done","line":N,"ok":...}, last of all,
which repeats an "id" if the request has one:

  {"type":"host.tools","flat":false}     the tools for the next request to the model
  {"type":"host.step","items":[...]}     all that the model wrote, as one step
  {"type":"host.turn","model":"...","reasoning_effort":"...",
   "truncation":{"unit":"tokens","limit":10000}}                  start a new turn
  {"type":"host.session","session_id":"...","history":[...],"tools":[{"name":"...",
   "description":"...","parameters":{...}}],"client":{"name":"...","elicitation":true}}
                                         first line only: tools that you run, and
                                         whether you put questions to the user

These act at once, and have no answer:

  {"type":"host.answer","call_id":"...","output":"...","success":true}
                                         answer a dynamic_call event
  {"type":"host.reply","elicitation_id":"...","action":"accept","meta":{}}
                                         answer an elicitation; or decline, or cancel
  {"type":"host.cancel"}                 abort the calls of all earlier lines`

func dispatchCommand() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:     "dispatch",
		Short:   "Drive a session through a pipe, in JSON lines",
		Long:    dispatchHelp,
		Example: `  echo '{"type":"function_call","call_id":"1","name":"echo","arguments":"{}"}' | wasmhost dispatch`,
		Args:    needs(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			h, err := o.open(command.Context(), "")
			if err != nil {
				return err
			}
			defer h.Close()
			return failed(dispatch.Serve(command.Context(), dispatch.Config{
				In: os.Stdin, Out: os.Stdout, NewSession: h.NewSession, Turn: h.TurnConfig(),
				FirstPlan: func(plan *registry.Plan) { warnOfClashes(h, plan) },
			}))
		},
	}
	o.addFlags(command.Flags())
	o.addCodeModeFlag(command.Flags())
	return command
}
