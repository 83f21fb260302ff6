//! Sets up what a session's plugins and commands may touch.

mod settings;
mod variables;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSetBuilder};
use pinion_runtime::{Environment, HttpClient};
use pinion_sandbox::{Launcher, Policy, PolicyConfig};
pub(crate) use settings::SandboxSettings;

use crate::config::Config;
use crate::models::{AUTH_FILE, MODELS_FILE, Registry};
use crate::plugins::denials;
use crate::{Error, Notice, Options, Result};

const STORAGE_FOLDER: &str = "plugin-state";
const PATTERN_CHARS: [char; 4] = ['*', '?', '[', '{'];
/// The model is told of skills' files, so `strict` has to let it read them.
const READABLE_IN_AGENT_DIR: [&str; 2] = ["skills", "packages"];

pub(crate) fn policy(options: &Options, config: &Config) -> Result<Policy> {
    let Config { agent_dir, workspace, settings, layers, .. } = config;
    let sandbox = &settings.sandbox;
    sandbox.check_paths().map_err(Error::Invalid)?;
    let own_secrets = [AUTH_FILE, MODELS_FILE, STORAGE_FOLDER].map(|name| agent_dir.join(name));
    let skills = layers[0].settings.skills.iter().map(|path| layers[0].resolve(path.trim_start_matches('+')));
    let skills = skills
        .chain(layers[0].shared_skills.clone())
        .chain(options.skills.paths.iter().map(|path| options.resolve(path)));
    let config = PolicyConfig {
        mode: options.sandbox.unwrap_or(sandbox.mode),
        workspace: workspace.clone(),
        home: options.variables.home(),
        temp_dir: options.variables.path("TMPDIR").unwrap_or("/tmp".into()),
        network: sandbox.network.clone(),
        allow_write: sandbox.allow_write.clone(),
        allow_read: sandbox.allow_read.clone(),
        allow_sockets: sandbox.allow_sockets.clone(),
        protected: [agent_dir.into()].into_iter().chain(options.cache_dir()).collect(),
        hidden: own_secrets.into_iter().chain(denied_paths(options, workspace, &sandbox.deny_read)?).collect(),
        readable: skills.chain(READABLE_IN_AGENT_DIR.map(|name| agent_dir.join(name))).collect(),
        ..PolicyConfig::default()
    };
    Policy::new(config.with_usual_places(|name| options.variables.get(name)))
        .map_err(|cause| Error::Invalid(format!("The sandbox cannot be set up: {cause}")))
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
    let (confined, unconfined) = variables::for_commands(options, registry, &policy, &config.settings.sandbox.env);
    let notices = options.notices.clone();
    let launcher = Launcher::new(policy.clone(), confined, Arc::new(move |text| notices(Notice::Warning(text))));
    Environment {
        unconfined: options
            .ui
            .as_ref()
            .and_then(|_| Launcher::unconfined(config.workspace.clone(), unconfined).ok())
            .map(Arc::new),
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
