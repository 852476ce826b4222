package abi

// A FileRequest is the request of every file function. Each reads Environment,
// Path and the fields that name it below.
type FileRequest struct {
	// Environment is the id of an environment, or empty for the first.
	Environment string `msgpack:"environment"`
	// Path is absolute, or relative to the environment's working directory.
	Path string `msgpack:"path"`
	// Offset is where fs_read starts, or where fs_write does in [WriteAt] mode.
	Offset int64 `msgpack:"offset"`
	// Length is the most that fs_read returns. Zero means all that fits in a message.
	Length int64 `msgpack:"length"`
	// Data and Mode are for fs_write.
	Data []byte    `msgpack:"data"`
	Mode WriteMode `msgpack:"mode"`
	// Recursive is for fs_mkdir, fs_remove and fs_copy.
	Recursive bool `msgpack:"recursive"`
	// To is the destination of fs_copy.
	To string `msgpack:"to"`
	// NoFollow makes fs_stat describe a symbolic link itself.
	NoFollow bool `msgpack:"no_follow"`
	// After makes fs_list start past that name.
	After string `msgpack:"after"`
}

// A WriteMode says what fs_write does with a file that exists.
type WriteMode string

// The write modes. All of them create a missing file.
const (
	WriteReplace WriteMode = ""       // replace its contents
	WriteNew     WriteMode = "new"    // fail with CodeExists
	WriteAppend  WriteMode = "append" // add to its end
	WriteAt      WriteMode = "at"     // overwrite from Offset on
)

// A FilePath is the reply of fs_canonicalize.
type FilePath struct {
	Path string `msgpack:"path"`
}

// A FileData is the reply of fs_read. EOF says that Data reaches the end.
type FileData struct {
	Data []byte `msgpack:"data"`
	EOF  bool   `msgpack:"eof"`
}

// A FileType says what a name refers to.
type FileType string

// The types of file.
const (
	FileRegular   FileType = "file"
	FileDirectory FileType = "directory"
	FileSymlink   FileType = "symlink"
	FileOther     FileType = "other"
)

// A FileInfo is the reply of fs_stat.
type FileInfo struct {
	Type FileType `msgpack:"type"`
	Size int64    `msgpack:"size"`
	// ModifiedMS counts milliseconds since 1970.
	ModifiedMS int64 `msgpack:"modified_ms"`
}

// A FileList is the reply of fs_list, sorted by name. More says that entries
// follow the last one.
type FileList struct {
	Entries []DirEntry `msgpack:"entries"`
	More    bool       `msgpack:"more"`
}

// A DirEntry is one name in a directory.
type DirEntry struct {
	Name string   `msgpack:"name"`
	Type FileType `msgpack:"type"`
}
