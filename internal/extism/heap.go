package extism

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	sdk "github.com/extism/go-sdk"
)

// A heap is the kernel's memory, with a record of its live blocks.
//
// The kernel is not metered, and keeps its allocator's list between the blocks,
// where a stray store could make it loop for ever. So every allocation passes
// through here, and a store outside a live block is refused.
type heap struct {
	kernel *sdk.CurrentPlugin
	// blocks is sorted.
	blocks []block
}

type block struct{ start, length uint64 }

func (h *heap) search(start uint64) (int, bool) {
	return slices.BinarySearchFunc(h.blocks, start, func(b block, start uint64) int { return cmp.Compare(b.start, start) })
}

func (h *heap) alloc(ctx context.Context, length uint64) (uint64, error) {
	// The kernel would cut a longer one to 32 bits.
	if length > math.MaxInt32 {
		return 0, fmt.Errorf("the guest asked Extism for a block of %d bytes, and one may have 2 GiB", length)
	}
	start, err := h.kernel.AllocWithContext(ctx, length)
	if err != nil || length == 0 {
		return 0, err
	}
	if start == 0 {
		return 0, fmt.Errorf("there is no room in Extism's memory for a block of %d bytes", length)
	}
	n, _ := h.search(start)
	h.blocks = slices.Insert(h.blocks, n, block{start, length})
	return start, nil
}

// free ignores what is not a live block, as the kernel does.
func (h *heap) free(ctx context.Context, start uint64) error {
	n, live := h.search(start)
	if !live {
		return nil
	}
	h.blocks = slices.Delete(h.blocks, n, n+1)
	return h.kernel.FreeWithContext(ctx, start)
}

// length is zero for what is not a block.
func (h *heap) length(ctx context.Context, start uint64) (uint64, error) {
	if n, live := h.search(start); live {
		return h.blocks[n].length, nil
	}
	return h.kernel.LengthWithContext(ctx, start) // the input is a block too
}

// writable returns length bytes inside one live block.
func (h *heap) writable(at, length uint64) ([]byte, error) {
	n, exact := h.search(at)
	if !exact {
		n--
	}
	if n < 0 || length > h.blocks[n].length || at-h.blocks[n].start > h.blocks[n].length-length {
		return nil, fmt.Errorf("the guest was stopped: it wrote to Extism's memory at %d, outside any block that it had allocated", at)
	}
	return h.bytes(at, length)
}

// bytes returns a view, which is good until the block is freed.
func (h *heap) bytes(at, length uint64) ([]byte, error) {
	view, ok := h.kernel.Memory().Read(uint32(at), uint32(length))
	if !ok {
		return nil, fmt.Errorf("the %d bytes at %d are outside Extism's memory", length, at)
	}
	return view, nil
}
