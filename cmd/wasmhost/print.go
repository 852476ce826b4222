package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/jsonio"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/registry"
)

// say writes a message on stderr. Its further lines are indented, so that the
// text of a guest cannot pass for a message of ours.
func say(speaker, message string) {
	message = strings.ReplaceAll(strings.TrimRight(printable.Text(message), "\n"), "\n", "\n  ")
	fmt.Fprintf(os.Stderr, "%s: %s\n", printable.Line(speaker), message)
}

// printText writes a result on stdout, as whole lines.
func printText(text string) error {
	if text = printable.Text(text); text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	_, err := os.Stdout.WriteString(text)
	return failed(err)
}

// printJSON writes a value on stdout, as one line.
func printJSON[T any](value T) error {
	text, err := jsonio.Marshal(value)
	if err == nil {
		_, err = fmt.Println(printable.JSON(string(text)))
	}
	return failed(err)
}

// printEvent shows a guest's log and the host's warnings.
func printEvent(event registry.Event) {
	switch event.Type {
	case registry.EventLog:
		say("["+event.Tool.String()+"]", event.Log.Message)
	case registry.EventWarning:
		say("wasmhost: warning", event.Message)
	}
}

func printTrace(extension string, trace wasm.Trace) {
	if trace.Usage != nil {
		printUsage(cmp.Or(trace.Target, extension), trace.Usage)
		return
	}
	verdict := "ok"
	if trace.Denied {
		verdict = "DENIED: " + trace.Err.Error()
	} else if trace.Err != nil {
		verdict = "failed: " + trace.Err.Error()
	}
	say("trace", printable.Line(fmt.Sprintf("%s %s %s -> %s", extension, trace.Operation, trace.Target, verdict)))
}

// printUsage quotes grants as Go, Rust, C and TOML all do.
func printUsage(tool string, usage *wasm.Usage) {
	list := func(grants []string) string {
		for i, grant := range grants {
			grants[i] = strconv.Quote(grant)
		}
		return cmp.Or(strings.Join(grants, ", "), "none")
	}
	say("trace", fmt.Sprintf("%s took %v, with a peak of %.1f MiB of memory", tool, usage.Time.Round(time.Microsecond), float64(usage.PeakMemory)/(1<<20)))
	if len(usage.Refused) > 0 {
		say("trace", "grants that it was refused: "+list(usage.Refused))
	}
	say("trace", "grants that it used: "+list(usage.Used))
}

// working shows on a terminal what takes so long, until done is called.
func working(what string) (done func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	stop, start := make(chan struct{}), time.Now()
	var shown sync.WaitGroup
	shown.Go(func() {
		const eraseLine = "\r\x1b[K"
		defer fmt.Fprint(os.Stderr, eraseLine)
		for ticks := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-ticks:
				fmt.Fprintf(os.Stderr, "%s%.60s... %.1fs", eraseLine, printable.Line(what), time.Since(start).Seconds())
			case <-stop:
				return
			}
		}
	})
	return func() {
		close(stop)
		shown.Wait()
	}
}
