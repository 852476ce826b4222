// Package abi holds all that the host and a guest share: the names of imports
// and exports, the messages that pass through them, and their msgpack codec.
//
// Tool authors want package guest, which hides most of this. docs/abi.md is the
// normative text, for those who write an SDK in another language.
package abi

// ImportModule is the module from which a guest imports the host functions.
const ImportModule = "wasmhost_v1"

// ManifestSection is the custom section that holds a stamped [Manifest].
const ManifestSection = "wasmhost:manifest"

// The functions that a guest exports. The last two are optional.
const (
	ExportDescribe = "wasmhost_describe"
	ExportCall     = "wasmhost_call"
	ExportTools    = "wasmhost_tools"
	ExportPrepare  = "wasmhost_prepare"
)

// An Error is a failure as a value. Programs test Code; Message is for a
// person or a model, and may change.
type Error struct {
	Code    Code   `msgpack:"code"`
	Message string `msgpack:"message"`
}

func (e *Error) Error() string { return e.Message }

// A Code is the stable name of a kind of failure. Treat an unknown one as
// [CodeFailed].
type Code string

// The codes that host functions return.
const (
	CodeDenied      Code = "denied"      // no grant, or a rule of the sandbox
	CodeNotFound    Code = "not_found"   // no such file or environment
	CodeExists      Code = "exists"      // the file is there already
	CodeInvalid     Code = "invalid"     // the request makes no sense
	CodeLimit       Code = "limit"       // a limit would be passed
	CodeUnavailable Code = "unavailable" // not offered during this export
	CodeFailed      Code = "failed"      // anything else
)
