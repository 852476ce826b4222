package extism

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tetratelabs/wazero/api"
)

// A hostFunction with no serve is left to the SDK.
type hostFunction struct {
	params, results []api.ValueType
	serve           func(request) uint64
}

// A request is one call of a host function. As in Extism, what goes wrong in it
// ends the guest, so its methods return no errors.
type request struct {
	*Instance
	ctx   context.Context
	stack []uint64
}

func (f hostFunction) call(ctx context.Context, stack []uint64) {
	r := request{ctx.Value(instanceKey{}).(*Instance), ctx, stack}
	r.check(nil)
	if result := f.serve(r); len(f.results) > 0 {
		stack[0] = result
	}
}

// check stops the guest after an error, or if its call has ended.
func (r request) check(err error) {
	if r.ctx.Err() != nil {
		err = context.Cause(r.ctx)
	}
	if err != nil {
		r.call.Stop(err)
	}
}

// read returns a view of the block that is parameter n.
func (r request) read(n int) []byte {
	length, err := r.heap.length(r.ctx, r.stack[n])
	r.check(err)
	if length > uint64(r.call.Limits.Message) {
		r.call.Stop(tooLarge("what the plugin gave the host", length, r.call.Limits))
	}
	view, err := r.heap.bytes(r.stack[n], length)
	r.check(err)
	return view
}

// take is read for the functions that Extism lets free their parameters.
func (r request) take(n int) string {
	text := string(r.read(n))
	r.check(r.heap.free(r.ctx, r.stack[n]))
	return text
}

func (r request) decode(function string, data []byte, into any) {
	if err := json.Unmarshal(data, into); err != nil {
		r.call.Stop(fmt.Errorf("the plugin gave %s malformed JSON: %w", function, err))
	}
}

// write returns the handle of a new block.
func (r request) write(data []byte) uint64 {
	start, err := r.heap.alloc(r.ctx, uint64(len(data)))
	r.check(err)
	view, err := r.heap.bytes(start, uint64(len(data)))
	r.check(err)
	copy(view, data)
	return start
}

func (r request) writeJSON(value any) uint64 {
	data, err := json.Marshal(value)
	r.check(err)
	return r.write(data)
}
