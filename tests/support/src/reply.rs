//! One scripted answer.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// One scripted answer. `tests/README.md` describes the fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
#[expect(missing_docs, reason = "tests/README.md describes them")]
pub struct Reply {
    pub when: String,
    pub text: String,
    pub thinking: String,
    pub calls: Vec<(String, Value)>,
    pub length: bool,
    pub input_tokens: Option<u64>,
    pub cache_read: u64,
    pub cache_write: u64,
    pub status: Option<u16>,
    pub headers: BTreeMap<String, String>,
    pub body: Option<String>,
    pub base64: Option<String>,
    pub chunk: Option<usize>,
    pub drop_after: Option<usize>,
    pub hang_after: Option<usize>,
    pub endless: bool,
}

impl Reply {
    /// A reply that says `text`.
    pub fn say(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A reply that calls one tool.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self { calls: vec![(tool.into(), arguments)], ..Self::default() }
    }

    /// A response with this status and body.
    pub fn status(status: u16, body: &str) -> Self {
        Self { status: Some(status), body: Some(body.into()), ..Self::default() }
    }

    /// A redirect that keeps the method.
    pub fn redirect(location: &str) -> Self {
        Self { headers: [("location".into(), location.into())].into(), ..Self::status(307, "") }
    }
}
