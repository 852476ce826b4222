package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmhost/wasmhost/abi"
	"github.com/wasmhost/wasmhost/abi/guest"
)

// tree has the content of files by path.
type tree map[string]string

func (files tree) write(t *testing.T) (folder string) {
	t.Helper()
	folder = filepath.Join(t.TempDir(), "wörk space")
	for name, content := range files {
		name = filepath.Join(folder, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(content), 0o644))
	}
	return folder
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// nativeCall lets the tools run in this process, on files, with a budget.
func nativeCall(t *testing.T, files tree, limit int) *guest.Call {
	folder := files.write(t)
	t.Chdir(folder)
	return &guest.Call{ToolCall: abi.ToolCall{
		Environments: []abi.Environment{{Cwd: filepath.ToSlash(folder)}},
		Truncation:   abi.Truncation{Unit: abi.UnitBytes, Limit: limit},
	}}
}

func checkPage(t *testing.T, call *guest.Call, page fmt.Stringer, err error) {
	t.Helper()
	must(t, err)
	if size, budget := len(page.String()), call.Budget(maxListBytes); size > budget {
		t.Fatalf("a page has %d bytes, and the budget is %d:\n%s", size, budget, page)
	}
}

func manyFiles() tree {
	files := tree{}
	// As whole paths, a.b/ and a-b/ sort before a/, but a walk comes to a/ first.
	for _, folder := range []string{"", "a/", "a/b/", "a.b/", "a-b/", "é:1/"} {
		for i := range 12 {
			files[fmt.Sprintf("%sfile%d.txt", folder, i)] = strings.Repeat("one\ntwo\nhit\nfour\nfive\nsix\nhit\nhit\n", i%4)
		}
	}
	return files
}

func TestPagesOfAListingAddUpToTheWhole(t *testing.T) {
	files := manyFiles()
	call := nativeCall(t, files, 0)
	whole, err := listFiles(call, listInput{})
	if err != nil || len(whole.Entries) != len(files) || whole.Next != "" {
		t.Fatalf("got %v, %v", whole, err)
	}
	for limit := 100; limit < 400; limit += 37 {
		call.Truncation.Limit = limit
		var got []listEntry
		for in := (listInput{}); len(got) <= len(files); {
			page, err := listFiles(call, in)
			checkPage(t, call, page, err)
			if got, in.From = append(got, page.Entries...), page.Next; page.Next == "" {
				break
			}
		}
		if !slices.Equal(got, whole.Entries) {
			t.Fatalf("limit %d: got %v", limit, got)
		}
	}
}

func TestPagesOfASearchAddUpToTheWhole(t *testing.T) {
	call := nativeCall(t, manyFiles(), 0)
	for _, in := range []searchInput{{}, {Context: 1}, {Context: 3, Path: "a"}, {Path: "a/file3.txt"}} {
		in.Pattern, call.Truncation.Limit = "hit", 0
		whole, err := search(call, in)
		if err != nil || len(whole.Matches) == 0 || whole.Next != "" {
			t.Fatalf("got %v, %v", whole, err)
		}
		for limit := 100; limit < 400; limit += 97 {
			call.Truncation.Limit = limit
			var got []foundLine
			for len(got) <= len(whole.Matches) {
				page, err := search(call, in)
				checkPage(t, call, page, err)
				if got, in.From = append(got, page.Matches...), page.Next; page.Next == "" {
					break
				}
			}
			if !slices.Equal(got, whole.Matches) {
				t.Fatalf("%+v, limit %d: got %v", in, limit, got)
			}
		}
	}
}

func TestPagesOfAFileAddUpToTheWholeEvenWithinALine(t *testing.T) {
	want := strings.Repeat("short\n\n", 200) + strings.Repeat("é€x", 15_000) + "\nlast\n"
	call := nativeCall(t, tree{"f": "\uFEFF" + strings.TrimSuffix(strings.ReplaceAll(want, "\n", "\r\n"), "\r\n")}, 0)
	for _, limit := range []int{300, 1001, 20_000} {
		call.Truncation.Limit = limit
		var got strings.Builder
		for next := 1; next > 0 && got.Len() <= len(want); {
			page, err := readFile(call, readInput{Path: "f", StartLine: next})
			checkPage(t, call, page, err)
			for _, line := range page.Lines {
				for got.WriteString(line.Text); line.NextByte > 0; got.WriteString(line.Text) {
					rest, err := readFile(call, readInput{Path: "f", StartLine: line.Line, StartByte: line.NextByte})
					checkPage(t, call, rest, err)
					line = rest.Lines[0]
				}
				got.WriteByte('\n')
			}
			next = page.NextLine
		}
		if got.String() != want {
			t.Errorf("limit %d: the pages have %d bytes, and differ from the file's %d", limit, got.Len(), len(want))
		}
	}
}
