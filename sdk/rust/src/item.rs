use crate::{wire, Call, Result};
use serde::Serialize;

/// Work that the user's client shows while it runs. One that is started and
/// not completed is closed as failed when the call ends.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    id: String,
    kind: String,
    payload: String,
    legacy: Vec<Legacy>,
}

#[derive(Clone, Debug, Serialize)]
struct Legacy {
    r#type: String,
    payload: String,
}

impl Item {
    /// Returns an item whose payload is that value, as JSON.
    pub fn new(id: &str, kind: &str, payload: impl Serialize) -> Result<Item> {
        Ok(Item {
            id: id.into(),
            kind: kind.into(),
            payload: serde_json::to_string(&payload)?,
            legacy: Vec::new(),
        })
    }

    /// Adds an event for clients that do not know items.
    pub fn legacy(mut self, r#type: &str, payload: impl Serialize) -> Result<Item> {
        self.legacy.push(Legacy {
            r#type: r#type.into(),
            payload: serde_json::to_string(&payload)?,
        });
        Ok(self)
    }
}

impl Call {
    /// Says that an item has begun.
    pub fn emit_started(&self, item: &Item) -> Result<()> {
        wire::tell(wire::emit_started, item)
    }

    /// Says that an item has ended.
    pub fn emit_completed(&self, item: &Item) -> Result<()> {
        wire::tell(wire::emit_completed, item)
    }
}
