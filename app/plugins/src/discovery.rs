//! Finds the plugins that are no built-ins, and decides what each is granted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use pinion_config::{Config, Context, Variables, project_folder};
use pinion_error::{Error, Result};
use pinion_packages::{Installed, Places};
use pinion_runtime::{Plugin, Services};

use crate::candidate::{Candidate, PluginOptions};
use crate::scripts::{self, Found, ScriptLoader, Source, names_scripts};
use crate::set::Plugins;

/// The plugins that were found, before their names are checked against each other.
pub struct Discovered<'a> {
    context: &'a Context,
    options: &'a PluginOptions,
    config: &'a Config,
    installed: Installed,
    candidates: Vec<Candidate>,
    /// The set that is being made. It holds only the built-ins until the candidates are added.
    plugins: Plugins,
}

impl<'a> Discovered<'a> {
    /// Finds the plugins. `running` are the session's current ones. With none yet, a named file that is no plugin is
    /// an error.
    pub fn find(
        context: &'a Context,
        options: &'a PluginOptions,
        config: &'a Config,
        running: Option<&[Candidate]>,
    ) -> Result<Self> {
        let mut installed = Installed::load(&package_places(context, config.workspace.clone()));
        if !options.discover {
            installed.plugins.clear();
            installed.scripts.clear();
            installed.refused.clear();
        }
        installed.disabled_builtins.extend(options.disabled_builtins.iter().cloned());
        let plugins = Plugins::new(&options.builtins, &installed.disabled_builtins);
        let mut found = Self { context, options, config, installed, candidates: Vec::new(), plugins };
        let (scripts, components): (Vec<_>, Vec<_>) = options.paths.iter().partition(|path| names_scripts(path));
        found.add_components(&components, running)?;
        found.add_scripts(&scripts, running)?;
        Ok(found)
    }

    fn add_components(&mut self, paths: &[&PathBuf], running: Option<&[Candidate]>) -> Result<()> {
        let earlier =
            |is_it: &dyn Fn(&Candidate) -> bool| running.into_iter().flatten().find(|candidate| is_it(candidate));
        let mut found = Vec::new();
        for plugin in std::mem::take(&mut self.installed.plugins) {
            let earlier = earlier(&|it| it.origin == plugin.origin && it.name() == plugin.manifest.name);
            found.push(Candidate::installed(&self.options.runtime, plugin, earlier));
        }
        let mut named: Vec<Candidate> = Vec::new();
        for &path in paths {
            let earlier = earlier(&|candidate| Path::new(&candidate.origin) == path);
            match Candidate::named(self.options, path, earlier) {
                _ if named.iter().any(|candidate| candidate.path == *path) => {}
                Ok(candidate) => named.push(candidate),
                Err(error) if running.is_none() => return Err(error),
                Err(error) => {
                    self.skip(&error.to_string(), true, earlier);
                    named.extend(earlier.cloned());
                }
            }
        }
        named.iter().for_each(|candidate| candidate.disclose_steering(self.context));
        for refused in std::mem::take(&mut self.installed.refused) {
            self.plugins.is_incomplete = true;
            let is_it = |candidate: &Candidate| Some(candidate.name()) == refused.plugin.as_deref();
            let kept = earlier(&is_it);
            self.skip(&refused.message, refused.may_guard && !named.iter().any(is_it), kept);
            found.extend(kept.cloned());
        }
        // Naming a file is how its author tries a new version of what they have installed.
        found.retain(|candidate| named.iter().all(|named| named.name() != candidate.name()));
        self.candidates = [found, named].concat();
        Ok(())
    }

    fn add_scripts(&mut self, paths: &[&PathBuf], running: Option<&[Candidate]>) -> Result<()> {
        let Self { context, options, config, .. } = *self;
        let added = self.candidates.iter().map(|candidate| &candidate.plugin);
        let components = self.plugins.all().chain(added.clone()).cloned().collect();
        let taken_names = options.builtins.iter().chain(added).map(|plugin| plugin.manifest().name.clone()).collect();
        let mut loader = ScriptLoader { context, grants: &options.grants, config, components, taken_names };
        // Whoever turns off the plugin that runs extensions means to do without them.
        let wants_scripts = self.plugins.all().any(|plugin| !plugin.manifest().runs.is_empty());
        for problem in options.discover.then(|| scripts::unreadable(config)).into_iter().flatten() {
            self.skip(&problem, wants_scripts, None);
        }
        let mut named_scripts = Vec::new();
        for path in paths {
            match scripts::named(path) {
                Ok(scripts) => named_scripts.extend(scripts),
                Err(error) if running.is_none() => return Err(error),
                Err(error) => {
                    let kept = scripts_at(path, running.unwrap_or_default());
                    self.skip(&error.to_string(), true, kept.first());
                    loader.taken_names.extend(kept.iter().map(|script| script.name().to_owned()));
                    self.candidates.extend(kept);
                }
            }
        }
        let of_packages = self.installed.scripts.drain(..).map(|script| Found { script, source: Source::User });
        let discovered = if options.discover { scripts::discover(config) } else { Vec::new() };
        // A script that is found twice counts where it is found last.
        let all = of_packages.chain(discovered).chain(named_scripts).map(|found| (found.script.path.clone(), found));
        for script in IndexMap::<_, _>::from_iter(all).into_values() {
            let earlier = running.into_iter().flatten().find(|candidate| candidate.origin == script.script.origin);
            let source = script.source;
            if source == Source::Project && running.is_some() && earlier.is_none() {
                let path = script.script.path.display();
                context.warn(format!("{path} is new and was not loaded. Review it, then run /plugins load {path}"));
                continue;
            }
            match loader.make(script, earlier) {
                Ok(candidate) => {
                    if source == Source::Named {
                        candidate.disclose_steering(context);
                    }
                    self.candidates.push(candidate);
                }
                Err(error) if running.is_none() && source == Source::Named => return Err(error),
                Err(error) => self.skip(&error.to_string(), wants_scripts, None),
            }
        }
        Ok(())
    }

