use crate::{Exposure, Scope, Store};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What an extension knows as it chooses the tools of a step; see [`export!`](crate::export).
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Step {
    /// The user's settings, over the defaults.
    pub settings: BTreeMap<String, String>,
}

impl Step {
    /// Returns a setting's value, which is empty if it has none.
    pub fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", String::as_str)
    }

    /// Returns the store of that scope, which can only be read here.
    pub fn store(&self, scope: Scope) -> Store {
        Store(scope)
    }
}

/// A tool that a step has.
#[derive(Clone, Debug, Serialize)]
pub struct Offer {
    name: String,
    exposure: Option<Exposure>,
}

impl Offer {
    /// Offers the extension's tool of that name.
    pub fn new(name: &str) -> Self {
        Offer {
            name: name.into(),
            exposure: None,
        }
    }

    /// Changes its exposure, for this step.
    pub fn exposure(mut self, exposure: Exposure) -> Self {
        self.exposure = Some(exposure);
        self
    }
}
