package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmhost/wasmhost/host/wasm"
	"github.com/wasmhost/wasmhost/internal/build"
	"github.com/wasmhost/wasmhost/internal/cases"
	"github.com/wasmhost/wasmhost/internal/printable"
	"github.com/wasmhost/wasmhost/internal/trial"
)

func testCommand() *cobra.Command {
	var (
		runner cases.Runner
		only   string
		trace  bool
	)
	command := &cobra.Command{
		Use:   "test [DIR]",
		Short: "Build an extension and run the cases in its testdata",
		Long: `Build an extension and run each case in its testdata, with no network. A case is NAME.toml:

  tool = "greet"
  arguments = { name = "Ada" }

It may also have input, allow, [settings], [secrets], [files], [[history]] and [[http]].
What the call does is compared with NAME.expected, which --update writes.`,
		Example: `  wasmhost test hello
  wasmhost test --run greet --trace
  wasmhost test --update`,
		Args: needs(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := cmp.Or(strings.Join(args, ""), ".")
			if trace {
				runner.Trace = func(t wasm.Trace) { printTrace(nameOf(dir), t) }
			}
			chosen, err := chooseCases(dir, only)
			if err != nil {
				return fmt.Errorf("cannot test %s: %w", dir, err)
			}
			// The user's configuration is left out, so that a case does the same for everyone.
			_, cache := homeDirs()
			engine, err := trial.NewEngine(wasm.Config{CacheDir: cache})
			if err != nil {
				return err
			}
			defer engine.Close()
			release, err := buildChecked(command.Context(), engine, cache, dir)
			if err != nil {
				return failed(fmt.Errorf("cannot build %s: %w", dir, err))
			}
			runner.Module = release.Module
			return failed(runCases(command.Context(), runner, chosen))
		},
	}
	command.Flags().BoolVar(&runner.Update, "update", false, "write what each call does as what is expected, and show the changes")
	command.Flags().StringVar(&only, "run", "", "run only the cases with this `TEXT` in their name")
	command.Flags().BoolVar(&trace, "trace", false, traceUsage)
	return command
}

func chooseCases(dir, only string) ([]cases.Case, error) {
	if _, err := build.LanguageOf(dir); err != nil {
		return nil, err
	}
	found, err := cases.Find(dir)
	found = slices.DeleteFunc(found, func(c cases.Case) bool { return !strings.Contains(c.Name(), only) })
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no case has %q in its name", only)
	}
	return found, err
}

func runCases(ctx context.Context, runner cases.Runner, chosen []cases.Case) error {
	failures, advice := 0, ""
	for _, c := range chosen {
		report, err := runner.Run(ctx, c)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		verdict, details := "ok", report.Diff
		switch {
		case err != nil:
			verdict, details, failures = "FAIL", err.Error(), failures+1
		case report.Diff != "" && runner.Update:
			verdict = "updated"
		case report.Diff != "":
			verdict, advice, failures = "FAIL", "; if a difference is meant, run again with --update", failures+1
		}
		// Details are indented, so that a guest's text cannot pass for a verdict.
		text := strings.TrimSpace(fmt.Sprintf("%-8s%s\n%s", verdict, printable.Line(c.Name()), details))
		if err := printText(strings.ReplaceAll(text, "\n", "\n    ")); err != nil {
			return err
		}
		if report.Log != "" && (details != "" || runner.Trace != nil) {
			say("["+c.Name()+"]", report.Log)
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d cases failed%s", failures, len(chosen), advice)
	}
	return nil
}
