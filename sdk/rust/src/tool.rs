use crate::{Call, Code, Error, IntoOutput, Output, Result};
use serde::{de::DeserializeOwned, Deserialize, Serialize, Serializer};
use serde_json::Value;

type Handler = Box<dyn Fn(&Call) -> Result<Output>>;

/// A function that a model can call.
#[derive(Serialize)]
pub struct Tool {
    pub(crate) name: String,
    description: String,
    kind: &'static str,
    input_schema: Schema,
    output_schema: String,
    grammar: Option<Grammar>,
    exposure: Option<Exposure>,
    parallel: bool,
    read_only: bool,
    search_text: String,
    #[serde(skip)]
    pub(crate) handler: Handler,
}

#[derive(Serialize)]
struct Grammar {
    syntax: String,
    definition: String,
}

/// Where a tool is offered: in the model's list, in a search, or to scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Exposure {
    /// In the model's list, and to scripts. The default.
    Direct,
    /// In the model's list only.
    DirectModelOnly,
    /// In a search, and to scripts.
    Deferred,
    /// In a search only.
    DeferredModelOnly,
    /// To scripts only.
    CodeModeOnly,
    /// Nowhere.
    Hidden,
}

/// An input schema. It is kept as text, since a `Value` would sort the
/// properties, and a model writes them in the order that it read them.
enum Schema {
    Text(String),
    Built {
        properties: Vec<String>,
        required: Vec<String>,
    },
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Schema::Text(text) => serializer.serialize_str(text),
            Schema::Built {
                properties,
                required,
            } => serializer.serialize_str(&format!(
                r#"{{"type":"object","properties":{{{}}},"required":[{}],"additionalProperties":false}}"#,
                properties.join(","),
                required.join(","),
            )),
        }
    }
}

impl Tool {
    /// Returns a tool whose JSON arguments are decoded into `I`. Describe them
    /// with [`Tool::required`] and [`Tool::optional`], or [`Tool::input_schema`].
    pub fn function<I: DeserializeOwned, O: IntoOutput>(
        name: &str,
        description: &str,
        run: impl Fn(&Call, I) -> Result<O> + 'static,
    ) -> Tool {
        let handler = Box::new(move |call: &Call| {
            let input = serde_json::from_str(&call.payload.text)
                .map_err(|error| Error::new(Code::Invalid, format!("bad arguments: {error}")))?;
            run(call, input)?.into_output()
        });
        Tool {
            kind: "function",
            input_schema: Schema::Built {
                properties: Vec::new(),
                required: Vec::new(),
            },
            ..Tool::new(name, description, handler)
        }
    }

    /// Returns a tool whose input is free text.
    pub fn custom<O: IntoOutput>(
        name: &str,
        description: &str,
        run: impl Fn(&Call, &str) -> Result<O> + 'static,
    ) -> Tool {
        let handler = Box::new(move |call: &Call| run(call, &call.payload.text)?.into_output());
        Tool::new(name, description, handler)
    }

    fn new(name: &str, description: &str, handler: Handler) -> Tool {
        Tool {
            name: name.into(),
            description: description.into(),
            kind: "custom",
            input_schema: Schema::Text(String::new()),
            output_schema: String::new(),
            grammar: None,
            exposure: None,
            parallel: false,
            read_only: false,
            search_text: String::new(),
            handler,
        }
    }

    /// Adds an argument that the model must give. Its `schema` is the name of a
    /// JSON type, such as `"string"`, or a whole schema from `json!`.
    ///
    /// # Panics
    ///
    /// If the tool is a custom one, or was given a whole input schema.
    pub fn required(mut self, name: &str, schema: impl Into<Value>, description: &str) -> Self {
        if let Schema::Built { required, .. } = &mut self.input_schema {
            required.push(Value::from(name).to_string());
        }
        self.optional(name, schema, description)
    }

    /// Like [`Tool::required`], for an argument that the model may leave out.
    pub fn optional(mut self, name: &str, schema: impl Into<Value>, description: &str) -> Self {
        let mut schema = match schema.into() {
            Value::Object(schema) => schema,
            types => [("type".into(), types)].into_iter().collect(),
        };
        schema.insert("description".into(), description.into());
        match &mut self.input_schema {
            Schema::Built { properties, .. } => {
                properties.push(format!("{}:{}", Value::from(name), Value::from(schema)))
            }
            Schema::Text(_) => panic!(
                "{}: cannot add {name} to a custom tool or to a whole schema",
                self.name
            ),
        }
        self
    }

    /// Sets the whole JSON Schema of the arguments, as text or from `json!`.
    pub fn input_schema(mut self, schema: impl ToString) -> Self {
        self.input_schema = Schema::Text(schema.to_string());
        self
    }

    /// Sets the JSON Schema of the result's value, as text or from `json!`.
    pub fn output_schema(mut self, schema: impl ToString) -> Self {
        self.output_schema = schema.to_string();
        self
    }

    /// Guides what the model writes to a custom tool. `syntax` is `lark` or `regex`.
    pub fn grammar(mut self, syntax: &str, definition: &str) -> Self {
        self.grammar = Some(Grammar {
            syntax: syntax.into(),
            definition: definition.into(),
        });
        self
    }

    /// Sets where the tool is offered.
    pub fn exposure(mut self, exposure: Exposure) -> Self {
        self.exposure = Some(exposure);
        self
    }

    /// Lets it run beside other calls.
    pub fn parallel(mut self) -> Self {
        self.parallel = true;
        self
    }

    /// Gives up the right to write files or storage.
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Replaces the text by which a tool search finds it.
    pub fn search_text(mut self, text: &str) -> Self {
        self.search_text = text.into();
        self
    }
}
