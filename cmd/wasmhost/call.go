package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/host"
	"github.com/wasmhost/wasmhost/internal/codecache"
	"github.com/wasmhost/wasmhost/internal/files"
	"github.com/wasmhost/wasmhost/internal/schema"
	"github.com/wasmhost/wasmhost/registry"
)

func callCommand() *cobra.Command {
	var (
		o      options
		asJSON bool
	)
	command := &cobra.Command{
		Use:   "call TOOL [JSON | key=value... | -]",
		Short: "Call one tool and print its output",
		Long: "Call one tool and print its output. TOOL is namespace.name, or a name that only one\n" +
			"tool has. Each value of key=value is typed by the tool's schema. With -, the JSON\n" +
			"arguments, or the text of a custom tool, come from stdin.",
		Example: `  wasmhost call echo message=hi
  wasmhost call --load ./guests/editor --allow read editor.search pattern='func main'
  wasmhost call --load ./guests/editor --allow read read_file '{"path": "go.mod"}'
  wasmhost call --load ./guests/editor --allow write apply_patch - < change.patch`,
		Args: needs(1, -1),
		RunE: func(command *cobra.Command, args []string) error {
			return o.withStep(command.Context(), args[0], func(step *host.Step) error {
				return call(command.Context(), step, args[0], args[1:], asJSON)
			})
		},
	}
	o.addFlags(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print the outcome as one JSON object, with the tool's value and any images")
	return command
}

func call(ctx context.Context, step *host.Step, name string, words []string, asJSON bool) error {
	tool, err := step.Plan().Resolve(name)
	if err != nil {
		return err
	}
	input, err := inputOf(ctx, tool, words)
	if err != nil {
		return fmt.Errorf("%s: %w", tool.Name, err)
	}
	result, err := step.Call(ctx, host.Request{Tool: tool.Name, Payload: abi.Payload{Text: input}, Caller: registry.CallerEmbedder})
	if err != nil {
		return failed(err)
	}
	exit := &exitError{status: statusFailed}
	if result.Status == registry.StatusFailed && !result.Ran {
		exit.status = statusWrong
	}
	switch {
	case asJSON:
		err = printJSON(outcomeOf(result))
	case result.Status == registry.StatusCompleted:
		err = printParts(result.Output.Parts())
	default:
		exit.cause = errors.New(result.Output.Text())
	}
	if err == nil && !result.Success {
		return exit
	}
	return err
}

func inputOf(ctx context.Context, tool *registry.Tool, words []string) (string, error) {
	switch custom := tool.Spec.Type == registry.SpecCustom; {
	case len(words) == 1 && words[0] == "-":
		return readText(ctx, "-")
	case custom && len(words) != 1:
		return "", errors.New("it takes free text: give that as one argument, or - to read it from stdin")
	case custom, len(words) == 1 && strings.HasPrefix(strings.TrimSpace(words[0]), "{"):
		return words[0], nil
	}
	compiled, err := schema.Compile([]byte(tool.InputSchema()))
	if err != nil {
		return "", err
	}
	arguments, err := compiled.FromPairs(words)
	return string(arguments), err
}

func printParts(parts []abi.Part) error {
	for _, part := range parts {
		if part.Type == abi.PartImage {
			say("wasmhost", fmt.Sprintf("the output has an image (%s, %d bytes): %s", part.MediaType, len(part.Data), keepImage(part)))
		} else if err := printText(part.Text); err != nil {
			return err
		}
	}
	return nil
}

// keepImage saves what a terminal cannot show, since it may have been paid for
// and be nowhere else. It says where the image is.
func keepImage(image abi.Part) string {
	_, cache := homeDirs()
	extension := cmp.Or(map[string]string{"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}[image.MediaType], "image")
	path := codecache.Scratch(cache, image.Data, extension)
	if cache == "" || os.MkdirAll(cache, 0o700) != nil || files.Replace(path, image.Data) != nil {
		return "--json prints it"
	}
	return "a copy is in " + path
}

// An outcome is what --json prints of a call.
type outcome struct {
	CallID  string          `json:"call_id"`
	Success bool            `json:"success"`
	Error   string          `json:"error,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
	Content []outcomePart   `json:"content,omitempty"`
}

type outcomePart struct {
	Type      abi.PartType `json:"type"`
	Text      string       `json:"text,omitempty"`
	MediaType string       `json:"media_type,omitempty"`
	Data      []byte       `json:"data,omitempty"`
}

func outcomeOf(result host.Result) outcome {
	o := outcome{CallID: result.CallID, Success: result.Success}
	if result.Status != registry.StatusCompleted {
		o.Error = result.Output.Text()
		return o
	}
	o.Value = result.Output.JSON()
	for _, part := range result.Output.Content {
		o.Content = append(o.Content, outcomePart(part))
	}
	return o
}
