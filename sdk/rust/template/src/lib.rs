use serde::Deserialize;
use wasmhost::{Call, Extension, Result, Tool};

#[derive(Deserialize)]
struct Input {
    name: String,
}

fn greet(_call: &Call, input: Input) -> Result<String> {
    Ok(format!("Hello, {}!", input.name))
}

fn extension() -> Extension {
    let greet = Tool::function("greet", "Greets someone by name.", greet)
        .required("name", "string", "who to greet")
        .read_only();
    Extension::new("hello")
        .version("0.1.0")
        .description("Greets people.")
        .tool(greet)
}

wasmhost::export!(extension);
