//! Sets up what a session's plugins and commands may touch.

use std::sync::Arc;

use pinion_runtime::{Environment, HttpClient};
use pinion_sandbox::{Launcher, Policy, PolicyConfig};

use crate::config::Config;
use crate::models::{AUTH_FILE, MODELS_FILE, Registry};
use crate::plugins::denials;
use crate::{Error, Notice, Options, Result, SandboxMode};

const STORAGE_FOLDER: &str = "plugin-state";

pub(crate) fn policy(options: &Options, config: &Config) -> Result<Policy> {
    let Config { agent_dir, workspace, settings, .. } = config;
    let config = PolicyConfig {
        mode: options.sandbox.unwrap_or(settings.sandbox.mode),
        workspace: workspace.clone(),
        home: options.variables.home(),
        temp_dir: options.variables.path("TMPDIR").unwrap_or("/tmp".into()),
        allow_write: settings.sandbox.allow_write.clone(),
        protected: [agent_dir.into()].into_iter().chain(options.cache_dir()).collect(),
        hidden: vec![agent_dir.join(AUTH_FILE), agent_dir.join(MODELS_FILE)],
    };
    Policy::new(config).map_err(|cause| Error::Invalid(format!("The sandbox cannot be set up: {cause}")))
}

pub(crate) fn environment(
    options: &Options,
    config: &Config,
    registry: &Registry,
    policy: Arc<Policy>,
) -> Environment {
    let mut variables = match policy.mode() {
        SandboxMode::Off => options.variables.0.clone().into_iter().collect(),
        SandboxMode::Workspace => registry.variables_without_keys(),
    };
    // Some programs leave out prompts and progress bars when they see this.
    variables.push(("AI_AGENT".into(), "pinion".into()));
    let notices = options.notices.clone();
    let launcher = Launcher::new(policy.clone(), variables, Arc::new(move |text| notices(Notice::Warning(text))));
    Environment {
        http: Arc::new(HttpClient::new(config.settings.http_idle_timeout())),
        settings: Arc::new(config.settings.all.clone()),
        flags: options.plugin_flags.clone(),
        storage: Some(config.agent_dir.join(STORAGE_FOLDER)),
        limits: config.settings.plugin_limits,
        notices: options.notices.clone(),
        denials: denials::sink(options, config),
        ui: options.ui.clone(),
        ..Environment::new(policy, launcher)
    }
}
