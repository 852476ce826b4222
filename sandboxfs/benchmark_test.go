//go:build unix

package sandboxfs

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"testing"
	"time"
)

// BenchmarkSearch lists and reads a tree of 10,000 files, and reports the time
// as a multiple of what package os takes in the same run.
func BenchmarkSearch(b *testing.B) {
	w := newWorld(b)
	for i := range 10_000 {
		w.plant(fmt.Sprintf("ws/pkg%d/sub%d/File%d.go", i/1000, i/50, i))
	}
	buffer := make([]byte, 4096)
	type opener func(string) (io.ReadCloser, error)
	var search func(string, func(string) ([]fs.DirEntry, error), opener)
	search = func(dir string, list func(string) ([]fs.DirEntry, error), open opener) {
		entries, err := list(dir)
		w.ok(err)
		for _, e := range entries {
			if e.IsDir() {
				search(dir+"/"+e.Name(), list, open)
				continue
			}
			file, err := open(dir + "/" + e.Name())
			for err == nil {
				_, err = file.Read(buffer)
			}
			if err != io.EOF || file.Close() != nil { //nolint:errorlint // io.Reader returns it bare
				b.Fatal(err)
			}
		}
	}
	for _, w.walkOnly = range []bool{false, true} {
		b.Run(fmt.Sprint("walkOnly=", w.walkOnly), func(b *testing.B) {
			f := w.open(grants(Entry{".", Read}), globs("**/*.pem"))
			var plain, sandboxed time.Duration
			for b.Loop() {
				start := time.Now()
				search(w.ws, os.ReadDir, func(name string) (io.ReadCloser, error) { return os.Open(name) })
				middle := time.Now()
				search(w.ws, f.ReadDir, func(name string) (io.ReadCloser, error) { return f.OpenFile(name, os.O_RDONLY, 0) })
				plain, sandboxed = plain+middle.Sub(start), sandboxed+time.Since(middle)
			}
			b.ReportMetric(float64(sandboxed)/float64(plain), "x-os")
		})
	}
}
