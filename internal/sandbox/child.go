package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/units"
)

// wazero's compiler cannot be cancelled, and running out of memory ends a Go
// process. So a child compiles first, which can be killed.

// childName is the argv[0] by which this program knows that it is the child.
const childName = "wasmhost-compiler"

// These differ from 1 and 2, which the Go runtime uses.
const (
	statusInvalid     = 3
	statusOutOfMemory = 4
)

// ChildLimits bound the process that compiles a module.
type ChildLimits struct {
	Timeout time.Duration
	Memory  int64
}

// A childJob is the child's argument. The module follows on its standard input.
type childJob struct {
	Size     int
	CacheDir string
	Extism   bool
	Memory   int64
}

// A childError says that the child did not come to a verdict on the module.
type childError struct{ error }

// compileInChild compiles a module, and leaves its machine code in cacheDir.
func compileInChild(ctx context.Context, limits ChildLimits, metered []byte, cacheDir string, isPlugin bool) error {
	program, err := thisProgram()
	job, jobErr := json.Marshal(childJob{len(metered), cacheDir, isPlugin, limits.Memory})
	if err := errors.Join(err, jobErr); err != nil {
		return cannotStart(err)
	}
	timed, cancel := context.WithTimeout(ctx, limits.Timeout)
	defer cancel()
	var said strings.Builder
	child := exec.CommandContext(timed, program, string(job))
	child.Args[0], child.Env, child.Stderr = childName, []string{fmt.Sprint("GOMAXPROCS=", runtime.GOMAXPROCS(0))}, &said
	// The pipe stays open, so that its end tells the child that the parent is gone.
	input, err := child.StdinPipe()
	if err == nil {
		err = child.Start()
	}
	started := err == nil
	if started {
		_, _ = input.Write(metered) // if the child has ended, its status says why
		err = child.Wait()
	}
	words, _, _ := strings.Cut(excerpt.Clip(said.String(), 1000), "\n")
	switch status := child.ProcessState.ExitCode(); {
	case status == 0:
		return nil
	case ctx.Err() != nil:
		return childError{ErrClosed}
	case timed.Err() != nil:
		return childError{fmt.Errorf("compiling the module was stopped after %v; if you trust it, raise engine.compile_timeout", limits.Timeout)}
	case !started:
		return cannotStart(err)
	case status == statusOutOfMemory:
		return childError{fmt.Errorf("compiling the module takes more than %s of memory; if you trust it, raise engine.compile_memory", units.Bytes(limits.Memory))}
	case status == statusInvalid:
		return errors.New(words)
	}
	return childError{fmt.Errorf("the compiler ended on this module, perhaps for lack of memory (%w): %s", err, words)}
}

func cannotStart(err error) error {
	return childError{fmt.Errorf("cannot start the process that compiles modules (engine.compile_in_child): %w", err)}
}

func thisProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // which outlasts an upgrade of the file
	}
	return os.Executable()
}

// Doing this before main spares an embedder from changing that.
func init() {
	if len(os.Args) == 2 && os.Args[0] == childName {
		if err := runChild(os.Args[1]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(statusInvalid)
		}
		os.Exit(0)
	}
}

func runChild(argument string) error {
	var job childJob
	if err := json.Unmarshal([]byte(argument), &job); err != nil {
		return err
	}
	go watchMemory(job.Memory)
	metered := make([]byte, job.Size)
	if _, err := io.ReadFull(os.Stdin, metered); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	_, err := compileMetered(context.Background(), metered, job.CacheDir, job.Extism)
	return err
}

// watchMemory works on every system, as a limit of the kernel's would not.
func watchMemory(limit int64) {
	// Garbage is collected in time, and so does not count.
	debug.SetMemoryLimit(limit / 4 * 3)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for ; ; time.Sleep(10 * time.Millisecond) {
		if metrics.Read(samples); int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) > limit {
			os.Exit(statusOutOfMemory)
		}
	}
}
