package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/textfile"
)

// A line is one line of input that is not blank.
type line struct {
	number, size int
	// calls ends when a later line cancels.
	calls context.Context
	// request is a bareItem, or what a function of controls returns.
	request request
	// id is the client's name for a control line.
	id         json.RawMessage
	awaitsDone bool
	err        error
}

// The prefix keeps control lines apart from types of item, present and future.
const (
	controlPrefix = "host."
	typeSession   = controlPrefix + "session"
	typeStep      = controlPrefix + "step"
	typeCancel    = controlPrefix + "cancel"
	typeAnswer    = controlPrefix + "answer"
	typeReply     = controlPrefix + "reply"
)

var controls = map[string]func() request{
	typeSession:             func() request { return new(sessionRequest) },
	controlPrefix + "turn":  func() request { return new(turnRequest) },
	controlPrefix + "tools": func() request { return new(toolsRequest) },
	typeStep:                func() request { return new(stepRequest) },
	typeCancel:              func() request { return new(cancelRequest) },
	typeAnswer:              func() request { return new(answerRequest) },
	typeReply:               func() request { return new(replyRequest) },
}

// The line is UTF-8 by now, so this lets only lone surrogate escapes pass,
// which many languages write. The host judges an item's repeated keys.
var lenient = jsonv2.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A head has the members that tell what a line is.
type head struct {
	Type string          `json:"type"`
	ID   json.RawMessage `json:"id"`
	Role string          `json:"role"`
}

func parse(text []byte) *line {
	l := new(line)
	var h head
	if h, l.err = headOf(text); l.err != nil {
		return l
	}
	if !strings.HasPrefix(h.Type, controlPrefix) {
		l.request, l.err = bareItem(text), h.checkItem()
		return l
	}
	l.id, l.awaitsDone = h.ID, h.Type != typeCancel && h.Type != typeAnswer && h.Type != typeReply
	newRequest, known := controls[h.Type]
	if !known {
		l.err = fmt.Errorf("there is no control line %s; there are %s", excerpt.Quote(h.Type), strings.Join(slices.Sorted(maps.Keys(controls)), ", "))
		return l
	}
	l.request = newRequest()
	if l.err = reword(text, jsonv2.Unmarshal(text, l.request, lenient, jsonv2.RejectUnknownMembers(true))); l.err == nil {
		l.err = l.request.prepare()
	}
	return l
}

func headOf(text []byte) (h head, err error) {
	switch {
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return h, errors.New("it is not UTF-8 text: write it in that encoding")
	case text[0] == '[':
		return h, errors.New(`it is a JSON array: give each item its own line, or write {"type":"` + typeStep + `","items":[...]}`)
	case bytes.Contains(text, []byte("}\r{")):
		return h, errors.New("its objects are parted by carriage returns alone: end each line with LF or CRLF")
	case text[0] != '{':
		return h, fmt.Errorf("it is not a JSON object: it starts %s", excerpt.Quote(string(text[:min(len(text), 40)])))
	}
	err = reword(text, jsonv2.Unmarshal(text, &h, lenient))
	return h, err
}

// checkItem refuses slips that would join the history in silence, while the
// client waits for an answer. A message may lack its type, and so may a reference.
func (h head) checkItem() error {
	if controls[controlPrefix+h.Type] != nil {
		return fmt.Errorf("%q is no type of item; did you mean %q?", h.Type, controlPrefix+h.Type)
	}
	if h.Type == "" && h.Role == "" && h.ID == nil {
		return errors.New(`it has no "type", such as "function_call" or "message"`)
	}
	return nil
}

// reword leaves Go's types out of a decoder's error.
func reword(text []byte, err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not valid JSON at byte %d (%s): write one whole object on each line", syntax.ByteOffset+1, textfile.JSONSlip(text, syntax))
	}
	if wrong, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		key := excerpt.Quote(strings.TrimPrefix(string(wrong.JSONPointer), "/"))
		if errors.Is(err, jsonv2.ErrUnknownName) {
			return fmt.Errorf("the key %s is unknown; `wasmhost dispatch --help` lists the keys", key)
		}
		return fmt.Errorf("the value of %s has the wrong type; `wasmhost dispatch --help` shows the form", key)
	}
	return err
}
