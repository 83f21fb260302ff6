//! Sets up what a session's plugins and commands may touch.

mod masking;
mod settings;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSetBuilder};
use pinion_runtime::backend::{Backend, Local};
use pinion_runtime::{Environment, HttpClient, UiApprover};
use pinion_sandbox::{Launcher, Policy, PolicyConfig};
pub(crate) use settings::SandboxSettings;
pub(crate) use variables::CommandVariables;

use crate::config::Config;
use crate::endpoints::{LISTS_FOLDER, SIGN_INS_FILE, USUAL_FILE};
use crate::models::{AUTH_FILE, MODELS_FILE, Registry};
use crate::plugins::denials;
use crate::{Error, Notice, Options, Result};

const STATE_FOLDER: &str = "sandbox";
const STORAGE_FOLDER: &str = "plugin-state";
pub(crate) const SERVER_FOLDER: &str = "server";
const PATTERN_CHARS: [char; 4] = ['*', '?', '[', '{'];
/// The model is told of skills' files, so the sandbox has to let it read them.
const READABLE_IN_AGENT_DIR: [&str; 3] = ["skills", "packages", "extensions"];

pub(crate) fn policy(options: &Options, config: &Config) -> Result<Policy> {
    policy_with(options, config, &sandbox_settings(options, config), |config| config)
}

/// Finishes the check for planted files of each session that was killed. It comes before a repository is read.
pub(crate) fn check_interrupted_sessions(options: &Options, config: &Config) {
    pinion_sandbox::check_interrupted_sessions(&config.agent_dir.join(STATE_FOLDER))
        .into_iter()
        .for_each(|text| options.warn(text));
}

/// With the mode that holds for this run.
pub(crate) fn sandbox_settings(options: &Options, config: &Config) -> SandboxSettings {
    let sandbox = config.settings.sandbox.clone();
    SandboxSettings { mode: options.sandbox.unwrap_or(sandbox.mode), ..sandbox }
}

pub(crate) fn policy_with(
    options: &Options,
    config: &Config,
    sandbox: &SandboxSettings,
    adapt: impl FnOnce(PolicyConfig) -> PolicyConfig,
) -> Result<Policy> {
    let Config { agent_dir, workspace, layers, .. } = config;
    sandbox.check_paths().map_err(Error::Invalid)?;
    if let Some(missing) = options.more_folders.iter().find(|folder| !options.resolve(folder).is_dir()) {
        return Err(Error::Invalid(format!(
            "--add-dir needs a folder that exists, and {} is none.",
            missing.display()
        )));
    }
    let own_secrets = [AUTH_FILE, MODELS_FILE, STORAGE_FOLDER, SERVER_FOLDER, USUAL_FILE, LISTS_FOLDER, SIGN_INS_FILE]
        .map(|name| agent_dir.join(name));
    let denied = denied_paths(options, workspace, &sandbox.deny_read)?;
    let skills = layers[0].settings.skills.iter().map(|path| layers[0].resolve(path.trim_start_matches('+')));
    let skills = skills
        .chain(layers[0].shared_skills.clone())
        .chain(options.skills.paths.iter().map(|path| options.resolve(path)));
    let engines_cache = options.engine.as_ref().and_then(|engine| engine.cache_dir.clone());
    let own_setting = |key: &str| layers[0].settings.all[key].as_str().filter(|value| !value.is_empty());
    let config = PolicyConfig {
        mode: sandbox.mode,
        workspace: workspace.clone(),
        home: options.variables.home(),
        variables: options.variables.0.clone(),
        state_dir: Some(agent_dir.join(STATE_FOLDER)),
        cache_dir: options.cache_dir(),
        network: sandbox.network.clone(),
        allow_write: sandbox.allow_write.clone(),
        allow_read: sandbox.allow_read.clone(),
        allow_sockets: sandbox.allow_sockets.clone(),
        allow_push: sandbox.allow_push.clone(),
        protected: [agent_dir.into()].into_iter().chain(options.cache_dir()).chain(engines_cache).collect(),
        hidden: own_secrets.into_iter().chain(options.hidden.clone()).chain(denied).collect(),
        readable: skills
            .chain(READABLE_IN_AGENT_DIR.map(|name| agent_dir.join(name)))
            .chain(options.manual.as_deref().and_then(Path::parent).map(Into::into))
            .chain(own_setting("shellPath").map(|shell| layers[0].resolve(shell)))
            .collect(),
        more_folders: options.more_folders.iter().map(|folder| options.resolve(folder)).collect(),
        ..PolicyConfig::default()
    };
    let policy =
        Policy::new(adapt(config)).map_err(|cause| Error::Invalid(format!("The sandbox cannot be set up: {cause}")))?;
    // The prefix often loads a file of aliases from the home.
    own_setting("shellCommandPrefix").into_iter().for_each(|prefix| policy.show_mentioned(prefix));
    Ok(policy)
}

