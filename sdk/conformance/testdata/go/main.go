// The conformance guest in Go. See ../../README.md.
package main

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
	"github.com/wasmhost/wasmhost/abi/guest/perstep"
)

type object = map[string]any

type hexBytes []byte

func (h hexBytes) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

type operation struct {
	Op, Environment, Path, To, Key string
	Mode                           abi.WriteMode
	Offset, Length                 int64
	Data                           hexBytes
	Recursive                      bool
	NoFollow                       bool `json:"no_follow"`
	Scope                          abi.Scope
	Expect                         *struct {
		Found bool
		Data  hexBytes
	}
	ID, Kind            string
	Payload             json.RawMessage
	Legacy              []guest.LegacyEvent
	Start, Count        int
	Method, URL, Header string
	Headers             map[string][]string
	TimeoutMS           int64 `json:"timeout_ms"`
	NoRedirect          bool  `json:"no_redirect"`
	Level               abi.Level
	Message             string
	Done, Total         float64
}

func host(call *guest.Call, o operation) (object, error) {
	result, err := do(call, o)
	if coded, ok := errors.AsType[*abi.Error](err); ok {
		err = fmt.Errorf("%s: %s", coded.Code, coded.Message)
	}
	return result, err
}

func do(call *guest.Call, o operation) (object, error) {
	files, store, nothing := call.FS().In(o.Environment), call.Store(o.Scope), object{}
	item := guest.Item{ID: o.ID, Kind: o.Kind, Payload: o.Payload, Legacy: o.Legacy}
	switch o.Op {
	case "fs_canonicalize":
		path, err := files.Canonicalize(o.Path)
		return object{"path": path}, err
	case "fs_read":
		data, eof, err := files.ReadRange(o.Path, o.Offset, o.Length)
		return object{"data": hexBytes(data), "eof": eof}, err
	case "fs_write":
		return nothing, write(files, o, o.Path, o.Data)
	case "transfer":
		data, err := files.ReadFile(o.Path)
		if err != nil {
			return nil, err
		}
		return nothing, write(files, o, o.To, data)
	case "fs_mkdir":
		return nothing, either(o.Recursive, files.MkdirAll, files.Mkdir)(o.Path)
	case "fs_stat":
		info, err := either(o.NoFollow, files.Lstat, files.Stat)(o.Path)
		return object{"type": info.Type, "size": info.Size, "modified_ms": info.ModifiedMS}, err
	case "fs_list":
		entries, err := files.ReadDir(o.Path)
		var lines []string
		for _, entry := range entries {
			lines = append(lines, entry.Name+" "+string(entry.Type))
		}
		return object{"entries": list(lines)}, err
	case "fs_remove":
		return nothing, either(o.Recursive, files.RemoveAll, files.Remove)(o.Path)
	case "fs_copy":
		return nothing, files.Copy(o.Path, o.To)
	case "store_get":
		data, found, err := store.Get(o.Key)
		return object{"found": found, "data": hexBytes(data)}, err
	case "store_list":
		keys, err := store.List(o.Key)
		return object{"keys": list(keys)}, err
	case "store_set":
		if o.Expect == nil {
			return object{"done": true}, store.Set(o.Key, o.Data)
		}
		done, err := store.CompareAndSet(o.Key, abi.StoreEntry{Found: o.Expect.Found, Value: o.Expect.Data}, o.Data)
		return object{"done": done}, err
	case "store_delete":
		return object{"done": true}, store.Delete(o.Key)
	case "emit_started":
		return nothing, call.Started(item)
	case "emit_completed":
		return nothing, call.Completed(item)
	case "history":
		total, err := call.HistoryLen()
		if err != nil {
			return nil, err
		}
		items, err := call.History(o.Start, o.Count)
		return object{"items": list(items), "total": total}, err
	case "http":
		response, err := call.HTTP(abi.HTTPRequest{
			Method: o.Method, URL: o.URL, Headers: o.Headers, Body: o.Data, TimeoutMS: o.TimeoutMS, NoRedirect: o.NoRedirect,
		})
		return object{"status": response.Status, "url": response.URL, "values": list(response.Headers[o.Header]), "data": hexBytes(response.Body)}, err
	case "log":
		call.Log(o.Level, o.Message)
	case "progress":
		call.Progress(o.Done, o.Total, o.Message)
	case "wasi":
		fmt.Print(o.Message)
		data, err := os.ReadFile(o.Path)
		if err != nil {
			return nil, err
		}
		return nothing, os.WriteFile(o.To, data, 0o666)
	default:
		panic("no operation " + o.Op)
	}
	return nothing, nil
}

