//! What a script adds that a manifest or the user's files would list.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pinion_types::Object;
use serde::Deserialize;

use crate::FlagEntry;

/// `wit/service.wit` documents the fields.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "the contract documents them")]
pub struct Additions {
    pub flags: Vec<FlagEntry>,
    pub skills: Vec<PathBuf>,
    pub prompts: Vec<PathBuf>,
    pub providers: BTreeMap<String, OfferedProvider>,
}

impl Additions {
    /// Whether a session has to read its models or its resources again for them.
    pub fn need_loading(&self) -> bool {
        !self.skills.is_empty() || !self.prompts.is_empty() || !self.providers.is_empty()
    }
}

/// As in `models.json`, but each value stands as it is: none names a variable or a command.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[expect(missing_docs, reason = "the manual documents them")]
pub struct OfferedProvider {
    pub models: Vec<Object>,
    pub api_key: Option<String>,
    pub auth_header: bool,
    pub headers: BTreeMap<String, String>,
}
