//! All that a session reads from files and can reload: settings, plugins, models and resources.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_agent::{Completion, Failure, FailureKind, ReplySender, Request};
use pinion_packages::{Installed, Places};
use pinion_runtime::{Additions, Environment, Group, Plugin, Tap};
use pinion_sandbox::Policy;
use pinion_types::Model;

use crate::config::Config;
use crate::models::{AUTH_FILE, CATALOG_FILE, MODELS_FILE, NATIVE_API, Registry, VIRTUAL_API};
use crate::plugins::gather::{Candidate, gather};
use crate::plugins::left_out::LeftOut;
use crate::plugins::{Plugins, scripts};
use crate::resources::{Reader, Resources, Skill};
use crate::{Engine, Error, NativeProvider, Options, Result};

pub(crate) struct Loadout {
    pub config: Config,
    pub plugins: Plugins,
    pub registry: Registry,
    pub resources: Resources,
    /// The scripts' groups whose providers and resources it has.
    pub offered: Vec<Arc<Group>>,
    native_providers: Vec<NativeProvider>,
    /// A plugin was refused or is disabled, which explains a name that the settings have and no plugin does.
    pub lacks_plugins: bool,
    pub left_out: LeftOut,
    /// What it was read from, or would have been.
    pub sources: Vec<PathBuf>,
}

impl Loadout {
    /// Says so if nothing speaks the model's API.
    pub fn check_adapter(&self, model: &Model) -> Result<()> {
        if model.api == VIRTUAL_API || self.native_provider(model).is_some() {
            return Ok(());
        }
        self.plugins.adapter(&model.api).map(drop).map_err(Error::Invalid)
    }

    fn native_provider(&self, model: &Model) -> Option<&NativeProvider> {
        self.native_providers.iter().find(|native| model.api == NATIVE_API && native.name == model.provider)
    }

    /// Sends a request through whatever speaks its model's API.
    pub async fn complete(
        &self,
        environment: &Arc<Environment>,
        mut request: Request,
        tap: Option<Arc<dyn Tap>>,
        reply: ReplySender,
    ) -> std::result::Result<Completion, Failure> {
        if let Some(native) = self.native_provider(&request.model) {
            return native.provider.complete(request, reply).await;
        }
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
                // An adapter that knows the cause has named a remedy of its own.
                FailureKind::Overflow if !failure.message.contains(MODELS_FILE) => {
                    format!(" If {window} tokens is not the model's window, set its contextWindow in models.json.")
                }
                _ => String::new(),
            };
            failure
        })
    }
}

pub(crate) fn needing_loading(mut groups: Vec<Arc<Group>>, plugins: &Plugins) -> Vec<Arc<Group>> {
    groups.retain(|group| group.additions.need_loading() && plugins.scripts().any(|it| Arc::ptr_eq(it, &group.plugin)));
    groups
}

/// A loadout whose plugins are found, and not yet checked against each other.
pub(crate) struct Draft {
    config: Config,
    installed: Installed,
    pub candidates: Vec<Candidate>,
    pub left_out: LeftOut,
    pub offered: Vec<Arc<Group>>,
}

pub(crate) fn installed(options: &Options, places: &Places) -> Installed {
    let mut installed = Installed::load(places);
    if !options.plugins.discover {
        installed.plugins.clear();
        installed.scripts.clear();
        installed.refused.clear();
    }
    installed.disabled_builtins.extend(options.disabled_builtins.iter().cloned());
    installed
}

impl Draft {
    /// `running` are the plugins that the session has now, if it has begun.
    pub fn new(options: &Options, config: Config, engine: &Engine, running: Option<&[Candidate]>) -> Result<Self> {
        let mut installed = installed(options, &options.places_for(config.agent_dir.clone(), config.workspace.clone()));
        let mut left_out = LeftOut::default();
        let candidates = gather(options, &config, engine, &mut installed, running, &mut left_out)?;
        Ok(Self { candidates, left_out, config, installed, offered: Vec::new() })
    }

    pub fn finish(
        self,
        options: &Options,
        policy: &Policy,
        builtins: &[Arc<Plugin>],
        running: Option<&[Candidate]>,
    ) -> Result<Loadout> {
        let Self { config, installed, candidates, mut left_out, offered } = self;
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
            left_out.note(options, &clash, candidate.may_guard(), kept);
            lacks_plugins = true;
        }
        let offered = needing_loading(offered, &plugins);
        let registry = Registry::load(options, &config.agent_dir, &plugins.added, &offered)?;
        let options = &mut options.clone();
        for Additions { skills, prompts, .. } in offered.iter().map(|group| &group.additions) {
            options.skills.paths.extend(skills.iter().filter(|path| path.exists()).cloned());
            options.templates.paths.extend(prompts.iter().filter(|path| path.exists()).cloned());
        }
        let resources = Resources::load(&Reader { options, policy }, &config, &installed.folders)?;
        policy.show(resources.skills.iter().map(Skill::files));

        let given = [&options.skills, &options.templates, &options.agents]
            .into_iter()
            .flat_map(|kind| &kind.paths)
            .map(|path| options.resolve(path));
        let models = [MODELS_FILE, AUTH_FILE, CATALOG_FILE].map(|name| config.agent_dir.join(name));
        let lists = plugins.all().filter_map(|plugin| plugin.manifest().endpoints.as_deref());
        let endpoints: Vec<_> = lists.flat_map(|list| crate::endpoints::sources(&config, list)).collect();
        let modules = plugins.scripts().flat_map(|plugin| plugin.script()).flat_map(|script| script.files());
        let scripts = config.layers.iter().flat_map(scripts::listed).chain(modules);
        let sources = config.sources().into_iter().chain(installed.watch).chain(named).chain(given);
        let sources = sources.chain(models).chain(endpoints).chain(scripts).collect();
        let native_providers = options.native_providers.clone();
        Ok(Loadout {
            config,
            plugins,
            registry,
            resources,
            offered,
            native_providers,
            lacks_plugins,
            left_out,
            sources,
        })
    }
}
