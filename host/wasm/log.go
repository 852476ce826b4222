package wasm

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/parts"
	"github.com/wasmhost/wasmhost/internal/units"
	"github.com/wasmhost/wasmhost/registry"
)

const (
	// perMessage is charged on top of a message's text, so that a flood of empty
	// lines ends too.
	perMessage = 32
	maxLine    = 16 << 10
)

// A guestLog takes a guest's log messages, standard output and standard error,
// and passes them to the call's emitter until the limit.
type guestLog struct {
	emitter        registry.Emitter
	limit, used    int64
	stdout, stderr logStream
	// lastWords is the line of standard error that best says why a guest died.
	lastWords string
	fatal     bool
}

func (l *guestLog) open(call *registry.Call, limit int64) {
	if l.limit = limit; call != nil {
		l.emitter = call.Emitter
	}
	l.stdout, l.stderr = logStream{log: l, level: abi.LevelInfo}, logStream{log: l, level: abi.LevelWarn}
}

func (l *guestLog) full() bool { return l.used > l.limit }

func (l *guestLog) limitError() error {
	return failure(abi.CodeLimit, "the guest's log passed %s (limits.log), and the rest of it is dropped", units.Bytes(l.limit))
}

func (l *guestLog) add(level abi.Level, message string) {
	if l.full() {
		return
	}
	if l.used += int64(len(message)) + perMessage; l.full() {
		level, message = abi.LevelWarn, l.limitError().Error()
	}
	if l.emitter != nil {
		l.emitter.Log(abi.Log{Level: level, Message: parts.ValidText(message)})
	}
}

func (l *guestLog) flush() {
	l.stdout.flush()
	l.stderr.flush()
}

// noteLastWords keeps the last line, unless a language's runtime has announced
// its death: the lines after that are a stack trace.
func (l *guestLog) noteLastWords(line string) {
	if !l.fatal {
		l.fatal = strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
		l.lastWords = strings.ToValidUTF8(fmt.Sprintf("%.300s", line), "")
	}
}

// A logStream turns what is written to it into one message for each line.
type logStream struct {
	log   *guestLog
	level abi.Level
	line  []byte
}

// Write never fails: a guest should not die of being talkative.
func (s *logStream) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && !s.log.full(); {
		piece := rest[:min(len(rest), maxLine-len(s.line))]
		piece, _, ended := bytes.Cut(piece, []byte("\n"))
		s.line, rest = append(s.line, piece...), rest[len(piece):]
		if ended {
			rest = rest[1:]
		}
		if ended || len(s.line) == maxLine {
			s.send()
		}
	}
	return len(p), nil
}

func (s *logStream) flush() {
	if len(s.line) > 0 {
		s.send()
	}
}

func (s *logStream) send() {
	line := string(s.line)
	if s.line = s.line[:0]; s == &s.log.stderr && line != "" {
		s.log.noteLastWords(line)
	}
	s.log.add(s.level, line)
}

func (v *invocation) logMessage(_ context.Context, message *abi.Log) (abi.Message, error) {
	switch message.Level {
	case abi.LevelDebug, abi.LevelInfo, abi.LevelWarn, abi.LevelError:
	default:
		message.Level = abi.LevelInfo
	}
	if v.log.add(message.Level, message.Message); v.log.full() {
		return nil, v.log.limitError()
	}
	return nil, nil
}
