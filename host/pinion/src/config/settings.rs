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

use super::trust::DefaultTrust;
use crate::StoreKind;
use crate::confinement::SandboxSettings;

/// The settings that the host itself reads. Other keys are pi's or a plugin's, and no error.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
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
    pub session_dir: Option<PathBuf>,
    pub session_store: StoreKind,
    pub rewind: RewindSettings,
    #[serde(deserialize_with = "skill_paths")]
    pub skills: Vec<String>,
    pub prompts: Vec<String>,
    pub themes: Vec<String>,
    pub extensions: Vec<String>,
    /// By an extension's name or path. Only the user's own count.
    pub grants: BTreeMap<String, Vec<String>>,
    pub default_project_trust: DefaultTrust,
    pub sandbox: SandboxSettings,
    pub plugin_limits: Limits,
    pub subagents: SubagentSettings,
    pub http_idle_timeout_ms: Option<IdleTimeout>,
    /// Every key, for plugins.
    #[serde(skip)]
    pub all: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct RewindSettings {
    pub enabled: Option<bool>,
    #[serde(flatten)]
    pub limits: pinion_snapshot::Limits,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SubagentSettings {
    pub max_depth: usize,
    /// Of one parent. More wait their turn.
    pub max_running: NonZeroU8,
    /// At every depth.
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
#[serde(untagged, expecting = "expected a number of milliseconds or \"disabled\"")]
pub(crate) enum IdleTimeout {
    Milliseconds(u64),
    Word(Disabled),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Disabled {
    Disabled,
}

impl Settings {
    pub fn http_idle_timeout(&self) -> Option<Duration> {
        match self.http_idle_timeout_ms {
            None => Some(Duration::from_secs(300)),
            Some(IdleTimeout::Milliseconds(0) | IdleTimeout::Word(Disabled::Disabled)) => None,
            Some(IdleTimeout::Milliseconds(ms)) => Some(Duration::from_millis(ms)),
        }
    }

    /// Its default is longer, because a model can think for many minutes while its server sends only keep-alives.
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