    /// Warns that a plugin is not loaded. `kept` is the version that goes on running, if any does.
    fn skip(&mut self, problem: &str, may_guard: bool, kept: Option<&Candidate>) {
        let outcome = if kept.is_some() { " The previous version is still running." } else { "" };
        self.context.warn(format!("{problem}{outcome}"));
        if may_guard && kept.is_none() {
            self.plugins.missing_guards.push(problem.into());
        }
    }

    /// Compiles the plugins that are not `running`, and starts such scripts. One that fails keeps its running version.
    pub async fn prepare_new(&mut self, running: &[Candidate], services: &Services) {
        for candidate in std::mem::take(&mut self.candidates) {
            if !candidate.is_among(running)
                && let Err(reason) = prepare(&candidate.plugin, services).await
            {
                let kept = running.iter().find(|earlier| candidate.is_version_of(earlier));
                let problem = format!("{} cannot be used as a plugin: {reason}.", candidate.path.display());
                self.skip(&problem, candidate.may_guard(), kept);
                self.candidates.extend(kept.cloned());
            } else {
                self.candidates.push(candidate);
            }
        }
    }

    /// Leaves out each plugin that claims a name of an earlier one, or keeps its `running` version.
    pub fn into_plugins(mut self, running: Option<&[Candidate]>) -> Result<Plugins> {
        for candidate in std::mem::take(&mut self.candidates) {
            let Err(clash) = self.plugins.add(&candidate) else { continue };
            if running.is_none() && self.options.paths.contains(&candidate.path) {
                return Err(Error::Invalid(clash));
            }
            let mut earlier = running.into_iter().flatten();
            let kept = earlier.find(|earlier| candidate.is_version_of(earlier) && self.plugins.add(earlier).is_ok());
            self.skip(&clash, candidate.may_guard(), kept);
            self.plugins.is_incomplete = true;
        }
        let mut plugins = self.plugins;
        let modules: Vec<_> = plugins.scripts().flat_map(|plugin| plugin.script()).flat_map(|it| it.files()).collect();
        let listed = self.config.layers.iter().flat_map(scripts::listed);
        plugins.sources =
            self.installed.watch.into_iter().chain(self.options.paths.clone()).chain(listed).chain(modules).collect();
        plugins.package_folders = self.installed.folders;
        Ok(plugins)
    }
}

async fn prepare(plugin: &Arc<Plugin>, services: &Services) -> Result<(), String> {
    plugin.prepare().await?;
    let starts = plugin.script().is_none() || services.start_replacement(plugin).await;
    starts.then_some(()).ok_or_else(|| "it failed to start".into())
}

/// The running scripts that came from `path`, which may be gone.
fn scripts_at(path: &Path, running: &[Candidate]) -> Vec<Candidate> {
    let real = path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
    let mut seen = std::collections::HashSet::new();
    let scripts = running.iter().filter(|candidate| candidate.plugin.script().is_some());
    let there = scripts.filter(|script| real.as_ref().is_some_and(|real| script.path.starts_with(real)));
    there.filter(|script| seen.insert(&script.path)).cloned().collect()
}

/// The plugins at a path that the user names in a running session, which has `plugins`.
pub fn candidates_at(
    context: &Context,
    options: &PluginOptions,
    config: &Config,
    plugins: &Plugins,
    path: &Path,
) -> Result<Vec<Candidate>> {
    if !names_scripts(path) {
        return Ok(vec![Candidate::named(options, path, None)?]);
    }
    let components = plugins.all().filter(|plugin| plugin.script().is_none()).cloned().collect();
    let mut loader = ScriptLoader { context, grants: &options.grants, config, components, taken_names: Vec::new() };
    scripts::named(path)?.into_iter().map(|found| loader.make(found, None)).collect()
}

/// The places where packages are installed, for the user and for `workspace`, which is a real path.
pub fn package_places(context: &Context, workspace: PathBuf) -> Places {
    let Context { variables, agent_dir, trust_project, .. } = context;
    let registry = ["npm_config_registry", "NPM_CONFIG_REGISTRY"].iter().find_map(|name| variables.text(name));
    let has_packages = *trust_project != Some(false) && pinion_config::Mirror::of(agent_dir, &workspace).is_none();
    Places {
        agent_dir: agent_dir.clone(),
        cache_dir: variables.cache_dir(),
        project_folder: project_folder(&workspace, agent_dir).filter(|_| has_packages),
        workspace: std::path::absolute(pinion_config::users_folder(&workspace)).unwrap_or(workspace),
        npm_registry: registry.map(Into::into),
        npm_config: variables.home().map(|home| home.join(".npmrc")),
        registry_logins: registry_logins(variables),
    }
}

fn registry_logins(variables: &Variables) -> Vec<PathBuf> {
    let folder = |variable, usual| variables.path(variable).or_else(|| Some(variables.home()?.join(usual)));
    let docker = folder("DOCKER_CONFIG", ".docker").map(|folder| folder.join("config.json"));
    let podman = [variables.path("XDG_RUNTIME_DIR"), folder("XDG_CONFIG_HOME", ".config")];
    let podman = podman.into_iter().flatten().map(|folder| folder.join("containers/auth.json"));
    variables.path("REGISTRY_AUTH_FILE").into_iter().chain(docker).chain(podman).collect()
}
