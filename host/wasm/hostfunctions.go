package wasm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/broker"
	"github.com/wasmhost/wasmhost/registry"
	"github.com/wasmhost/wasmhost/sandboxfs"
)

type hostFunction func(v *invocation, ctx context.Context, request []byte) ([]byte, error)

// hostFunctions are the imports that take a request and give a reply.
var hostFunctions = map[string]hostFunction{
	"fs_canonicalize": onFiles(canonicalize),
	"fs_read":         onFiles(readRange),
	"fs_write":        onFiles(writeRange),
	"fs_mkdir":        onFiles(makeDirectory),
	"fs_stat":         onFiles(stat),
	"fs_list":         onFiles(list),
	"fs_remove":       onFiles(remove),
	"fs_copy":         onFiles(copyTree),
	"emit_started":    duringCall((*invocation).emitStarted),
	"emit_completed":  duringCall((*invocation).emitCompleted),
	"history":         duringCall((*invocation).history),
	"store_get":       typed((*invocation).storeGet),
	"store_list":      typed((*invocation).storeList),
	"store_set":       duringCall((*invocation).storeSet),
	"store_delete":    duringCall((*invocation).storeDelete),
	"http":            duringCall((*invocation).http),
	"log":             typed((*invocation).logMessage),
	"progress":        duringCall((*invocation).progress),
	"script":          duringCall((*invocation).script),
}

// A message is the pointer to a type of the ABI.
type message[M any] interface {
	*M
	abi.Message
}

// typed decodes a function's request and encodes its reply, unless that is nil.
func typed[Request any, P message[Request]](function func(*invocation, context.Context, *Request) (abi.Message, error)) hostFunction {
	return func(v *invocation, ctx context.Context, data []byte) ([]byte, error) {
		var request Request
		if err := abi.Unmarshal(data, P(&request), v.extension.limits.Nesting); err != nil {
			return nil, failure(abi.CodeInvalid, "the request is malformed: %v", err)
		}
		reply, err := function(v, ctx, &request)
		if err != nil || reply == nil {
			return nil, err
		}
		return abi.Marshal(reply), nil
	}
}

func duringCall[Request any, P message[Request]](function func(*invocation, context.Context, *Request) (abi.Message, error)) hostFunction {
	return typed[Request, P](func(v *invocation, ctx context.Context, request *Request) (abi.Message, error) {
		if v.call == nil {
			return nil, failure(abi.CodeUnavailable, "this function works only during %s", abi.ExportCall)
		}
		return function(v, ctx, request)
	})
}

// Serve implements sandbox.Host.
func (v *invocation) Serve(ctx context.Context, name string, request []byte) (reply []byte, failed bool) {
	var err error
	if limits := v.extension.limits; int64(len(request)) > limits.Message {
		err = limits.messageError("the request to "+name, len(request))
	} else if reply, err = hostFunctions[name](v, ctx, request); int64(len(reply)) > limits.Message {
		err = limits.messageError("the reply of "+name, len(reply))
	}
	if err == nil {
		return reply, false
	}
	code := codeOf(err)
	if code == abi.CodeDenied || code == abi.CodeLimit {
		v.refused(err)
	}
	return abi.Marshal(&abi.Error{Code: code, Message: err.Error()}), true
}

func failure(code abi.Code, format string, values ...any) error {
	return &abi.Error{Code: code, Message: fmt.Sprintf(format, values...)}
}

func codeOf(err error) abi.Code {
	if coded, ok := errors.AsType[*abi.Error](err); ok {
		return coded.Code
	}
	_, denied := errors.AsType[*sandboxfs.DeniedError](err)
	_, limited := errors.AsType[*sandboxfs.LimitError](err)
	switch {
	case denied:
		return abi.CodeDenied
	case limited || errors.Is(err, registry.ErrQuota):
		return abi.CodeLimit
	case errors.Is(err, fs.ErrNotExist):
		return abi.CodeNotFound
	case errors.Is(err, fs.ErrExist):
		return abi.CodeExists
	}
	return abi.CodeFailed
}

func (v *invocation) missingGrant(what, grant string) error {
	return failure(abi.CodeDenied, "%s is denied: the extension has no %s grant; to allow it, use %s", what, grant, v.extension.howToGrant(grant))
}

func (v *invocation) history(_ context.Context, request *abi.HistoryRequest) (_ abi.Message, err error) {
	defer func() { v.trace("history", "", "history", err) }()
	history, limits := v.call.History, v.extension.limits
	switch {
	case !v.extension.access.history:
		return nil, v.missingGrant("reading the conversation", "history")
	case request.Start < 0 || request.Count < 0:
		return nil, failure(abi.CodeInvalid, "start and count cannot be negative")
	case history == nil:
		return &abi.HistoryPage{}, nil
	}
	page := &abi.HistoryPage{Total: history.Len()}
	room := limits.room()
	for i := request.Start; i < page.Total && len(page.Items) < min(request.Count, maxPage); i++ {
		item := history.At(i)
		if room -= len(item) + perEntry; room < 0 {
			if len(page.Items) == 0 {
				return nil, limits.messageError(fmt.Sprintf("item %d of the history", i), len(item))
			}
			break
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

func (v *invocation) http(ctx context.Context, request *abi.HTTPRequest) (abi.Message, error) {
	response, err := v.send(ctx, request)
	return &response, err
}

func (v *invocation) send(ctx context.Context, request *abi.HTTPRequest) (abi.HTTPResponse, error) {
	x := v.extension
	policy := broker.Policy{
		Net: x.access.net, Secrets: x.access.secrets, MaxBody: x.limits.Message, Hint: x.howToGrant, Observe: v.observeRequest,
	}
	return x.module.engine.broker.Do(ctx, &policy, *request)
}

const (
	// maxPage keeps a reply within the number of values that a message may have.
	maxPage = 50_000
	// perEntry is more than msgpack adds to one entry of a page.
	perEntry = 32
)

// firstPage returns as many entries as fit in room bytes, and whether more follow.
func firstPage[Entry any](entries []Entry, room int, size func(Entry) int) (page []Entry, more bool) {
	for i, entry := range entries {
		if room -= size(entry) + perEntry; room < 0 || i == maxPage {
			return entries[:i], true
		}
	}
	return entries, false
}
