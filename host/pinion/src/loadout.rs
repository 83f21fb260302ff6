//! All that a session reads from files and can reload: settings, plugins, models and resources.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_agent::{Completion, Failure, FailureKind, ReplySender, Request};
use pinion_packages::{Installed, Places};
use pinion_runtime::{Environment, Plugin, Runtime, Tap};
use pinion_sandbox::Policy;

use crate::config::Config;
use crate::models::{AUTH_FILE, CATALOG_FILE, MODELS_FILE, Registry};
use crate::plugins::Plugins;
use crate::plugins::gather::{Candidate, gather, with_fate};
use crate::resources::{Reader, Resources};
use crate::{Error, Options, Result};

pub(crate) struct Loadout {
    pub config: Config,
    pub plugins: Plugins,
    pub registry: Registry,
    pub resources: Resources,
    /// A plugin was refused or is disabled, which explains a name that the settings have and no plugin does.
    pub lacks_plugins: bool,
    /// What it was read from, or would have been.
    pub sources: Vec<PathBuf>,
}

impl Loadout {
    /// Sends a request through the plugin that speaks its model's API.
    pub async fn complete(
        &self,
        environment: &Arc<Environment>,
        mut request: Request,
        tap: Option<Arc<dyn Tap>>,
        reply: ReplySender,
    ) -> std::result::Result<Completion, Failure> {
        let (plugin, entry) = self.plugins.adapter(&request.model.api).map_err(Failure::fatal)?;
        let (mut endpoint, model) = self.registry.connect(&request.model, &entry.auth, &environment.http).await?;
        if let Some(name) = self.registry.session_header(&model.provider) {
            endpoint.set_header(name, &request.session_id).map_err(Failure::fatal)?;
        }
        request.model = Arc::new(model);
        plugin.complete(environment, &request, endpoint.tapped(tap), reply).await.map_err(|mut failure| {
            let (provider, window) = (&request.model.provider, request.model.context_window);
            failure.message += &match failure.kind {
                FailureKind::Auth => {
                    format!(" Check the key of the provider {provider}, or run `pinion auth login {provider}`.")
                }
                FailureKind::Overflow => {
                    format!(" If {window} tokens is not the model's window, set its contextWindow in models.json.")
                }
                _ => String::new(),
            };
            failure
        })
    }
}

/// A loadout whose plugins are found, and not yet checked against each other.
pub(crate) struct Draft {
    config: Config,
    installed: Installed,
    pub candidates: Vec<Candidate>,
}

pub(crate) fn installed(options: &Options, places: &Places) -> Installed {
    let mut installed = Installed::load(places);
    if !options.plugins.discover {
        installed.plugins.clear();
        installed.refused.clear();
    }
    installed
}

impl Draft {
    /// `running` are the plugins that the session has now, if it has begun.
    pub fn new(
        options: &Options,
        config: Config,
        runtime: &Arc<Runtime>,
        running: Option<&[Candidate]>,
    ) -> Result<Self> {
        let mut installed = installed(options, &options.places_for(config.agent_dir.clone(), config.workspace.clone()));
        Ok(Self { candidates: gather(options, runtime, &mut installed, running)?, config, installed })
    }

    pub fn finish(
        self,
        options: &Options,
        policy: &Policy,
        builtins: &[Arc<Plugin>],
        running: Option<&[Candidate]>,
    ) -> Result<Loadout> {
        let Self { config, installed, candidates } = self;
        let named: Vec<_> = options.plugins.paths.iter().map(|path| options.resolve(path)).collect();
        let mut plugins = Plugins::new(builtins, &installed.disabled_builtins);
        let mut lacks_plugins = !installed.refused.is_empty() || !installed.disabled_builtins.is_empty();
        for candidate in &candidates {
            let Err(clash) = plugins.add(candidate) else { continue };
            if running.is_none() && named.contains(&candidate.path) {
                return Err(Error::Invalid(clash));
            }
            let kept = running
                .into_iter()
                .flatten()
                .find(|earlier| candidate.is_version_of(earlier) && plugins.add(earlier).is_ok());
            options.warn(with_fate(&clash, kept));
            lacks_plugins = true;
        }
        let registry = Registry::load(options, &config.agent_dir, &plugins.added)?;
        let resources = Resources::load(&Reader { options, policy }, &config, &installed.folders)?;

        let given = options.skills.paths.iter().chain(&options.templates.paths).map(|path| options.resolve(path));
        let models = [MODELS_FILE, AUTH_FILE, CATALOG_FILE].map(|name| config.agent_dir.join(name));
        let sources =
            config.sources().into_iter().chain(installed.watch).chain(named).chain(given).chain(models).collect();
        Ok(Loadout { config, plugins, registry, resources, lacks_plugins, sources })
    }
}
