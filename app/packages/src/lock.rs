//! The format of `plugins.lock.json`, the user's and a project's. It is released: add fields, and rename none.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pinion_runtime::Capabilities;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Places, Scope};

pub(crate) const VERSION: u64 = 1;
pub(crate) const MAX_NAME_CHARS: usize = 64;
const HASH_PREFIX: &str = "blake3:";

/// Fields of a later pinion, which are written back as they were.
type Unknown = serde_json::Map<String, serde_json::Value>;

/// The user's lock file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lock {
    version: Version,
    #[serde(default)]
    pub packages: Vec<Package>,
    /// The projects, by their workspaces.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub projects: BTreeMap<String, Project>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub disabled_builtins: Vec<String>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// What the user agreed to in one workspace.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Project {
    pub packages: Vec<Package>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Package {
    #[serde(deserialize_with = "name")]
    pub name: String,
    pub source: String,
    /// The source without its version.
    pub origin: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The hash of all its files. A linked package has none, and is used from `source`.
    #[serde(default, deserialize_with = "optional_hash", skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    pub enabled: bool,
    #[serde(default)]
    pub linked: bool,
    #[serde(default)]
    pub plugins: Vec<LockedPlugin>,
    /// Its resources, such as `skills/deploy` and `prompts/review.md`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    /// The paths of its extensions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// The user's decision on the rights of its extensions.
    #[serde(default, skip_serializing_if = "ScriptRights::is_empty", rename = "extensionRights")]
    pub script_rights: ScriptRights,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// The rights that a package's extensions have asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScriptRights {
    /// Those that the user allows.
    pub granted: Capabilities,
    /// Those that the user has refused.
    pub withheld: Capabilities,
}

impl ScriptRights {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// All of them.
    pub fn asked(&self) -> Capabilities {
        self.granted.0.union(&self.withheld.0).cloned().collect()
    }

    /// Grants exactly these, and withholds the rest.
    pub fn grant(&mut self, granted: Capabilities) {
        *self = Self { withheld: self.asked().beyond(&granted), granted };
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LockedPlugin {
    #[serde(deserialize_with = "name")]
    pub name: String,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
    pub asked: Capabilities,
    pub granted: Capabilities,
    /// What this or an earlier version was refused, so that dropping a request and making it again gains nothing.
    #[serde(default)]
    pub withheld: Capabilities,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// A project's lock file, which anyone may have written.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProjectLock {
    version: Version,
    #[serde(default)]
    pub packages: Vec<Pin>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    #[serde(deserialize_with = "name")]
    pub name: String,
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(deserialize_with = "hash")]
    pub hash: String,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u64")]
struct Version(u64);

impl Default for Version {
    fn default() -> Self {
        Self(VERSION)
    }
}

impl TryFrom<u64> for Version {
    type Error = &'static str;

    fn try_from(version: u64) -> Result<Self, Self::Error> {
        if version <= VERSION { Ok(Self(version)) } else { Err("the format requires a newer pinion") }
    }
}

impl Lock {
    pub fn packages_mut(&mut self, scope: Scope, places: &Places) -> &mut Vec<Package> {
        match scope {
            Scope::Project => &mut self.projects.entry(places.project_key()).or_default().packages,
            _ => &mut self.packages,
        }
    }

    /// The folders that any workspace uses.
    pub fn folders(&self, places: &Places) -> Vec<PathBuf> {
        let packages = self.packages.iter().chain(self.projects.values().flat_map(|project| &project.packages));
        packages.filter(|package| !package.linked).map(|package| package.folder(places)).collect()
    }
}

impl Package {
    /// The package's folder. It is named by content, so that a new version never touches the files of the old.
    pub fn folder(&self, places: &Places) -> PathBuf {
        let digits = self.hash.as_ref().map_or("", |hash| &hash[HASH_PREFIX.len()..][..32]);
        places.store().join(format!("{}-{digits}", self.name))
    }

    pub fn may_guard(&self) -> bool {
        !self.extensions.is_empty() || self.plugins.iter().any(|plugin| plugin.granted.may_guard())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

pub(crate) fn plugin_file(name: &str) -> String {
    format!("{name}.wasm")
}

/// Makes a valid name of any text. It can be empty.
pub(crate) fn name_from(text: &str, max_chars: usize) -> String {
    text.replace(|c| !is_name_char(c), "-").trim_matches('-').chars().take(max_chars).collect()
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

/// Reads and checks a name. Names become paths, and words of commands that the user is told to run.
fn name<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let name = String::deserialize(from)?;
    let is_valid =
        (1..=MAX_NAME_CHARS).contains(&name.len()) && name.chars().all(is_name_char) && !name.starts_with('-');
    is_valid.then_some(name).ok_or_else(|| de::Error::custom("a name must be letters, digits, `_` and `-`"))
}

fn hash<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let hash = String::deserialize(from)?;
    let is_valid = hash.strip_prefix(HASH_PREFIX).is_some_and(|digits| blake3::Hash::from_hex(digits).is_ok());
    is_valid.then_some(hash).ok_or_else(|| de::Error::custom("a hash must be `blake3:` and 64 hex digits"))
}

fn optional_hash<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    hash(from).map(Some)
}
