package conformance

import (
	"context"
	"maps"
	"math"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tinylib/msgp/msgp"

	"github.com/wasmhost/wasmhost/abi"
)

type message = map[string]any

// longList has the header of a list past 65,535 elements, and only two, since the interpreter is slow.
var longList = msgp.Raw{0xdd, 0, 0, 0, 2, 0xc0, 0xc0}

// withNovelties adds keys that no SDK knows, with values of every type.
func withNovelties(known message) message {
	novel := message{
		"a_list": []any{nil, true, -1, -200, -40_000, math.MinInt32, int64(math.MinInt64), uint64(math.MaxUint64), float32(1.5), 2.5},
		"m_map":  message{"name": "decoy", "deep": []any{message{"data": make([]byte, 70_000)}, longList}},
		"z_text": "more",
	}
	maps.Copy(novel, known)
	return novel
}

// A laterHost speaks as a later version of the ABI may, which the real one cannot yet.
type laterHost struct {
	guest
	// reply answers every request. It is an Error if it has a code.
	reply   message
	waiting []byte
	answer  abi.Output
}

func (h *laterHost) send(m message) int {
	var err error
	h.waiting, err = msgp.AppendIntf(nil, withNovelties(m))
	h.must(err)
	return len(h.waiting)
}

func (h *laterHost) serve(name string, memory api.Memory, stack []uint64) {
	buffer, _ := memory.Read(api.DecodeU32(stack[0]), api.DecodeU32(stack[1]))
	switch {
	case name == "input":
		copy(buffer, h.waiting)
	case name == "output":
		h.answer = abi.Output{}
		h.must(abi.Unmarshal(buffer, &h.answer, 0))
	case h.reply["code"] != nil:
		stack[0] = api.EncodeI32(int32(-h.send(h.reply)))
	default:
		stack[0] = uint64(h.send(h.reply))
	}
}

// instantiate returns a function that asks for an operation, and gives the host's reply to it.
func (h *laterHost) instantiate() func(operation string, reply message) abi.Output {
	ctx := h.Context()
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	h.Cleanup(func() { runtime.Close(context.Background()) })
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	compiled, err := runtime.CompileModule(ctx, h.code)
	h.must(err)
	imports := runtime.NewHostModuleBuilder(abi.ImportModule)
	for _, function := range compiled.ImportedFunctions() {
		if module, name, _ := function.Import(); module == abi.ImportModule {
			serve := api.GoModuleFunc(func(_ context.Context, m api.Module, stack []uint64) { h.serve(name, m.Memory(), stack) })
			imports.NewFunctionBuilder().WithGoModuleFunction(serve, function.ParamTypes(), function.ResultTypes()).Export(name)
		}
	}
	_, err = imports.Instantiate(ctx)
	h.must(err)
	return func(operation string, reply message) abi.Output {
		h.reply = message{"code": "unavailable"}
		instance, err := runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize"))
		h.must(err)
		h.reply = reply
		_, err = instance.ExportedFunction(abi.ExportCall).Call(ctx, uint64(h.send(message{
			"tool":    withNovelties(message{"name": "host"}),
			"payload": withNovelties(message{"kind": "function", "text": operation}),
		})))
		h.must(err)
		return h.answer
	}
}

func TestALaterHostMayAddKeysRepliesAndCodes(t *testing.T) {
	eachGuest(t, func(g guest) {
		ask := (&laterHost{guest: g}).instantiate()
		entries := []any{withNovelties(message{"name": "a", "type": "file"}), message{"name": "b", "type": "other"}}
		g.sameJSON("new keys", ask(`{"op":"fs_list","path":"."}`, message{"entries": entries}).Value, `{"entries":["a file","b other"]}`)
		g.sameJSON("a new reply", ask(`{"op":"fs_mkdir","path":"a"}`, message{}).Value, "{}")
		failure := ask(`{"op":"fs_mkdir","path":"a"}`, message{"code": "novel", "message": "why"}).Error
		if failure == nil || failure.Message != "novel: why" && failure.Message != "failed: why" {
			g.Errorf("a new code gave %v", failure)
		}
	})
}
