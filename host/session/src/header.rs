//! The first line of a session.

use std::path::Path;

use pinion_types::Object;
use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u64 = 3;

/// Says which session this is, and where it was held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    #[serde(rename = "type")]
    tag: Tag,
    /// The format's version.
    #[serde(default = "first_version")]
    pub version: u64,
    /// The session's own id.
    pub id: String,
    /// When it began.
    #[serde(default)]
    pub timestamp: String,
    /// Its workspace.
    #[serde(default)]
    pub cwd: String,
    /// The session that it was forked from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<String>,
    /// Fields that pinion does not know.
    #[serde(flatten)]
    pub extra: Object,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Tag {
    Session,
}

fn first_version() -> u64 {
    1
}

impl Header {
    /// The header of a session that begins now.
    pub fn new(cwd: &Path) -> Self {
        Self {
            tag: Tag::Session,
            version: VERSION,
            id: uuid::Uuid::now_v7().to_string(),
            timestamp: crate::timestamp(),
            cwd: cwd.to_string_lossy().into_owned(),
            parent_session: None,
            extra: Object::new(),
        }
    }

    /// Its line.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a header can be written as JSON")
    }
}
