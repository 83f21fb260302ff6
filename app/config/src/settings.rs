//! `settings.json`.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::path::PathBuf;
use std::time::Duration;

use pinion_agent::compaction::CompactionPolicy;
use pinion_agent::{QueueMode, RetryPolicy};
use pinion_runtime::Limits;
use pinion_types::ThinkingLevel;
use serde::Deserialize;
use serde_json::Value;

use crate::sandbox::SandboxSettings;

/// The settings that the host itself reads. Other keys are pi's or a plugin's, and no error.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "docs/settings.md describes each key")]
pub struct Settings {
    pub default_provider: Option<String>,
    pub default_model: Option<String>,
    pub enabled_models: Vec<String>,
    pub fallback_models: Vec<String>,
    pub default_thinking_level: Option<ThinkingLevel>,
    pub thinking_budgets: BTreeMap<ThinkingLevel, u64>,
    pub default_tools: Option<Vec<String>>,
    pub steering_mode: QueueMode,
    pub follow_up_mode: QueueMode,
    pub retry: RetryPolicy,
    pub compaction: CompactionPolicy,
    pub cache_retention: Option<pinion_cache::Retention>,
    pub cache_warming: pinion_cache::Warming,
    pub session_dir: Option<PathBuf>,
    pub session_store: StoreKind,
    pub rewind: RewindSettings,
    #[serde(deserialize_with = "skill_paths")]
    pub skills: Vec<String>,
    pub prompts: Vec<String>,
    pub themes: Vec<String>,
    pub extensions: Vec<String>,
    /// The grants, by an extension's name or path. Only the user's own settings count here.
    pub grants: BTreeMap<String, Vec<String>>,
    pub(crate) default_project_trust: DefaultTrust,
    pub sandbox: SandboxSettings,
    pub plugin_limits: Limits,
    pub subagents: SubagentSettings,
    pub(crate) http_idle_timeout_ms: Option<IdleTimeout>,
    /// Only the user's own settings count for this and the next.
    pub remotes: BTreeMap<String, NamedRemote>,
    pub reconnect_timeout_ms: Option<u64>,
    /// Every key, for plugins.
    #[serde(skip)]
    pub all: Value,
}

/// A remote that the settings give a name.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected \"HOST:PATH\", or an object with via and path")]
pub enum NamedRemote {
    /// The value that `--remote` takes.
    Address(String),
    /// A command that starts a shell on the other machine.
    Via {
        /// The value that `--remote-via` takes.
        via: String,
        /// The workspace there.
        #[serde(default)]
        path: String,
    },
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "docs/rewind.md describes each key")]
pub struct RewindSettings {
    pub enabled: Option<bool>,
    #[serde(flatten)]
    pub limits: pinion_snapshot::Limits,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[expect(missing_docs, reason = "docs/subagents.md describes each key")]
pub struct SubagentSettings {
    pub max_depth: usize,
    /// The most subagents that one parent runs at once. More wait their turn.
    pub max_running: NonZeroU8,
    /// The most subagents that one prompt leads to, at every depth.
    pub max_per_prompt: usize,
    pub max_turns: NonZeroU32,
    pub max_cost: f64,
}

impl Default for SubagentSettings {
    fn default() -> Self {
        let (max_running, max_turns) = const { (NonZeroU8::new(8).unwrap(), NonZeroU32::new(200).unwrap()) };
        Self { max_depth: 2, max_running, max_per_prompt: 50, max_turns, max_cost: 10.0 }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected a number of milliseconds or \"disabled\"")]
pub(crate) enum IdleTimeout {
    Disabled,
    #[serde(untagged)]
    Milliseconds(u64),
}

impl Settings {
    /// How long a response may be silent.
    pub fn http_idle_timeout(&self) -> Option<Duration> {
        match self.http_idle_timeout_ms {
            None => Some(Duration::from_secs(300)),
            Some(IdleTimeout::Milliseconds(0) | IdleTimeout::Disabled) => None,
            Some(IdleTimeout::Milliseconds(ms)) => Some(Duration::from_millis(ms)),
        }
    }

    /// How long a provider may send only keep-alives. The default is long, because a model can think for minutes.
    pub fn stall_timeout(&self) -> Option<Duration> {
        if self.http_idle_timeout_ms.is_some() { self.http_idle_timeout() } else { Some(Duration::from_secs(1200)) }
    }
}

/// pi once had an object here, and still reads it.
fn skill_paths<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let list = if value.is_object() { value["customDirectories"].clone() } else { value };
    Option::deserialize(list).map(Option::unwrap_or_default).map_err(serde::de::Error::custom)
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DefaultTrust {
    #[default]
    Ask,
    Always,
    Never,
}

/// The store that new sessions are saved in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::EnumString)]
#[serde(try_from = "String")]
#[strum(ascii_case_insensitive, parse_err_ty = String, parse_err_fn = unknown_store)]
pub enum StoreKind {
    /// Each session has a file, as in pi.
    #[default]
    Jsonl,
    /// All sessions are in one database.
    Sqlite,
}

fn unknown_store(name: &str) -> String {
    format!("unknown session store {name:?}; use jsonl or sqlite")
}

impl TryFrom<String> for StoreKind {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
