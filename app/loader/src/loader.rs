//! Reads all that a session takes from files.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use pinion_config::{AUTH_FILE, Config, Context, ENDPOINT_AUTH_FILE, MODELS_FILE, endpoints_file};
use pinion_error::Result;
use pinion_models::{CATALOG_FILE, Client, NativeProvider, Registry};
use pinion_plugins::{Candidate, Discovered, PluginOptions, Plugins};
use pinion_resources::{Reader, ResourceOptions, Resources, Skill};
use pinion_runtime::{Additions, Group, Notice, Services};
use pinion_sandbox::Policy;

/// The settings, plugins, models and resources of a session, as they were read at one time.
pub struct Loaded {
    /// The settings.
    pub config: Arc<Config>,
    /// The plugins.
    pub plugins: Plugins,
    /// The providers and their models.
    pub registry: Arc<Registry>,
    /// The instructions, skills, templates and named agents.
    pub resources: Resources,
    /// The scripts' groups whose providers and resources are included.
    pub offered: Vec<Arc<Group>>,
    /// The files and folders that all this was read from, or would have been.
    pub(crate) sources: Vec<PathBuf>,
}

impl Loaded {
    /// A client that sends requests to these models through these plugins.
    pub fn client(&self) -> Client<'_> {
        Client { registry: &self.registry, plugins: self.plugins.all().collect() }
    }
}

/// Loads the files of one session, at its start and at each reload.
pub struct Loader {
    /// The session's context. It drops a warning that this load or the one before has given already.
    pub context: Context,
    /// A provider's name, and the key that replaces its configured one at each reload.
    pub api_key: Option<(String, String)>,
    pub(crate) plugins: PluginOptions,
    resources: ResourceOptions,
    native: Vec<NativeProvider>,
    /// The files that were named for this run. One that was named after the start comes with the first versions of
    /// its plugins, which hold their grants.
    pub(crate) named: Mutex<IndexMap<PathBuf, Vec<Candidate>>>,
    /// The warnings of the load before, and of this one.
    warnings: Arc<Mutex<[HashSet<String>; 2]>>,
}

impl Loader {
    /// A loader that has given no warning yet.
    pub fn new(
        mut context: Context,
        plugins: PluginOptions,
        resources: ResourceOptions,
        native: Vec<NativeProvider>,
    ) -> Self {
        let warnings = Arc::<Mutex<[HashSet<String>; 2]>>::default();
        let (given, notices) = (warnings.clone(), context.notices);
        context.notices = Arc::new(move |notice: Notice| {
            let is_new = |text: &String| {
                let [before, now] = &mut *given.lock().unwrap();
                now.insert(text.clone()) && !before.contains(text)
            };
            if !matches!(&notice, Notice::Warning(text) if !is_new(text)) {
                notices(notice);
            }
        });
        let named = Mutex::new(plugins.paths.iter().map(|path| (path.clone(), Vec::new())).collect());
        Self { context, api_key: None, plugins, resources, native, named, warnings }
    }

    /// Takes over the files that were named in an earlier session. Returns the plugins to pass to `load` as `running`.
    pub fn follow(&mut self, earlier: &Self, running: &[Candidate]) -> Vec<Candidate> {
        self.named = earlier.named.lock().unwrap().clone().into();
        self.with_named(running).1
    }

    /// The options with the files that are named now, and `running` with the versions that are to begin.
    fn with_named(&self, running: &[Candidate]) -> (PluginOptions, Vec<Candidate>) {
        let named = self.named.lock().unwrap();
        let options = PluginOptions { paths: named.keys().cloned().collect(), ..self.plugins.clone() };
        (options, running.iter().chain(named.values().flatten()).cloned().collect())
    }

