//! What `export!` expands to. Nothing here is for authors.

use crate::{wire, Call, Code, Error, Extension, Offer, Output, Result, Step};
use serde::Serialize;
use std::io::Write;

/// Makes the crate an extension. It takes a `fn() -> Extension`, which runs
/// once, before the snapshot that every call starts from.
///
/// With `export!(extension, per_step = choose)`, a
/// `fn(&Step) -> Result<Vec<Offer>>` names the tools that each step has.
#[macro_export]
macro_rules! export {
    ($extension:expr $(, per_step = $choose:expr)? $(,)?) => {
        const _: () = {
            ::std::thread_local!(static EXTENSION: $crate::Extension = $crate::exports::start($extension));

            #[no_mangle]
            extern "C" fn wasmhost_prepare() {
                EXTENSION.with(|_| ())
            }

            #[no_mangle]
            extern "C" fn wasmhost_describe() {
                EXTENSION.with($crate::exports::describe)
            }

            #[no_mangle]
            extern "C" fn wasmhost_call(length: usize) {
                $crate::exports::call(length, &EXTENSION)
            }

            $(
                #[no_mangle]
                extern "C" fn wasmhost_tools(length: usize) {
                    $crate::exports::tools(length, $choose)
                }
            )?
        };
    };
}

pub fn start(extension: impl FnOnce() -> Extension) -> Extension {
    // The host tells the model the line that begins so. Rust's own ends with advice on backtraces.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("panic: {}", panic.to_string().replace('\n', " "))
    }));
    extension()
}

pub fn describe(extension: &Extension) {
    wire::answer(extension)
}

pub fn call(length: usize, extension: &'static std::thread::LocalKey<Extension>) {
    // The input comes first: with a fresh start the extension is built now, and may log.
    let output = wire::receive(length).and_then(|call| extension.with(|e| run(e, &call)));
    let _ = std::io::stdout().flush();
    wire::answer(&output.map_or_else(Into::into, |output| output.0))
}

fn run(extension: &Extension, call: &Call) -> Result<Output> {
    // Without WASI there is no working directory, and no `std::fs` to use one.
    if let (Some(environment), true) = (call.environments.first(), cfg!(target_os = "wasi")) {
        std::env::set_current_dir(&environment.cwd)?;
    }
    let name = &call.tool.name;
    match extension.tools.iter().find(|tool| tool.name == *name) {
        Some(tool) => (tool.handler)(call),
        None => Err(Error::new(Code::NotFound, format!("no tool {name}"))),
    }
}

pub fn tools(length: usize, choose: fn(&Step) -> Result<Vec<Offer>>) {
    #[derive(Serialize)]
    struct Answer {
        tools: Vec<Offer>,
        error: Option<Error>,
    }
    let (tools, error) = match wire::receive(length).and_then(|step| choose(&step)) {
        Ok(tools) => (tools, None),
        Err(error) => (Vec::new(), Some(error)),
    };
    wire::answer(&Answer { tools, error })
}
