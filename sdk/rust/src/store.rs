use crate::wire::{self, bin, Bin, Import};
use crate::{Call, Result};
use serde::{Deserialize, Serialize};

/// How long the values of a store last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Scope {
    Step,
    Turn,
    Session,
    Thread,
    /// Outlasts the process, and needs the grant `storage`.
    Storage,
}

/// The extension's own keys in one scope.
#[derive(Clone, Copy, Debug)]
pub struct Store(pub(crate) Scope);

#[derive(Serialize)]
struct Request<'a> {
    scope: Scope,
    key: &'a str,
    after: &'a str,
    value: Bin<'a>,
    expect: Option<Expect<'a>>,
}

#[derive(Serialize)]
struct Expect<'a> {
    found: bool,
    value: Bin<'a>,
}

/// The keys of all replies; each function fills its own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    found: bool,
    #[serde(with = "bin")]
    value: Vec<u8>,
    keys: Vec<String>,
    more: bool,
    done: bool,
}

impl Call {
    /// Returns the store of that scope.
    pub fn store(&self, scope: Scope) -> Store {
        Store(scope)
    }
}

impl Store {
    fn ask<'a>(
        self,
        import: Import,
        key: &'a str,
        fill: impl FnOnce(&mut Request<'a>),
    ) -> Result<Reply> {
        let mut request = Request {
            scope: self.0,
            key,
            after: "",
            value: Bin::default(),
            expect: None,
        };
        fill(&mut request);
        wire::ask(import, &request)
    }

    /// Returns a key's value, if it has one.
    pub fn get(self, key: &str) -> Result<Option<Vec<u8>>> {
        let reply = self.ask(wire::store_get, key, |_| ())?;
        Ok(reply.found.then_some(reply.value))
    }

    /// Returns all keys that begin with `prefix`, sorted.
    pub fn list(self, prefix: &str) -> Result<Vec<String>> {
        let mut keys: Vec<String> = Vec::new();
        loop {
            let after = keys.last().map_or("", String::as_str);
            let page = self.ask(wire::store_list, prefix, |r| r.after = after)?;
            keys.extend(page.keys);
            if !page.more {
                return Ok(keys);
            }
        }
    }

    /// Sets a key.
    pub fn set(self, key: &str, value: impl AsRef<[u8]>) -> Result<()> {
        self.ask(wire::store_set, key, |r| r.value = Bin(value.as_ref()))?;
        Ok(())
    }

    /// Deletes a key, if it is there.
    pub fn delete(self, key: &str) -> Result<()> {
        self.ask(wire::store_delete, key, |_| ()).map(drop)
    }

    /// Changes a key from `old` to `new` at one stroke, and says whether it
    /// did: it does not if the key holds something else. `None` is no value.
    pub fn swap(self, key: &str, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<bool> {
        let import: Import = match new {
            Some(_) => wire::store_set,
            None => wire::store_delete,
        };
        let reply = self.ask(import, key, |r| {
            r.value = Bin(new.unwrap_or_default());
            r.expect = Some(Expect {
                found: old.is_some(),
                value: Bin(old.unwrap_or_default()),
            });
        })?;
        Ok(reply.done)
    }
}
