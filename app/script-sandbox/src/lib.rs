//! Gives each script a private folder, and runs its processes in an OS sandbox that is made from its grants.
//!
//! The sandbox is fixed when a process starts. A right that is granted later holds only for what goes through the host.

mod private_folder;
mod settings;

use std::path::Path;
use std::sync::Arc;

use pinion_agent::async_trait;
use pinion_backend::Local;
use pinion_config::{Config, Context, EXTENSION_DATA_FOLDER};
use pinion_confinement::SandboxOptions;
use pinion_runtime::access::Outcome;
use pinion_runtime::backend::{Backend, Command, Process};
use pinion_runtime::{Notice, Plugin, ScriptPlaces, ScriptSandbox};
use pinion_sandbox::{Launcher, Mode, Policy, PolicyConfig};

use crate::settings::Granted;

/// The sandboxes of one session's scripts.
pub struct ScriptSandboxes {
    context: Context,
    config: Arc<Config>,
    options: SandboxOptions,
    session: Arc<Policy>,
}

impl ScriptSandboxes {
    /// No script gets more than the session's own policy, `session`, allows.
    pub fn new(context: &Context, config: &Arc<Config>, options: SandboxOptions, session: Arc<Policy>) -> Self {
        let options = SandboxOptions { more_folders: Vec::new(), readable: Vec::new(), ..options };
        Self { context: context.clone(), config: config.clone(), options, session }
    }

    fn launcher(&self, script: &Plugin, granted: Granted, mode: Mode) -> Outcome<Launcher> {
        let places = self.prepare(script)?;
        let data = self.context.agent_dir.join(EXTENSION_DATA_FOLDER);
        let adapt = |mut policy: PolicyConfig| {
            // The other scripts' folders stay hidden.
            policy.hidden.retain(|path| *path != data);
            policy.secrets.push(data.clone());
            policy.allow_read.push(places.private.to_string_lossy().into());
            // A repository around the private folder is not its project.
            policy.protected.insert(0, data.clone());
            PolicyConfig {
                mode,
                workspace: if granted.writes_workspace { policy.workspace } else { places.private.clone() },
                own_home: Some(places.private.clone()),
                label: places.private.file_name().unwrap_or_default().to_string_lossy().into(),
                readable: granted.readable,
                ..policy
            }
        };
        let context = self.context_for(script);
        let policy = self.options.policy_with(&context, &self.config, &granted.settings, adapt);
        let home = self.context.variables.home().map(|home| ("HOME".into(), home.into()));
        let launcher =
            Launcher::new(policy.map_err(|it| it.to_string())?, Vec::from_iter(home), context.warning_sink());
        Ok(match mode {
            Mode::Off => launcher.with_env_when_off(vec![("HOME".into(), places.private.clone().into())]),
            _ => launcher,
        })
    }

    /// The sandbox's warnings name a setting, which does not widen a script's sandbox. A grant does.
    fn context_for(&self, script: &Plugin) -> Context {
        let (notices, name) = (self.context.notices.clone(), script.manifest().name.clone());
        let reworded = move |notice| match &notice {
            Notice::Warning(text) if let Some((refusal, _)) = text.split_once(" To allow it") => {
                notices(Notice::Warning(format!(
                    "{name}: {refusal} To allow it, add the permission to `grants.{name}` in settings.json and run \
                     /reload."
                )))
            }
            _ => notices(notice),
        };
        Context { notices: Arc::new(reworded), ..self.context.clone() }
    }

    fn prepare<'a>(&self, script: &'a Plugin) -> Outcome<&'a ScriptPlaces> {
        let places = &script.script().ok_or("Only extensions have a private folder.")?.places;
        let failed = |cause| format!("Cannot create the folder {}: {cause}.", places.private.display());
        private_folder::make(places, &script.held(), &self.session).map_err(failed)?;
        Ok(places)
    }
}

#[async_trait]
impl ScriptSandbox for ScriptSandboxes {
    fn private_files(&self, script: &Plugin) -> Outcome<Arc<dyn Backend>> {
        let launcher = self.launcher(script, Granted::default(), Mode::Strict)?;
        Ok(Arc::new(Local::new(launcher)))
    }

    fn note_lookup(&self, script: &Plugin, path: &Path) {
        let real = script.script().and_then(|it| private_folder::real_config(&it.places, &self.context, path));
        if let Some(real) = real.filter(|real| !self.session.is_secret(real)) {
            let (name, real, own) = (&script.manifest().name, real.display(), path.display());
            self.context
                .warn(format!("The extension {name} cannot see your {real}. If that is its config, copy it to {own}."));
        }
    }

    async fn spawn(&self, script: &Plugin, command: Command) -> Outcome<Process> {
        let start = async |mode| {
            let granted = Granted::of(&script.held(), &self.session, &self.config.settings.sandbox);
            let launcher = self.launcher(script, granted, mode)?;
            let started = Process::in_own_sandbox(launcher, command.clone()).await;
            started.map_err(|cause| format!("Cannot run {}: {cause}", command.program))
        };
        match start(Mode::Strict).await {
            // The user has chosen to work without a sandbox, perhaps because this machine has none.
            Err(_) if self.session.mode() == Mode::Off => start(Mode::Off).await,
            started => started,
        }
    }
}
