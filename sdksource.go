package wasmhost

import (
	"embed"

	"github.com/wasmhost/wasmhost/internal/scaffold"
)

// sdkSource is what `wasmhost new` copies into a project. It is embedded here
// since only a package above the SDKs can, and handed down so as not to be exported.
//
//go:embed LICENSE go.mod go.sum abi internal/infer
//go:embed sdk/c/wasmhost.h sdk/c/template/hello.c
//go:embed sdk/rust/Cargo.toml sdk/rust/src sdk/rust/template/Cargo.toml sdk/rust/template/src
var sdkSource embed.FS

func init() { scaffold.Source = sdkSource }