/// The kernel takes no patterns, so one stands for what it matches now.
fn denied_paths(options: &Options, workspace: &Path, entries: &[String]) -> Result<Vec<PathBuf>> {
    let mut denied = Vec::new();
    for path in entries.iter().map(|entry| workspace.join(options.variables.expand_home(Path::new(entry)))) {
        let is_pattern =
            |path: &Path| path.strip_prefix(workspace).unwrap_or(path).to_string_lossy().contains(PATTERN_CHARS);
        let Some(root) = path.ancestors().find(|root| !is_pattern(root)).filter(|root| *root != path) else {
            denied.push(path);
            continue;
        };
        // A name can have brackets of its own.
        denied.extend(path.exists().then(|| path.clone()));
        let pattern = path.strip_prefix(root).expect("it is an ancestor").to_string_lossy();
        let glob = Glob::new(&pattern).and_then(|glob| GlobSetBuilder::new().add(glob).build());
        let glob = glob.map_err(|cause| Error::Invalid(format!("In sandbox.denyRead, {cause}.")))?;
        let entries =
            ignore::WalkBuilder::new(root).standard_filters(false).build().flatten().map(ignore::DirEntry::into_path);
        denied.extend(entries.filter(|found| {
            found.strip_prefix(root).is_ok_and(|inside| inside != Path::new("") && glob.is_match(inside))
        }));
    }
    Ok(denied)
}

pub(crate) fn environment(options: &Options, config: &Config, registry: &Registry, policy: Arc<Policy>) -> Environment {
    let all = CommandVariables::new(options, registry, &config.settings.sandbox.env);
    let secrets = masking::secrets(options, config, registry, &policy, &all.confined);
    let CommandVariables { confined, unconfined, when_off, for_scripts: variables } = all;
    if let Some(ui) = options.ui.clone().filter(|_| options.backend.is_none()) {
        policy.set_approver(Arc::new(UiApprover(ui)));
    }
    let local = Environment::new(Launcher::new(policy, confined, warner(options)).with_env_when_off(when_off));
    let (can_ask, idle_timeout) =
        (options.ui.is_some() && options.backend.is_none(), config.settings.http_idle_timeout());
    let unconfined = can_ask.then(|| Launcher::unconfined(config.workspace.clone(), unconfined).ok()).flatten();
    let shared_http = options.engine.as_ref().map(|engine| engine.http.sharing(idle_timeout));
    Environment {
        backend: options.backend.clone().unwrap_or_else(|| local.backend.clone()),
        unconfined: unconfined.map(|launcher| Arc::new(Local::new(launcher)) as Arc<dyn Backend>),
        http: Arc::new(shared_http.unwrap_or_else(|| HttpClient::new(idle_timeout))),
        stall_timeout: config.settings.stall_timeout(),
        settings: Arc::new(config.settings.all.clone()),
        flags: options.plugin_flags.clone(),
        variables: Arc::new(variables),
        storage: Some(config.agent_dir.join(STORAGE_FOLDER)),
        limits: config.settings.plugin_limits,
        notices: options.notices.clone(),
        denials: denials::sink(options, config),
        ui: options.ui.clone(),
        secrets,
        ..local
    }
}

/// Starts commands as a session with these options would confine them. It needs no model.
pub fn launcher(options: &Options) -> Result<Launcher> {
    let crate::Models { loadout, environment, .. } = crate::Models::open(&options.quiet())?;
    let policy = environment.policy.clone();
    let variables = CommandVariables::new(options, &loadout.registry, &loadout.config.settings.sandbox.env);
    Ok(Launcher::new(policy, variables.confined, warner(options)).with_env_when_off(variables.when_off))
}

pub(crate) fn warner(options: &Options) -> Arc<dyn Fn(String) + Send + Sync> {
    let notices = options.notices.clone();
    Arc::new(move |text| notices(Notice::Warning(text)))
}
