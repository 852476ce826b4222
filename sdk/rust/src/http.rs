use crate::wire::{self, bin};
use crate::{Call, Result};
use serde::{de::DeserializeOwned, Deserialize, Serialize};
use std::{collections::BTreeMap, time::Duration};

/// An HTTP request, for [`Call::http`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct Request {
    method: String,
    url: String,
    headers: BTreeMap<String, Vec<String>>,
    #[serde(with = "bin")]
    body: Vec<u8>,
    timeout_ms: u32,
    no_redirect: bool,
}

impl Request {
    /// Returns a request with that method, such as `GET`.
    pub fn new(method: &str, url: &str) -> Self {
        Request {
            method: method.into(),
            url: url.into(),
            ..Request::default()
        }
    }

    /// Adds a value to a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let values = self.headers.entry(name.into()).or_default();
        values.push(value.into());
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets the body to a value as JSON, with its content type.
    pub fn json(self, value: impl Serialize) -> Result<Self> {
        let body = serde_json::to_vec(&value)?;
        Ok(self.header("Content-Type", "application/json").body(body))
    }

    /// Gives up sooner than the call's deadline.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout_ms = timeout.as_millis().clamp(1, u32::MAX.into()) as u32;
        self
    }

    /// Returns a redirect as the response, instead of following it.
    pub fn no_redirect(mut self) -> Self {
        self.no_redirect = true;
        self
    }
}

/// A whole HTTP response.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The URL that answered, after redirects.
    pub url: String,
    /// The values of each header.
    pub headers: BTreeMap<String, Vec<String>>,
    /// The body, decompressed.
    #[serde(with = "bin")]
    pub body: Vec<u8>,
}

impl Response {
    /// Returns the first value of a header, whatever the case of its name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        let (_, values) = headers.find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        values.first().map(String::as_str)
    }

    /// Decodes the body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}

impl Call {
    /// Sends a request, which needs a `net` grant. A status such as 404 is no error.
    pub fn http(&self, request: &Request) -> Result<Response> {
        wire::ask(wire::http, request)
    }
}
