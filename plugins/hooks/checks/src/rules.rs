//! The setting `plugins.checks`, which maps globs to commands.

use pinion_sdk::state::setting;
use pinion_sdk::tool::{Failure, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

const SETTING: &str = "plugins.checks";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with format or check")]
pub struct Rule {
    pub format: Option<String>,
    pub check: Option<String>,
    /// In seconds, for each command.
    pub timeout: Option<u32>,
}

/// The rules for a path in the workspace, in the order of the settings.
pub fn matching(path: &str) -> Result<Vec<Rule>> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let all = setting::<Map<String, Value>>(SETTING)?.unwrap_or_default().into_iter();
    all.filter(|(glob, rule)| {
        !rule.is_null() && fast_glob::glob_match(glob, if glob.contains('/') { path } else { name })
    })
    .map(|(glob, rule)| {
        serde_json::from_value(rule)
            .map_err(|cause| Failure(format!("The entry {glob} of {SETTING} in settings.json is invalid: {cause}.")))
    })
    .collect()
}
