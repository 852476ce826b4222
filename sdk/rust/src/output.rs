use crate::{wire::bin, Error, Result};
use serde::Serialize;
use std::any::Any;

/// A result in full: text and images for the model, and a value for scripts.
#[derive(Clone, Debug, Default)]
pub struct Output(pub(crate) Answer);

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Answer {
    content: Vec<Part>,
    value: String,
    error: Option<Error>,
}

#[derive(Clone, Debug, Default, Serialize)]
struct Part {
    r#type: &'static str,
    text: String,
    media_type: String,
    #[serde(with = "bin")]
    data: Vec<u8>,
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        Answer {
            error: Some(error),
            ..Answer::default()
        }
    }
}

impl Output {
    /// Returns an empty output.
    pub fn new() -> Self {
        Output::default()
    }

    /// Adds text for the model.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.0.content.push(Part {
            r#type: "text",
            text: text.into(),
            ..Part::default()
        });
        self
    }

    /// Adds an `image/png`, `image/jpeg`, `image/gif` or `image/webp` for the model.
    pub fn image(mut self, media_type: &str, data: impl Into<Vec<u8>>) -> Self {
        self.0.content.push(Part {
            r#type: "image",
            media_type: media_type.into(),
            data: data.into(),
            ..Part::default()
        });
        self
    }

    /// Sets what hooks and scripts get. The model reads it if there is nothing else.
    pub fn value(mut self, value: impl Serialize) -> Result<Self> {
        self.0.value = serde_json::to_string(&value)?;
        Ok(self)
    }
}

/// What a tool can return: an [`Output`]; a `String` or `&str`, which is text;
/// or anything else that serde can write, which is a JSON value.
pub trait IntoOutput {
    /// Returns it as an output.
    fn into_output(self) -> Result<Output>;
}

impl IntoOutput for Output {
    fn into_output(self) -> Result<Output> {
        Ok(self)
    }
}

impl<T: Serialize + Any> IntoOutput for T {
    fn into_output(mut self) -> Result<Output> {
        let any: &mut dyn Any = &mut self;
        if let Some(text) = any.downcast_mut::<String>() {
            Ok(Output::new().text(std::mem::take(text)))
        } else if let Some(text) = any.downcast_ref::<&str>() {
            Ok(Output::new().text(*text))
        } else {
            Output::new().value(self)
        }
    }
}
