//! Write tools for wasmhost. An extension is a `cdylib` for `wasm32-wasip1`,
//! which Rust before 1.78 calls `wasm32-wasi`.
//!
//! ```
//! use wasmhost::{Call, Extension, Result, Tool};
//!
//! #[derive(serde::Deserialize)]
//! struct Input {
//!     path: String,
//! }
//!
//! fn count(_call: &Call, input: Input) -> Result<usize> {
//!     Ok(std::fs::read_to_string(input.path)?.split_whitespace().count())
//! }
//!
//! fn extension() -> Extension {
//!     let count = Tool::function("count", "Counts the words in a file.", count)
//!         .required("path", "string", "the file to count");
//!     Extension::new("words").need("read", "to count words").tool(count)
//! }
//!
//! wasmhost::export!(extension);
//! # fn main() {}
//! ```
//!
//! Every call starts from the state that `extension` left, so what must last
//! goes in a [`Store`]. On other targets the crate compiles, for unit tests,
//! and whatever needs the host fails with [`Code::Unavailable`].

#![warn(missing_docs)]

mod call;
mod error;
#[doc(hidden)]
pub mod exports;
mod extension;
mod files;
mod http;
mod item;
mod mend;
mod output;
mod step;
mod store;
mod tool;
mod wire;

pub use call::{
    log, Call, Environment, History, Level, Payload, SandboxEntry, Source, ToolName, Truncation,
};
pub use error::{Code, Error, Result};
pub use extension::{Extension, Need, Setting};
pub use files::{Chunk, Entry, FileType, Files, Metadata};
pub use http::{Request, Response};
pub use item::Item;
pub use output::{IntoOutput, Output};
pub use serde_json::{self, json};
pub use step::{Offer, Step};
pub use store::{Scope, Store};
pub use tool::{Exposure, Tool};
