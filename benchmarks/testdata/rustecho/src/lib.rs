//! What guests/echo does, in Rust.

use serde::{Deserialize, Serialize};
use wasmhost::serde_json::value::RawValue;
use wasmhost::{Call, Environment, Extension, Output, Result, Source, Tool, Truncation};

const INPUT_SCHEMA: &str = r#"{"type":"object","properties":{
    "message":{"type":"string","description":"any text"},
    "history":{"type":"boolean","description":"false leaves the conversation unread"}}}"#;

#[derive(Deserialize)]
struct Input {
    history: Option<bool>,
}

#[derive(Serialize)]
struct Echo<'a> {
    arguments: &'a RawValue,
    call_id: &'a str,
    turn_id: &'a str,
    model: &'a str,
    turn_metadata: &'a str,
    truncation: &'a Truncation,
    source: &'a Source,
    environments: &'a [Environment],
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Vec<Box<RawValue>>>,
}

fn echo(call: &Call, input: Input) -> Result<Output> {
    let wanted = call.has_history && input.history != Some(false);
    let history = wanted.then(|| call.history(0, 1 << 30)).transpose()?;
    Output::new().value(Echo {
        arguments: wasmhost::serde_json::from_str(&call.payload.text)?,
        call_id: &call.call_id,
        turn_id: &call.turn_id,
        model: &call.model,
        turn_metadata: &call.turn_metadata,
        truncation: &call.truncation,
        source: &call.source,
        environments: &call.environments,
        history: history.map(|history| history.items),
    })
}

fn extension() -> Extension {
    let echo = Tool::function("echo", "Returns what its call held.", echo);
    Extension::new("echo")
        .namespace("functions")
        .need("history", "to show the conversation")
        .tool(echo.input_schema(INPUT_SCHEMA).read_only().parallel())
}

wasmhost::export!(extension);
