use crate::{wire, Result};
use serde::{de::DeserializeOwned, Deserialize, Serialize};
use std::collections::BTreeMap;

/// One call of a tool: what the host says about it, and the way to the host.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Call {
    /// The id of the turn.
    pub turn_id: String,
    /// The id of this call.
    pub call_id: String,
    /// The tool's name, as the model called it.
    pub tool: ToolName,
    /// The input, undecoded.
    pub payload: Payload,
    /// The model that called.
    pub model: String,
    /// JSON text with the model and the reasoning effort, or empty.
    pub turn_metadata: String,
    /// How the host cuts long text; see [`Call::budget`].
    pub truncation: Truncation,
    /// Whether the model or a script called.
    pub source: Source,
    /// Whether [`Call::history`] will answer.
    pub has_history: bool,
    /// Where files are. It is empty if there is no workspace.
    pub environments: Vec<Environment>,
    /// The user's settings, over the defaults.
    pub settings: BTreeMap<String, String>,
    /// A placeholder for each secret that is granted and has a value. Put it
    /// in a request where the key would go.
    pub secrets: BTreeMap<String, String>,
}

/// The name of a tool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ToolName {
    /// The namespace, which the user may have changed.
    pub namespace: String,
    /// The name within it.
    pub name: String,
}

/// The input of a call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Payload {
    /// `function` or `custom`.
    pub kind: String,
    /// A function's arguments as JSON, or a custom tool's text.
    pub text: String,
}

/// How much text the model is given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Truncation {
    /// `bytes` or `tokens`.
    pub unit: String,
    /// 0 means no policy.
    pub limit: u64,
}

/// Who made a call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Source {
    /// `direct` or `code_mode`.
    pub kind: String,
    /// In Code Mode, the script's id.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cell_id: String,
    /// In Code Mode, the id of the call within the script.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub nested_call_id: String,
}

/// A place that has files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Environment {
    /// For [`Call::files_in`].
    pub id: String,
    /// The working directory.
    pub cwd: String,
    /// The rules of its sandbox, if the extension has a file grant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sandbox: Vec<SandboxEntry>,
}

/// A rule of a sandbox.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SandboxEntry {
    /// What it covers.
    pub path: String,
    /// `read`, `write` or `deny`.
    pub access: String,
}

/// A part of the conversation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct History<T> {
    /// Responses items, oldest first.
    pub items: Vec<T>,
    /// How many the whole conversation has.
    pub total: usize,
}

impl Call {
    /// Returns a setting's value, which is empty if it has none.
    pub fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    /// Returns how many bytes of text the tool should return, given its own maximum.
    pub fn budget(&self, maximum: usize) -> usize {
        if self.truncation.limit == 0 || self.source.kind == "code_mode" {
            return maximum;
        }
        let Truncation { unit, limit } = &self.truncation;
        let units = limit.saturating_mul(6).saturating_add(4) / 5;
        let bytes = units.saturating_mul(if unit == "tokens" { 4 } else { 1 });
        bytes.min(maximum as u64) as usize
    }

    /// Returns up to `count` items of the conversation from `start` on.
    /// It needs the grant `history`.
    pub fn history<T: DeserializeOwned>(&self, start: usize, count: usize) -> Result<History<T>> {
        #[derive(Serialize)]
        struct Request {
            start: usize,
            count: usize,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Reply {
            items: Vec<String>,
            total: usize,
        }
        let mut items = Vec::new();
        loop {
            let (start, count) = (start + items.len(), count - items.len());
            let page: Reply = wire::ask(wire::history, &Request { start, count })?;
            for item in &page.items {
                items.push(serde_json::from_str(item)?);
            }
            let (got, total) = (page.items.len(), page.total);
            if got == count || start + got >= total {
                return Ok(History { items, total });
            }
        }
    }

    /// Tells the user how far the work is. `total` is 0 if it is unknown.
    pub fn progress(&self, done: f64, total: f64, message: &str) -> Result<()> {
        #[derive(Serialize)]
        struct Request<'a> {
            done: f64,
            total: f64,
            message: &'a str,
        }
        let request = Request {
            done,
            total,
            message,
        };
        wire::tell(wire::progress, &request)
    }
}

/// How much a log message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// Writes to the host's log, as `println!` and `eprintln!` do, but with a level.
/// What the host does not take is dropped.
pub fn log(level: Level, message: &str) {
    #[derive(Serialize)]
    struct Request<'a> {
        level: Level,
        message: &'a str,
    }
    let _ = wire::tell(wire::log, &Request { level, message });
}