func write(files guest.FS, o operation, path string, data []byte) error {
	switch o.Mode {
	case abi.WriteNew:
		return files.CreateFile(path, data)
	case abi.WriteAppend:
		return files.AppendFile(path, data)
	case abi.WriteAt:
		return files.WriteRange(path, o.Offset, data)
	}
	return files.WriteFile(path, data)
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// list is never null in JSON.
func list[T any](values []T) []T { return append([]T{}, values...) }

var calls int

func snapshot(c *guest.Call, _ struct{}) (object, error) {
	calls++
	return object{
		"turn_id": c.TurnID, "call_id": c.CallID, "tool": c.Tool, "payload": c.Payload, "model": c.Model,
		"turn_metadata": c.TurnMetadata, "truncation": c.Truncation, "source": c.Source, "has_history": c.HasHistory,
		"environments": c.Environments, "settings": c.Settings, "secrets": c.Secrets,
		"budget": c.Budget(100_000), "calls": calls,
	}, nil
}

type values struct {
	Text     string  `json:"text"`
	Integers []int64 `json:"integers"`
	Number   float64 `json:"number"`
}

const valuesSchema = `{"type":"object","properties":{"text":{"type":"string","description":"any text"},
	"integers":{"type":"array","description":"of 64 bits"},"number":{"type":"number","description":"a double"}},
	"required":["text"],"additionalProperties":false}`

type picture struct {
	Width int `json:"width"`
}

func (picture) Content() []guest.Part {
	return []guest.Part{guest.Text("before"), guest.Image("image/png", []byte("\x89PNG\x00")), guest.Text("after")}
}

func choose(step abi.Step) ([]abi.Offer, error) {
	exposure, found, err := guest.Store{Scope: abi.ScopeSession}.Get(step.Settings["user"])
	if string(exposure) == "fail" {
		return nil, errors.New("asked to fail")
	}
	offers := []abi.Offer{{Name: "host"}, {Name: "snapshot"}, {Name: "values"}, {Name: "picture"}, {Name: "repeat", Exposure: abi.Exposure(exposure)}}
	if found && len(exposure) == 0 {
		offers = slices.Delete(offers, 4, 5)
	}
	return offers, err
}

func init() {
	const anything = `{"type":"object"}`
	perstep.Register(choose)
	guest.Register(
		guest.Extension{
			Name: "conformance", Version: "1.2.3", Description: "Does what it is asked — through its SDK.", Namespace: "suite",
			Needs: []guest.Need{
				{Grant: "write", Reason: "to change files", Unmet: "It has no files."},
				{Grant: "secret:TOKEN@{server}", Reason: "for a header", Header: "X-Token"},
				{Grant: "secret:KEY@{server}", Reason: "for a query", Query: "key"},
			},
			Settings: []guest.Setting{
				{Name: "server", Description: "where secrets go", Default: "127.0.0.1"},
				{Name: "user", Description: "who calls", Required: true},
			},
			Limits: abi.Limits{MemoryBytes: 3 << 30, TimeoutMS: 120_000},
		},
		guest.Func("host", "Does one operation.", host).WithInputSchema(anything),
		guest.Func("snapshot", "Returns its call.", snapshot).
			WithInputSchema(anything).WithOutputSchema(anything).Parallel().ReadOnly().WithSearchText("mirror"),
		guest.Func("values", "Decodes and encodes JSON.", func(_ *guest.Call, in values) (values, error) {
			in.Integers = list(in.Integers)
			return in, nil
		}).WithInputSchema(valuesSchema),
		guest.Custom("repeat", "Returns its text.", func(_ *guest.Call, text string) (string, error) { return text, nil }).WithGrammar("regex", ".*"),
		guest.Func("picture", "Returns text, an image and a value.", func(*guest.Call, struct{}) (picture, error) { return picture{3}, nil }).
			WithExposure(abi.ExposureDeferred),
	)
}

func main() {}
