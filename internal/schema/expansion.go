package schema

import (
	"fmt"
	"slices"

	"github.com/wasmhost/wasmhost/internal/excerpt"
)

// Limits on how far references and combinators multiply a schema.
const (
	maxChain = 64 // subschemas within one another on the same value
	// maxExpansion subschemas may apply to one value, and maxNestedExpansion
	// to a chain of probeDepth nested values. A schema that blows up more
	// slowly may be a fair one, for a tree of expressions, say: then only the
	// arguments that are too deep for it are refused.
	maxExpansion       = 20_000
	maxNestedExpansion = 1_000_000
	probeDepth         = 6
)

func checkExpansion(nodes []*node) error {
	order, err := inPlaceOrder(nodes)
	if err != nil {
		return err
	}
	visits, deeper := make([]int, len(nodes)), make([]int, len(nodes))
	for depth := range probeDepth + 1 {
		for _, n := range order {
			count := 1 + n.worstChild(deeper)
			for _, next := range n.inPlace() {
				count = min(count+visits[next.index], maxNestedExpansion+1)
			}
			if depth == 0 && count > maxExpansion {
				return fmt.Errorf("at %s it expands to more than %d subschemas for one value; refer to fewer", excerpt.Quote("#"+n.pointer), maxExpansion)
			}
			if count > maxNestedExpansion {
				return fmt.Errorf("at %s it expands to more than %d subschemas for input that nests %d deep; let fewer branches recurse",
					excerpt.Quote("#"+n.pointer), maxNestedExpansion, depth)
			}
			visits[n.index] = count
		}
		visits, deeper = deeper, visits
	}
	return nil
}

// worstChild returns the most visits that one member or item can take.
func (n *node) worstChild(visits []int) int {
	var worst, also int
	for _, child := range n.properties {
		worst = max(worst, visits[child.index])
	}
	for _, child := range slices.Concat(n.prefix, []*node{n.additional, n.rest, n.keys}) {
		if child != nil {
			worst = max(worst, visits[child.index])
		}
	}
	for _, p := range n.patterns {
		also = min(also+visits[p.node.index], maxNestedExpansion)
	}
	for _, child := range slices.Concat(n.anyMember, n.anyItem) {
		also += visits[child.index]
	}
	return worst + also
}

// inPlaceOrder puts each node after those that it applies to the same value.
// There is no such order if references loop without consuming input.
func inPlaceOrder(nodes []*node) (order []*node, err error) {
	const entered = -1
	heights := make([]int, len(nodes))
	var enter func(n *node) error
	enter = func(n *node) error {
		if heights[n.index] == entered {
			return fmt.Errorf("at %s its references form a cycle that consumes no input; recurse only through properties or items", excerpt.Quote("#"+n.pointer))
		}
		if heights[n.index] > 0 {
			return nil
		}
		heights[n.index] = entered
		height := 1
		for _, next := range n.inPlace() {
			if err := enter(next); err != nil {
				return err
			}
			height = max(height, 1+heights[next.index])
		}
		if height > maxChain {
			return fmt.Errorf("at %s it has a chain of more than %d references and combinators", excerpt.Quote("#"+n.pointer), maxChain)
		}
		heights[n.index], order = height, append(order, n)
		return nil
	}
	for _, n := range nodes {
		if err := enter(n); err != nil {
			return nil, err
		}
	}
	return order, nil
}
