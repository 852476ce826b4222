// Notes gives a model text files of its own that outlast the conversation. They
// are in the extension's storage, so it needs no access to the user's files.
package main

import "github.com/wasmhost/wasmhost/abi/guest"

func init() {
	guest.Register(
		guest.Extension{
			Name:        "notes",
			Version:     "1.0.0",
			Description: "Notes that last from one conversation to the next. They are not files of the workspace.",
			Needs:       []guest.Need{{Grant: "storage", Reason: "to keep the notes"}},
		},
		guest.Func("list_files_by_prefix", "Lists the notes whose path starts with a prefix, in order.", list).ReadOnly().Parallel(),
		guest.Func("read_file", "Reads a note.", read).ReadOnly().Parallel(),
		guest.Func("search_contents", "Finds the lines of notes that hold some text, ignoring case.", search).ReadOnly().Parallel(),
		guest.Func("append_to_file", "Adds text to the end of a note, on a new line, and creates the note if need be.", appendTo),
		guest.Func("write_file", "Creates a note or replaces its text. Empty text deletes it.", write),
	)
}

func main() {}
