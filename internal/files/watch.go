package files

import (
	"io/fs"
	"os"
)

// A Watch tells, for the cost of a stat, whether [Replace] has written a file.
// The zero value has seen no file.
type Watch struct{ seen fs.FileInfo }

// Changed reports whether the file may differ from the last time. Read it
// afterwards: then a write in between shows at the next call.
func (w *Watch) Changed(path string) bool {
	now, err := os.Stat(path)
	before := w.seen
	if w.seen = now; err != nil {
		return before != nil || !os.IsNotExist(err)
	}
	return before == nil || !os.SameFile(before, now) || !before.ModTime().Equal(now.ModTime()) || before.Size() != now.Size()
}
