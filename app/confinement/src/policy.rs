//! Sets up what a session's plugins and commands may touch.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSetBuilder};
use pinion_config::{
    AUTH_FILE, Config, Context, ENDPOINT_AUTH_FILE, ENDPOINTS_FOLDER, EXTENSION_DATA_FOLDER, MCP_FILE, MODELS_FILE,
    PLUGIN_STATE_FOLDER, SERVER_FOLDER, SandboxSettings,
};
use pinion_error::{Error, Result};
use pinion_sandbox::{Mode as SandboxMode, Policy, PolicyConfig};

const STATE_FOLDER: &str = "sandbox";
const PATTERN_CHARS: [char; 4] = ['*', '?', '[', '{'];
/// The model is told of skills' files, so the sandbox has to let it read them.
const READABLE_IN_AGENT_DIR: [&str; 3] = ["skills", "packages", "extensions"];

/// The caller's additions to the sandbox's settings.
#[derive(Clone, Default)]
pub struct SandboxOptions {
    /// Replaces the setting `sandbox.mode`.
    pub mode: Option<SandboxMode>,
    /// More folders that tools and commands can use as they use the workspace.
    pub more_folders: Vec<PathBuf>,
    /// More full paths that can be read.
    pub readable: Vec<PathBuf>,
    /// More full paths that cannot be read.
    pub hidden: Vec<PathBuf>,
    /// A shared engine's cache. Code is run from there, so it must not be writable.
    pub engine_cache: Option<PathBuf>,
}

impl SandboxOptions {
    /// The policy of a session.
    pub fn policy(&self, context: &Context, config: &Config) -> Result<Arc<Policy>> {
        let sandbox = config.settings.sandbox.clone();
        let sandbox = SandboxSettings { mode: self.mode.unwrap_or(sandbox.mode), ..sandbox };
        self.policy_with(context, config, &sandbox, |config| config)
    }

    /// A policy with other sandbox settings than the session's. `adapt` has the last word on it.
    pub fn policy_with(
        &self,
        context: &Context,
        config: &Config,
        sandbox: &SandboxSettings,
        adapt: impl FnOnce(PolicyConfig) -> PolicyConfig,
    ) -> Result<Arc<Policy>> {
        let (agent_dir, Config { workspace, layers, mirror, .. }) = (&context.agent_dir, config);
        // The other machine has a policy of its own for the tools. This one is for what still runs here.
        let (workspace, more_folders) = match mirror {
            Some(mirror) => (&mirror.local_workspace(), &[][..]),
            None => (workspace, &self.more_folders[..]),
        };
        sandbox.check_paths().map_err(Error::Invalid)?;
        if let Some(missing) = more_folders.iter().find(|folder| !context.resolve(folder).is_dir()) {
            let missing = missing.display();
            return Err(Error::Invalid(format!("--add-dir: {missing} is not an existing folder.")));
        }
        let own_secrets = [
            AUTH_FILE,
            MODELS_FILE,
            PLUGIN_STATE_FOLDER,
            EXTENSION_DATA_FOLDER,
            SERVER_FOLDER,
            MCP_FILE,
            ENDPOINTS_FOLDER,
            ENDPOINT_AUTH_FILE,
        ]
        .map(|name| agent_dir.join(name));
        let denied = denied_paths(context, workspace, &sandbox.deny_read)?;
        let skills = layers[0].settings.skills.iter().map(|path| layers[0].resolve(path.trim_start_matches('+')));

        let caches = context.variables.cache_dir().into_iter().chain(self.engine_cache.clone());
        let own_setting = |key: &str| layers[0].settings.all[key].as_str().filter(|value| !value.is_empty());
        let server_dir = agent_dir.join(SERVER_FOLDER);
        let config = PolicyConfig {
            mode: sandbox.mode,
            workspace: workspace.clone(),
            home: context.variables.home(),
            variables: context.variables.0.clone(),
            state_dir: Some(agent_dir.join(STATE_FOLDER)),
            cache_dir: context.variables.cache_dir(),
            network: sandbox.network.clone(),
            is_reserved_port: Some(Arc::new(move |port| pinion_config::is_web_port(&server_dir, port))),
            allow_write: sandbox.allow_write.clone(),
            allow_read: sandbox.allow_read.clone(),
            allow_sockets: sandbox.allow_sockets.clone(),
            allow_push: sandbox.allow_push.clone(),
            protected: [agent_dir.into()].into_iter().chain(caches).collect(),
            hidden: own_secrets.into_iter().chain(self.hidden.clone()).chain(denied).collect(),
            readable: skills
                .chain(layers[0].shared_skills.clone())
                .chain(self.readable.clone())
                .chain(READABLE_IN_AGENT_DIR.map(|name| agent_dir.join(name)))
                .chain(own_setting("shellPath").map(|shell| layers[0].resolve(shell)))
                .collect(),
            more_folders: more_folders.iter().map(|folder| context.resolve(folder)).collect(),
            ..PolicyConfig::default()
        };
        let policy = pinion_default_sandbox::new_policy(adapt(config))
            .map_err(|cause| Error::Invalid(format!("Cannot set up the sandbox: {cause}")))?;
        // The prefix often loads a file of aliases from the home.
        if let Some(prefix) = own_setting("shellCommandPrefix") {
            pinion_default_sandbox::show_mentioned(&policy, prefix);
        }
        Ok(Arc::new(policy))
    }
}

/// The kernel takes no patterns, so one stands for what it matches now.
fn denied_paths(context: &Context, workspace: &Path, entries: &[String]) -> Result<Vec<PathBuf>> {
    let mut denied = Vec::new();
    for path in entries.iter().map(|entry| workspace.join(context.variables.expand_home(Path::new(entry)))) {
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

/// Finishes the check for planted files of each session that was killed. It comes before a repository is read.
pub fn check_interrupted_sessions(context: &Context) {
    let warnings = pinion_default_sandbox::check_interrupted_sessions(&context.agent_dir.join(STATE_FOLDER));
    warnings.into_iter().for_each(|text| context.warn(text));
}
