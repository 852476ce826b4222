package rewrite

import (
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"
)

// A reader decodes one part of a module, and refuses to leave it.
type reader struct {
	code []byte // from the start of the file to the end of the part
	pos  int
}

func (r *reader) invalid(format string, args ...any) {
	refuse("the module is invalid at byte %d: %s; build or download it again", r.pos, fmt.Sprintf(format, args...))
}

func (r *reader) left() int { return len(r.code) - r.pos }

func (r *reader) finish() {
	if r.left() != 0 {
		r.invalid("%d bytes are left over", r.left())
	}
}

func (r *reader) byte() byte {
	if r.pos >= len(r.code) {
		r.invalid("a section or function ends too early")
	}
	r.pos++
	return r.code[r.pos-1]
}

func (r *reader) bytes(n int) []byte {
	if n > r.left() {
		r.invalid("a section or function ends too early")
	}
	r.pos += n
	return r.code[r.pos-n : r.pos : r.pos]
}

// since returns what has been read from start on.
func (r *reader) since(start int) []byte { return r.code[start:r.pos] }

func (r *reader) u32() uint32 {
	var v uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.invalid("an integer is too large")
		}
		v |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
}

// signed reads a signed integer of the given width.
func (r *reader) signed(bits int) int64 {
	var v int64
	for shift := 0; ; shift += 7 {
		b := r.byte()
		v |= int64(b&0x7f) << shift
		if used := bits - shift; used <= 7 {
			if rest := b >> (used - 1); rest != 0 && rest != 0x7f>>(used-1) {
				r.invalid("an integer is too large")
			}
		}
		if b < 0x80 {
			if b&0x40 != 0 {
				v |= -1 << (shift + 7)
			}
			return v
		}
	}
}

// count reads the length of a list whose items take at least a byte each.
func (r *reader) count() int {
	n := r.u32()
	if int64(n) > int64(r.left()) {
		r.invalid("a length of %d is claimed where %d bytes are left", n, r.left())
	}
	return int(n)
}

func (r *reader) countUpTo(l limit) int {
	n := r.count()
	l.check(n)
	return n
}

// part reads a length, and returns a reader for that many bytes.
func (r *reader) part() reader {
	n := r.count()
	r.pos += n
	return reader{r.code[:r.pos], r.pos - n}
}

// index reads an index into a list of n things.
func (r *reader) index(what string, n int) int {
	i := r.u32()
	if int64(i) >= int64(n) {
		r.invalid("%s %d does not exist", what, i)
	}
	return int(i)
}

func (r *reader) name() string {
	b := r.bytes(r.countUpTo(limitNameBytes))
	if !utf8.Valid(b) {
		r.invalid("a name is not UTF-8")
	}
	return string(b)
}

func appendIndex(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendName(out []byte, name string) []byte {
	return append(appendIndex(out, len(name)), name...)
}

func appendSection(out []byte, id byte, body []byte) []byte {
	return append(appendIndex(append(out, id), len(body)), body...)
}

// appendConst appends an i32.const of a value that is not negative.
func appendConst(out []byte, n int) []byte {
	out = append(out, opI32Const)
	for ; n >= 0x40; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n))
}

// A blank is the offset of an integer that is written before its value is known.
type blank int

const blankBytes = 5

func appendBlank(out []byte) ([]byte, blank) {
	return append(out, 0x80, 0x80, 0x80, 0x80, 0), blank(len(out))
}

// fill sets the value, which reads the same as signed and as unsigned.
func (b blank) fill(out []byte, n int) {
	if n > math.MaxInt32 {
		refuse("the module is too large to meter; split it up")
	}
	for i := range blankBytes {
		out[int(b)+i] |= byte(n>>(7*i)) & 0x7f
	}
}

// fillLength sets the value to the number of bytes after it.
func (b blank) fillLength(out []byte) { b.fill(out, len(out)-int(b)-blankBytes) }
