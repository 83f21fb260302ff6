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
    #[serde(skip)]
    source: Source,
}

/// The line that a header was read from. Headers that say the same are equal, however they were spelled.
#[derive(Clone, Debug, Default)]
struct Source(Option<String>);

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
            timestamp: crate::timestamp(),
            cwd: cwd.to_string_lossy().into_owned(),
            parent_session: None,
            extra: Object::new(),
            source: Source::default(),
        }
    }

    /// Reads a line. `None` if it is no header.
    pub fn from_json(line: &str) -> Option<Self> {
        Some(Self { source: Source(Some(line.into())), ..serde_json::from_str(line).ok()? })
    }

    /// Its line: the very one that it was read from, unless it has been changed since.
    pub fn to_json(&self) -> String {
        let unchanged = self.source.0.clone().filter(|line| Self::from_json(line).as_ref() == Some(self));
        unchanged.unwrap_or_else(|| serde_json::to_string(self).expect("a header can be written as JSON"))
    }

    /// What a store calls the session: pi's file name, less its ending. An id alone will not do, since
    /// two workspaces may choose the same one. It is a safe file name whatever the header holds.
    pub(crate) fn stem(&self) -> String {
        let stem = format!("{}_{}", self.timestamp.replace('.', "-"), self.id);
        let stem = stem.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "-");
        stem[..stem.floor_char_boundary(240)].into()
    }

    /// Whether the session was held in `workspace`. `None` stands for every workspace.
    pub(crate) fn is_in(&self, workspace: Option<&Path>) -> bool {
        workspace.is_none_or(|workspace| Path::new(&self.cwd) == workspace)
    }
}
