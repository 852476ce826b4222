package wasi

import (
	"context"
	"crypto/rand"
	"io"
	"runtime"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental/sysfs"

	"github.com/wasmhost/wasmhost/sandboxfs"
)

// chunk is the most bytes that move between two looks at the call's context.
const chunk = 4 << 20

// A World is what WASI reaches during one call.
type World struct {
	Files *sandboxfs.FS
	// Cwd, if set, is the directory that the guest changes to as the call begins.
	Cwd string
	// Stdin is empty if nil.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// StreamsBlock says that the streams may never answer, as a pipe or a
	// terminal may. The guest then stops with its call all the same.
	StreamsBlock bool
	// Refused hears of each error that says more than the guest's errno can.
	Refused func(error)
}

// A State is the WASI side of one instance.
type State struct {
	ctx   context.Context
	world World
	// open counts files; highest is a bound on their descriptors.
	open, highest uint32
	// disturbed means that wazero now holds state that End cannot undo.
	disturbed  bool
	rootOpened bool
	// streamClosed says that a file may have taken a standard stream's number.
	streamClosed [streams]bool
}

// Configure returns config with everything that WASI reaches led through s.
func (s *State) Configure(config wazero.ModuleConfig) wazero.ModuleConfig {
	// Guests read their preopened directories once, at start-up. So there is
	// one, whose policy is that of the call under way.
	files := wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(fileSystem{state: s}, "/")
	return config.WithFSConfig(files).
		WithStdin(readerFunc(s.readStdin)).
		WithStdout(writerFunc(func(p []byte) (int, error) { return s.write(s.world.Stdout, p) })).
		WithStderr(writerFunc(func(p []byte) (int, error) { return s.write(s.world.Stderr, p) })).
		WithRandSource(readerFunc(s.readRandom)).
		WithSysWalltime().WithSysNanotime().WithNanosleep(s.sleep).WithOsyield(runtime.Gosched)
}

// Begin starts a call.
func (s *State) Begin(ctx context.Context, world World) {
	if world.StreamsBlock {
		world.Stdin = abandonableReader(ctx, world.Stdin)
		world.Stdout, world.Stderr = abandonableWriter(ctx, world.Stdout), abandonableWriter(ctx, world.Stderr)
	}
	s.ctx, s.world = ctx, world
}

// Pristine reports whether the descriptors are those that a new instance has.
func (s *State) Pristine() bool { return !s.disturbed && s.open == 0 }

// End closes the files that the guest left open, and forgets the call.
func (s *State) End(module api.Module) {
	if s.highest >= firstFile && !module.IsClosed() {
		for fd := uint64(firstFile); fd <= uint64(s.highest); fd++ {
			callWazero(s.ctx, module, "fd_close", fd)
		}
	}
	s.ctx, s.world, s.highest = nil, World{}, 0
}

// Suspend forgets the call, for an instance that goes on. Descriptors left open
// die with the call's files, and keep their numbers so that none is mistaken
// for a later file.
func (s *State) Suspend() { s.ctx, s.world = nil, World{} }

// Open returns the number of descriptors that the guest has not closed.
func (s *State) Open() int { return int(s.open) }

type (
	readerFunc func([]byte) (int, error)
	writerFunc func([]byte) (int, error)
)

func (f readerFunc) Read(p []byte) (int, error)  { return f(p) }
func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (s *State) readStdin(p []byte) (int, error) {
	if s.world.Stdin == nil {
		return 0, io.EOF
	}
	return s.read(s.world.Stdin, p)
}

func (s *State) readRandom(p []byte) (int, error) { return s.read(rand.Reader, p) }

func (s *State) read(from io.Reader, p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return from.Read(p[:min(len(p), chunk)])
}

// write writes all of p, since wazero goes on to the next vector regardless.
func (s *State) write(to io.Writer, p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if err = s.ctx.Err(); err == nil {
			var n int
			n, err = to.Write(p[written:min(len(p), written+chunk)])
			written += n
		}
	}
	return written, err
}

func (s *State) sleep(nanoseconds int64) {
	timer := time.NewTimer(time.Duration(nanoseconds))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-s.ctx.Done():
	}
}
