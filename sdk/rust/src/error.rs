use serde::{Deserialize, Serialize};
use std::{fmt, io};

/// What a tool or a host function returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed. When a tool returns one, the model reads its message.
///
/// `?` turns any [`std::error::Error`] into it, which is why it is not one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Error {
    /// The kind of failure, for a program.
    pub code: Code,
    /// The cause and the fix, for a model or a person.
    pub message: String,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// No grant, or a rule of the sandbox.
    Denied,
    /// No such file or environment.
    NotFound,
    /// The file is there already.
    Exists,
    /// The request is malformed or makes no sense.
    Invalid,
    /// A limit would be passed.
    Limit,
    /// Not offered during this export, or by this host.
    Unavailable,
    /// Anything else, and codes that this crate does not know.
    #[default]
    #[serde(other)]
    Failed,
}

impl Error {
    /// Returns an error with that code.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Error { code, message }
    }

    /// Returns an error with the code [`Code::Failed`].
    pub fn failed(message: impl Into<String>) -> Self {
        Error::new(Code::Failed, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let error: &(dyn std::error::Error + 'static) = &error;
        let code = match error.downcast_ref().map(io::Error::kind) {
            Some(io::ErrorKind::PermissionDenied) => Code::Denied,
            Some(io::ErrorKind::NotFound) => Code::NotFound,
            Some(io::ErrorKind::AlreadyExists) => Code::Exists,
            Some(io::ErrorKind::InvalidInput) => Code::Invalid,
            _ => Code::Failed,
        };
        Error::new(code, error.to_string())
    }
}