    /// Reads the files, and compiles nothing. `running` are plugins to keep if they are unchanged, and `offered` are
    /// the groups of the scripts that have run.
    pub fn load(
        &self,
        config: Arc<Config>,
        policy: &Policy,
        running: Option<&[Candidate]>,
        offered: Vec<Arc<Group>>,
    ) -> Result<Loaded> {
        let (options, _) = self.with_named(&[]);
        let plugins = Discovered::find(&self.context, &options, &config, running)?.into_plugins(running)?;
        self.load_rest(config, plugins, policy, offered, None)
    }

    /// Reads the files again, and compiles the plugins that have changed.
    pub(crate) async fn reload(&self, before: &Loaded, policy: &Policy, services: &Services) -> Result<Loaded> {
        {
            let [before, now] = &mut *self.warnings.lock().unwrap();
            *before = std::mem::take(now);
        }
        let (context, running) = (&self.context, &before.plugins.added[..]);
        let (options, versions) = self.with_named(running);
        let config = Config::load(context, &before.config.workspace, Some(&before.config))?;
        let mut found = Discovered::find(context, &options, &config, Some(&versions))?;
        found.prepare_new(running, services).await;
        let offered = if services.is_active() { services.groups() } else { before.offered.clone() };
        let plugins = found.into_plugins(Some(running))?;
        let loaded = self.load_rest(config.into(), plugins, policy, offered, Some(&before.registry))?;
        self.api_key.iter().for_each(|(provider, key)| loaded.registry.override_key(provider, key));
        if loaded.config.settings.sandbox != before.config.settings.sandbox {
            context.warn("A change to the sandbox settings takes effect at the next start.".into());
        }
        Ok(loaded)
    }

    /// Loads the models and the resources, to which plugins can add.
    fn load_rest(
        &self,
        config: Arc<Config>,
        plugins: Plugins,
        policy: &Policy,
        offered: Vec<Arc<Group>>,
        earlier: Option<&Registry>,
    ) -> Result<Loaded> {
        let (context, offered) = (&self.context, groups_to_load(offered, &plugins));
        let added = plugins.added.iter().map(|added| (&*added.path, &*added.plugin));
        let mut registry = Registry::load(context, added, &offered, &self.native)?;
        earlier.into_iter().for_each(|earlier| registry.keep_credentials(earlier));

        let mut options = self.resources.clone();
        for Additions { skills, prompts, .. } in offered.iter().map(|group| &group.additions) {
            options.skills.paths.extend(skills.iter().filter(|path| path.exists()).cloned());
            options.templates.paths.extend(prompts.iter().filter(|path| path.exists()).cloned());
        }
        let reader = Reader { context, policy, in_memory: &options.in_memory };
        let find_model = |name: &str| registry.known_match(name).map(|model| model.reference());
        let resources = Resources::load(&reader, &options, &config, &plugins.package_folders, &find_model)?;
        policy.show(resources.skills.iter().map(Skill::files));

        let mut sources = [config.sources(&context.agent_dir), plugins.sources.clone()].concat();
        let given = [&options.skills, &options.templates, &options.agents].into_iter().flat_map(|kind| &kind.paths);
        sources.extend(given.map(|path| context.resolve(path)));
        sources.extend([MODELS_FILE, AUTH_FILE, CATALOG_FILE].map(|name| context.agent_dir.join(name)));
        for list in plugins.all().filter_map(|plugin| plugin.manifest().endpoints.as_deref()) {
            sources.extend(config.layers.iter().map(|layer| layer.folder.join(endpoints_file(list))));
            sources.push(context.agent_dir.join(ENDPOINT_AUTH_FILE));
        }
        Ok(Loaded { config, plugins, registry: registry.into(), resources, offered, sources })
    }
}

/// Keeps the groups that add providers or resources, and whose scripts are among `plugins`.
pub(crate) fn groups_to_load(mut groups: Vec<Arc<Group>>, plugins: &Plugins) -> Vec<Arc<Group>> {
    groups.retain(|group| group.additions.need_reload() && plugins.has_script(&group.plugin));
    groups
}
