//! The conformance guest in Rust. See ../../../README.md.

use serde::{de::IgnoredAny, Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use wasmhost::serde_json::{from_value, Value};
use wasmhost::*;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Operation {
    op: String,
    environment: String,
    path: String,
    to: String,
    mode: String,
    offset: u64,
    length: usize,
    data: String,
    recursive: bool,
    no_follow: bool,
    scope: Option<Scope>,
    key: String,
    expect: Option<Expect>,
    id: String,
    kind: String,
    payload: Value,
    legacy: Vec<Legacy>,
    start: usize,
    count: usize,
    method: String,
    url: String,
    headers: BTreeMap<String, Vec<String>>,
    header: String,
    timeout_ms: u64,
    no_redirect: bool,
    level: Option<Level>,
    message: String,
    done: f64,
    total: f64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expect {
    found: bool,
    data: String,
}

#[derive(Deserialize)]
struct Legacy {
    r#type: String,
    payload: Value,
}

fn hex(data: &[u8]) -> String {
    let digits = data.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn unhex(text: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&text[at..at + 2], 16).unwrap();
    (0..text.len()).step_by(2).map(byte).collect()
}

/// The name that an enum has in the ABI.
fn word(value: impl Serialize) -> String {
    from_value(json!(value)).unwrap()
}

fn host(call: &Call, o: Operation) -> Result<Value> {
    query(call, &o).map_err(|error| Error::failed(format!("{}: {error}", word(error.code))))
}

/// Does the operations that have a result.
fn query(call: &Call, o: &Operation) -> Result<Value> {
    let files = call.files_in(&o.environment);
    let store = call.store(o.scope.unwrap_or(Scope::Step));
    Ok(match o.op.as_str() {
        "fs_canonicalize" => json!({ "path": files.canonicalize(&o.path)? }),
        "fs_read" => {
            let chunk = files.read_at(&o.path, o.offset, o.length)?;
            json!({"data": hex(&chunk.data), "eof": chunk.eof})
        }
        "fs_stat" if o.no_follow => json!(files.symlink_metadata(&o.path)?),
        "fs_stat" => json!(files.metadata(&o.path)?),
        "fs_list" => {
            let entries = files.list(&o.path)?;
            let line = |entry: &Entry| format!("{} {}", entry.name, word(entry.file_type));
            json!({ "entries": entries.iter().map(line).collect::<Vec<_>>() })
        }
        "store_get" => {
            let value = store.get(&o.key)?;
            json!({"found": value.is_some(), "data": hex(&value.unwrap_or_default())})
        }
        "store_list" => json!({ "keys": store.list(&o.key)? }),
        "store_set" | "store_delete" => {
            let new = (o.op == "store_set").then(|| unhex(&o.data));
            let done = match (&o.expect, new) {
                (Some(expect), new) => {
                    let old = expect.found.then(|| unhex(&expect.data));
                    store.swap(&o.key, old.as_deref(), new.as_deref())?
                }
                (None, Some(new)) => store.set(&o.key, new).map(|()| true)?,
                (None, None) => store.delete(&o.key).map(|()| true)?,
            };
            json!({ "done": done })
        }
        "history" => {
            let history = call.history::<Value>(o.start, o.count)?;
            json!({"items": history.items, "total": history.total})
        }
        "http" => {
            let mut response = call.http(&request(o))?;
            let values = response.headers.remove(&o.header).unwrap_or_default();
            let data = hex(&response.body);
            json!({"status": response.status, "url": response.url, "values": values, "data": data})
        }
        _ => command(call, files, o).map(|()| json!({}))?,
    })
}

fn command(call: &Call, files: Files, o: &Operation) -> Result<()> {
    let write = |path, data| match o.mode.as_str() {
        "new" => files.write_new(path, data),
        "append" => files.append(path, data),
        "at" => files.write_at(path, o.offset, data),
        _ => files.write(path, data),
    };
    let item = || {
        let item = Item::new(&o.id, &o.kind, &o.payload)?;
        o.legacy.iter().try_fold(item, |item, event| {
            item.legacy(&event.r#type, &event.payload)
        })
    };
    match o.op.as_str() {
        "fs_write" => write(&o.path, unhex(&o.data))?,
        "transfer" => write(&o.to, files.read(&o.path)?)?,
        "fs_mkdir" => files.mkdir(&o.path, o.recursive)?,
        "fs_remove" => files.remove(&o.path, o.recursive)?,
        "fs_copy" => files.copy(&o.path, &o.to, o.recursive)?,
        "emit_started" => call.emit_started(&item()?)?,
        "emit_completed" => call.emit_completed(&item()?)?,
        "log" => log(o.level.unwrap(), &o.message),
        "progress" => call.progress(o.done, o.total, &o.message)?,
        "wasi" => {
            print!("{}", o.message);
            std::fs::write(&o.to, std::fs::read(&o.path)?)?
        }
        other => panic!("no operation {other}"),
    }
    Ok(())
}

fn request(o: &Operation) -> Request {
    let mut request = Request::new(&o.method, &o.url).body(unhex(&o.data));
    for (name, values) in &o.headers {
        request = values
            .iter()
            .fold(request, |request, value| request.header(name, value));
    }
    if o.timeout_ms > 0 {
        request = request.timeout(Duration::from_millis(o.timeout_ms));
    }
    if o.no_redirect {
        request = request.no_redirect();
    }
    request
}

fn snapshot(c: &Call, _: IgnoredAny) -> Result<Value> {
    static CALLS: AtomicU32 = AtomicU32::new(1);
    Ok(json!({
        "turn_id": c.turn_id, "call_id": c.call_id, "tool": c.tool, "payload": c.payload,
        "model": c.model, "turn_metadata": c.turn_metadata, "truncation": c.truncation,
        "source": c.source, "has_history": c.has_history, "environments": c.environments,
        "settings": c.settings, "secrets": c.secrets,
        "budget": c.budget(100_000), "calls": CALLS.fetch_add(1, Ordering::Relaxed),
    }))
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Values {
    text: String,
    integers: Vec<i64>,
    number: f64,
}

fn picture(_: &Call, _: IgnoredAny) -> Result<Output> {
    let output = Output::new()
        .text("before")
        .image("image/png", *b"\x89PNG\0");
    output.text("after").value(json!({"width": 3}))
}

fn choose(step: &Step) -> Result<Vec<Offer>> {
    let mut offers = Vec::from(["host", "snapshot", "values", "picture"].map(Offer::new));
    let repeat = Offer::new("repeat");
    match step
        .store(Scope::Session)
        .get(step.setting("user"))?
        .as_deref()
    {
        None => offers.push(repeat),
        Some(b"") => (),
        Some(b"fail") => return Err(Error::failed("asked to fail")),
        Some(word) => offers.push(repeat.exposure(from_value(std::str::from_utf8(word)?.into())?)),
    }
    Ok(offers)
}

fn extension() -> Extension {
    let anything = json!({"type": "object"});
    let snapshot = Tool::function("snapshot", "Returns its call.", snapshot)
        .input_schema(&anything)
        .output_schema(&anything)
        .parallel()
        .read_only()
        .search_text("mirror");
    let values = Tool::function("values", "Decodes and encodes JSON.", |_, v: Values| Ok(v))
        .required("text", "string", "any text")
        .optional("integers", json!({"type": "array"}), "of 64 bits")
        .optional("number", "number", "a double");
    let repeat = Tool::custom("repeat", "Returns its text.", |_, text| Ok(text.to_owned()));
    let picture = Tool::function("picture", "Returns text, an image and a value.", picture);
    Extension::new("conformance")
        .version("1.2.3")
        .description("Does what it is asked — through its SDK.")
        .namespace("suite")
        .tool(Tool::function("host", "Does one operation.", host).input_schema(&anything))
        .tool(snapshot)
        .tool(values)
        .tool(repeat.grammar("regex", ".*"))
        .tool(picture.exposure(Exposure::Deferred))
        .need(
            Need::new("write").unmet("It has no files."),
            "to change files",
        )
        .need(
            Need::new("secret:TOKEN@{server}").header("X-Token"),
            "for a header",
        )
        .need(Need::new("secret:KEY@{server}").query("key"), "for a query")
        .setting(Setting::new("server", "where secrets go").default_value("127.0.0.1"))
        .setting(Setting::new("user", "who calls").required())
        .memory_limit(3 << 30)
        .timeout(Duration::from_secs(120))
}

wasmhost::export!(extension, per_step = choose);
