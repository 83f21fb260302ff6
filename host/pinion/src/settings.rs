//! `settings.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pinion_agent::{QueueMode, RetryPolicy};
use pinion_runtime::Limits;
use pinion_types::ThinkingLevel;
use serde::Deserialize;
use serde_json::Value;

use crate::files::JsonFile;
use crate::{Result, SandboxMode};

/// The settings that the host itself reads. Other keys are pi's or a plugin's, and no error.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub default_provider: Option<String>,
    pub default_model: Option<String>,
    pub default_thinking_level: Option<ThinkingLevel>,
    pub thinking_budgets: BTreeMap<ThinkingLevel, u64>,
    pub default_tools: Option<Vec<String>>,
    pub steering_mode: QueueMode,
    pub follow_up_mode: QueueMode,
    pub retry: RetryPolicy,
    pub session_dir: Option<PathBuf>,
    pub sandbox: SandboxSettings,
    pub plugin_limits: Limits,
    http_idle_timeout_ms: Option<IdleTimeout>,
    /// Every key, for plugins.
    #[serde(skip)]
    pub all: Value,
}

/// An unknown key is an error here: the user would count on a protection that is not there.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SandboxSettings {
    pub mode: SandboxMode,
    pub allow_write: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a number of milliseconds or \"disabled\"")]
enum IdleTimeout {
    Milliseconds(u64),
    Word(Disabled),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Disabled {
    Disabled,
}

impl Settings {
    pub fn load(agent_dir: &Path) -> Result<Self> {
        let path = agent_dir.join("settings.json");
        let file = JsonFile::read(&path)?;
        Ok(Self { all: file.parse()?, ..file.parse()? })
    }

    pub fn http_idle_timeout(&self) -> Option<Duration> {
        match self.http_idle_timeout_ms {
            None => Some(Duration::from_secs(300)),
            Some(IdleTimeout::Milliseconds(0) | IdleTimeout::Word(Disabled::Disabled)) => None,
            Some(IdleTimeout::Milliseconds(ms)) => Some(Duration::from_millis(ms)),
        }
    }
}
