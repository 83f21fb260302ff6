//! The first line of a session.

use std::path::Path;

use pinion_types::Object;
use serde::{Deserialize, Serialize};

/// The version of the session format that pinion writes.
pub const VERSION: u64 = 3;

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
    /// When the session began.
    #[serde(default)]
    pub timestamp: String,
    /// The session's workspace.
    #[serde(default)]
    pub cwd: String,
    /// The session that it was forked from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<String>,
    /// Fields that pinion does not know.
    #[serde(flatten)]
    pub extra: Object,
    #[serde(skip)]
    source: Source,
}

/// Where a header comes from. Headers that say the same are equal, however they were spelled.
#[derive(Clone, Debug, Default)]
enum Source {
    #[default]
    New,
    Line(String),
    Recovered,
}

impl PartialEq for Source {
    fn eq(&self, _: &Self) -> bool {
        true
    }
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
            timestamp: timestamp(),
            cwd: cwd.to_string_lossy().into_owned(),
            parent_session: None,
            extra: Object::new(),
            source: Source::default(),
        }
    }

    /// Reads a line. `None` if it is no header.
    pub fn from_json(line: &str) -> Option<Self> {
        Some(Self { source: Source::Line(line.into()), ..serde_json::from_str(line).ok()? })
    }

    /// A header that stands in for one that cannot be read.
    pub fn recovered(id: String, timestamp: String, cwd: &Path) -> Self {
        Self { id, timestamp, source: Source::Recovered, ..Self::new(cwd) }
    }

    /// Whether the saved header cannot be read. Then `cwd` is empty unless it is known from elsewhere.
    pub fn is_damaged(&self) -> bool {
        matches!(self.source, Source::Recovered)
    }

    /// Its line: the very one that it was read from, unless it has been changed since.
    pub fn to_json(&self) -> String {
        match &self.source {
            Source::Line(line) if Self::from_json(line).as_ref() == Some(self) => line.clone(),
            _ => serde_json::to_string(self).expect("a header can be written as JSON"),
        }
    }

    /// Whether the session was held in `workspace`. `None` stands for every workspace.
    pub fn is_in(&self, workspace: Option<&Path>) -> bool {
        workspace.is_none_or(|workspace| Path::new(&self.cwd) == workspace)
    }
}

/// The current time, in the form that entries hold: `2026-01-31T09:30:00.000Z`.
pub(crate) fn timestamp() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
