use crate::Tool;
use serde::Serialize;
use std::time::Duration;

/// Tools that ship as one module, and what they ask of the user.
#[derive(Default, Serialize)]
pub struct Extension {
    name: String,
    version: String,
    description: String,
    namespace: String,
    pub(crate) tools: Vec<Tool>,
    needs: Vec<Need>,
    settings: Vec<Setting>,
    limits: Limits,
    fresh_start: bool,
}

#[derive(Default, Serialize)]
struct Limits {
    memory_bytes: u64,
    timeout_ms: u64,
}

impl Extension {
    /// Returns an extension with no tools yet.
    pub fn new(name: &str) -> Self {
        Extension {
            name: name.into(),
            ..Extension::default()
        }
    }

    /// Sets the version, such as `1.0.0`.
    pub fn version(mut self, version: &str) -> Self {
        self.version = version.into();
        self
    }

    /// Says what it is for.
    pub fn description(mut self, description: &str) -> Self {
        self.description = description.into();
        self
    }

    /// Sets the namespace of its tools, which is its name by default.
    /// `functions` is the top level.
    pub fn namespace(mut self, namespace: &str) -> Self {
        self.namespace = namespace.into();
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Asks for a grant, such as `"read"` or a [`Need`], and tells the user why.
    pub fn need(mut self, need: impl Into<Need>, reason: &str) -> Self {
        self.needs.push(Need {
            reason: reason.into(),
            ..need.into()
        });
        self
    }

    /// Adds a value that the user can give.
    pub fn setting(mut self, setting: Setting) -> Self {
        self.settings.push(setting);
        self
    }

    /// Asks for more memory than a call has by default.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.limits.memory_bytes = bytes;
        self
    }

    /// Asks for more time than a call has by default.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout_ms = timeout.as_millis().min(i64::MAX as u128) as u64;
        self
    }

    /// Starts the module anew for each call, instead of from a snapshot.
    pub fn fresh_start(mut self) -> Self {
        self.fresh_start = true;
        self
    }
}

/// A grant to ask for, in full.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Need {
    grant: String,
    reason: String,
    header: String,
    query: String,
    unmet: String,
}

impl From<&str> for Need {
    fn from(grant: &str) -> Self {
        Need::new(grant)
    }
}

impl Need {
    /// Returns a need. `{name}` in the grant stands for that setting's value.
    pub fn new(grant: &str) -> Self {
        Need {
            grant: grant.into(),
            ..Need::default()
        }
    }

    /// Names the one header where a secret may go, in place of `Authorization`.
    pub fn header(mut self, name: &str) -> Self {
        self.header = name.into();
        self
    }

    /// Names the one query parameter where a secret may go.
    pub fn query(mut self, name: &str) -> Self {
        self.query = name.into();
        self
    }

    /// Sets what the model is told when the grant is missing.
    pub fn unmet(mut self, text: &str) -> Self {
        self.unmet = text.into();
        self
    }
}

/// A value that the user can give.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Setting {
    name: String,
    description: String,
    default: String,
    required: bool,
}

impl Setting {
    /// Returns an optional setting.
    pub fn new(name: &str, description: &str) -> Self {
        Setting {
            name: name.into(),
            description: description.into(),
            ..Setting::default()
        }
    }

    /// Sets its value for when the user gives none.
    pub fn default_value(mut self, value: &str) -> Self {
        self.default = value.into();
        self
    }

    /// Makes the user give it.
    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }
}

#[cfg(test)]
mod tests {
    // The one key of a manifest that the conformance guest does not set.
    #[test]
    fn a_fresh_start_is_in_the_manifest() {
        let manifest = crate::json!(super::Extension::new("x").fresh_start());
        assert_eq!(manifest["fresh_start"], true);
    }
}
