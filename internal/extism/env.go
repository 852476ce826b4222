package extism

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/internal/excerpt"
	"github.com/wasmhost/wasmhost/internal/units"
)

var (
	none   []api.ValueType
	i32    = []api.ValueType{api.ValueTypeI32}
	i64    = []api.ValueType{api.ValueTypeI64}
	i64i32 = []api.ValueType{api.ValueTypeI64, api.ValueTypeI32}
	i64i64 = []api.ValueType{api.ValueTypeI64, api.ValueTypeI64}
)

// envFunctions are those of EnvModule. The ones that stay the SDK's take
// constant time, and change nothing that the allocator reads.
var envFunctions = map[string]hostFunction{
	"input_length":   {none, i64, nil},
	"input_offset":   {none, i64, nil},
	"input_load_u8":  {i64, i32, nil},
	"input_load_u64": {i64, i64, nil},
	"input_set":      {i64i64, none, nil},
	"output_length":  {none, i64, nil},
	"output_offset":  {none, i64, nil},
	"output_set":     {i64i64, none, nil},
	"load_u8":        {i64, i32, nil},
	"load_u64":       {i64, i64, nil},
	"length_unsafe":  {i64, i64, nil},
	"memory_bytes":   {none, i64, nil},

	"alloc":            {i64, i64, alloc},
	"free":             {i64, none, free},
	"length":           {i64, i64, length},
	"store_u8":         {i64i32, none, storeByte},
	"store_u64":        {i64i64, none, storeWord},
	"reset":            {none, none, reset},
	"error_set":        {i64, none, setError},
	"error_get":        {none, i64, func(r request) uint64 { return r.failure }},
	"config_get":       {i64, i64, getConfig},
	"var_get":          {i64, i64, getVariable},
	"var_set":          {i64i64, none, setVariable},
	"http_request":     {i64i64, i64, sendHTTP},
	"http_status_code": {none, i32, func(r request) uint64 { return uint64(r.plugin.LastStatusCode) }},
	"http_headers":     {none, i64, httpHeaders},
	"get_log_level":    {none, i32, func(request) uint64 { return levelDebug }},
	"log_trace":        {i64, none, logAt(abi.LevelDebug)},
	"log_debug":        {i64, none, logAt(abi.LevelDebug)},
	"log_info":         {i64, none, logAt(abi.LevelInfo)},
	"log_warn":         {i64, none, logAt(abi.LevelWarn)},
	"log_error":        {i64, none, logAt(abi.LevelError)},
}

const (
	// levelDebug is Extism's number for it.
	levelDebug = 1
	// perVariable makes a flood of tiny variables count for about what it costs.
	perVariable = 64
	// maxRequestHead is more than the broker allows a URL and headers together.
	maxRequestHead = 256 << 10
	maxTraced      = 200
)

func alloc(r request) uint64 {
	start, err := r.heap.alloc(r.ctx, r.stack[0])
	r.check(err)
	return start
}

func free(r request) uint64 {
	r.check(r.heap.free(r.ctx, r.stack[0]))
	return 0
}

func length(r request) uint64 {
	n, err := r.heap.length(r.ctx, r.stack[0])
	r.check(err)
	return n
}

func storeByte(r request) uint64 {
	view, err := r.heap.writable(r.stack[0], 1)
	r.check(err)
	view[0] = byte(r.stack[1])
	return 0
}

func storeWord(r request) uint64 {
	view, err := r.heap.writable(r.stack[0], 8)
	r.check(err)
	binary.LittleEndian.PutUint64(view, r.stack[1])
	return 0
}

func reset(r request) uint64 {
	r.heap.blocks, r.failure, r.message = nil, 0, ""
	_, err := r.plugin.SetInputWithContext(r.ctx, nil) // the SDK's only way to the kernel's reset
	r.check(err)
	return 0
}

// setError is ours so that an error from the SDK always means a trap or an exit.
func setError(r request) uint64 {
	r.failure, r.message = r.stack[0], string(r.read(0))
	return 0
}

func getConfig(r request) uint64 {
	name := string(r.read(0))
	value, ok := r.call.Host.Setting(name)
	var err error
	if !ok {
		err = errNotSet
	}
	r.call.Host.Trace("config_get", excerpt.Clip(name, maxTraced), err)
	return r.write([]byte(value))
}

var errNotSet = errors.New("it is not set")

func getVariable(r request) uint64 {
	name := r.take(0)
	r.call.Host.Trace("var_get", excerpt.Clip(name, maxTraced), nil)
	return r.write(r.plugin.Var[name])
}

func setVariable(r request) uint64 {
	name, variables := r.take(0), r.plugin.Var
	if old, ok := variables[name]; ok {
		r.variableBytes -= int64(len(name) + len(old) + perVariable)
		delete(variables, name)
	}
	var err error
	if r.stack[1] != 0 {
		variables[name] = []byte(r.take(1))
		if r.variableBytes += int64(len(name) + len(variables[name]) + perVariable); r.variableBytes > r.call.Limits.Variables {
			err = fmt.Errorf("the plugin's variables passed %s (limits.store)", units.Bytes(r.call.Limits.Variables))
		}
	}
	r.call.Host.Trace("var_set", excerpt.Clip(name, maxTraced), err)
	r.check(err)
	return 0
}

func sendHTTP(r request) uint64 {
	var head struct {
		URL, Method string
		Headers     map[string]string
	}
	text := r.take(0)
	if len(text) > maxRequestHead {
		r.call.Stop(fmt.Errorf("the URL and headers of the plugin's request are larger than %s", units.Bytes(maxRequestHead)))
	}
	r.decode("http_request", []byte(text), &head)
	request := abi.HTTPRequest{URL: head.URL, Method: strings.ToUpper(head.Method), Headers: map[string][]string{}}
	for name, value := range head.Headers {
		request.Headers[name] = []string{value}
	}
	if r.stack[1] != 0 {
		request.Body = []byte(r.take(1))
	}
	response, err := r.call.Host.HTTP(r.ctx, &request)
	r.check(err)
	headers := make(map[string]string, len(response.Headers))
	for name, values := range response.Headers {
		headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	r.plugin.LastStatusCode, r.plugin.LastResponseHeaders = response.Status, headers
	return r.write(response.Body)
}

func httpHeaders(r request) uint64 {
	if r.plugin.LastResponseHeaders == nil {
		return 0
	}
	return r.writeJSON(r.plugin.LastResponseHeaders)
}

func logAt(level abi.Level) func(request) uint64 {
	return func(r request) uint64 {
		r.call.Host.Log(level, r.take(0))
		return 0
	}
}
