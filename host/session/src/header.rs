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
            timestamp: crate::timestamp(),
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

    /// Stands in for a damaged `line`, with what is left of that and what the session's [stem](Self::stem) says.
    pub(crate) fn recover(stem: &str, line: &str) -> Self {
        let field = |key: &str| {
            let (_, rest) = line.split_once(&format!("\"{key}\":"))?;
            String::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()
        };
        let (timestamp, id) = split_stem(stem).unwrap_or_else(|| (String::new(), stem));
        let cwd = field("cwd").filter(|cwd| Path::new(cwd).is_dir()).unwrap_or_default();
        Self { id: id.into(), timestamp, source: Source::Recovered, ..Self::new(cwd.as_ref()) }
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

/// The timestamp and the id, if this is the stem of a session.
pub(crate) fn split_stem(stem: &str) -> Option<(String, &str)> {
    let (began, id) = stem.split_once('_')?;
    let (date, time) = began.split_once('T')?;
    let timestamp = format!("{date}T{}", time.replacen('-', ":", 2).replacen('-', ".", 1));
    timestamp.parse::<jiff::Timestamp>().is_ok().then_some((timestamp, id))
}
