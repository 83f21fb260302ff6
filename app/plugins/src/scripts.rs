//! Finds the source files that are to run as plugins: pi's extensions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_config::{Config, Context, EXTENSION_DATA_FOLDER, Layer};
use pinion_error::{Error, Result};
use pinion_inspection::content_hash;
use pinion_packages::{InstalledScript, entries_in, is_script, script_name, unreadable_in};
use pinion_runtime::{Capabilities, Capability, Plugin, Right, ScriptPlaces};

use crate::candidate::{Candidate, granted_by_flag};

const FOLDER: &str = "extensions";
/// Every extension can read these folders of the agent directory, which hold only instructions and colours.
const RESOURCE_FOLDERS: [&str; 4] = ["agents", "prompts", "skills", "themes"];
/// Extensions look in these for a shell, or for a program that they need.
const PROGRAM_FOLDERS: [&str; 4] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    User,
    Project,
    Named,
}

pub(crate) struct Found {
    pub script: InstalledScript,
    pub source: Source,
}

/// Whether `-e` means source files by this path, and no component.
pub fn names_scripts(path: &Path) -> bool {
    path.is_dir() || is_script(&path.to_string_lossy())
}

/// The paths that a layer lists, after its own folder.
pub(crate) fn listed(layer: &Layer) -> Vec<PathBuf> {
    // Extensions run on this machine, so another machine supplies none.
    if layer.mirror.is_some() {
        return Vec::new();
    }
    [layer.resolve(FOLDER)].into_iter().chain(layer.listed(&layer.settings.extensions)).collect()
}

fn excluded(layer: &Layer) -> Vec<globset::GlobMatcher> {
    let entries = layer.settings.extensions.iter().filter_map(|entry| entry.strip_prefix(['!', '-']));
    let patterns = entries.filter_map(|entry| globset::Glob::new(&layer.resolve(entry).to_string_lossy()).ok());
    patterns.map(|pattern| pattern.compile_matcher()).collect()
}

/// A sentence for each place where [`discover`] may have missed an extension.
pub(crate) fn unreadable(config: &Config) -> Vec<String> {
    let mut places = Vec::new();
    for layer in &config.layers {
        // The layer's own folder need not exist, and pi's lists also hold patterns and the names of its built-ins.
        let is_optional = |path: &Path| path == layer.resolve(FOLDER) || path.to_string_lossy().contains(['*', ':']);
        let wanted = listed(layer).into_iter().filter(|path| !is_optional(path) || path.symlink_metadata().is_ok());
        let patterns = excluded(layer);
        let unreadable = wanted.flat_map(|path| unreadable_in(&path));
        places.extend(unreadable.filter(|(place, _)| !patterns.iter().any(|it| it.is_match(place))));
    }
    places.into_iter().map(|(place, reason)| format!("{} cannot be loaded: {reason}.", place.display())).collect()
}

pub(crate) fn discover(config: &Config) -> Vec<Found> {
    let of_layer = |(layer, source): (&Layer, Source)| {
        let patterns = excluded(layer);
        let all = listed(layer).into_iter().flat_map(|path| entries_in(&path));
        let kept = all.filter(|(path, root)| !patterns.iter().any(|it| it.is_match(path) || it.is_match(root)));
        kept.filter_map(|(path, root)| found(&path, &root, source)).collect::<Vec<_>>()
    };
    config.layers.iter().zip([Source::User, Source::Project]).flat_map(of_layer).collect()
}

pub(crate) fn named(path: &Path) -> Result<Vec<Found>> {
    let all: Vec<_> = entries_in(path).iter().filter_map(|(path, root)| found(path, root, Source::Named)).collect();
    let reason = if path.is_dir() { "it has no index.ts, and no other extension" } else { "there is no such file" };
    if all.is_empty() { Err(unloadable(path, reason)) } else { Ok(all) }
}

fn unloadable(path: &Path, reason: &str) -> Error {
    Error::Invalid(format!("{} cannot be loaded: {reason}.", path.display()))
}

fn found(path: &Path, root: &Path, source: Source) -> Option<Found> {
    let (real, root) = (path.canonicalize().ok()?, root.canonicalize().ok()?);
    // A project's link must not make another folder its own.
    let root = match real.parent().filter(|_| source != Source::Project) {
        _ if real.starts_with(&root) => root,
        Some(folder) => folder.into(),
        None => return None,
    };
    let (name, origin) = (script_name(path), real.display().to_string());
    let (owner, rights) = ((name.clone(), origin.clone()), Default::default());
    Some(Found { script: InstalledScript { name, path: real, root, origin, owner, rights }, source })
}

/// The real path of the folder for a package's own files. Two packages of one name must not share that.
fn private_folder(agent_dir: &Path, (name, origin): &(String, String)) -> PathBuf {
    let hash = content_hash(origin.as_bytes());
    let agent_dir = pinion_sandbox::extension::real_path(agent_dir).unwrap_or_else(|_| agent_dir.into());
    agent_dir.join(EXTENSION_DATA_FOLDER).join(format!("{name}-{}", &hash[hash.len() - 16..]))
}

/// Turns what was found into plugins.
pub(crate) struct ScriptLoader<'a> {
    pub context: &'a Context,
    pub grants: &'a [String],
    pub config: &'a Config,
    /// The components that are on, in load order.
    pub components: Vec<Arc<Plugin>>,
    pub taken_names: Vec<String>,
}

impl ScriptLoader<'_> {
    /// Makes a plugin of a script. `earlier` is the version that is running.
    pub fn make(&mut self, Found { script, source }: Found, earlier: Option<&Candidate>) -> Result<Candidate> {
        let InstalledScript { name, path, root, origin, owner, rights } = script;
        let runs_it = |plugin: &&Arc<Plugin>| {
            plugin.manifest().runs.iter().any(|ending| path.to_string_lossy().to_lowercase().ends_with(ending))
        };
        let runner = self.components.iter().rfind(runs_it);
        let runner =
            runner.ok_or_else(|| unloadable(&path, "no enabled plugin can run it. Run `pinion enable extensions`"))?;
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let mut names = [name.clone()].into_iter().chain(numbered);
        let name = names.find(|name| !self.taken_names.contains(name)).expect("numbers do not run out");
        self.taken_names.push(name.clone());

        let flag_grants = match earlier.map(|earlier| &earlier.flag_grants) {
            Some(flag_grants) => flag_grants.clone(),
            None if source == Source::Named => granted_by_flag(&Capabilities::for_any_script(), self.grants)?,
            None => Capabilities::default(),
        };
        // A whole home, or the folder with the keys, is nobody's own folder.
        let is_too_wide = |place: &PathBuf| place.canonicalize().is_ok_and(|real| real.starts_with(&root));
        let guarded = [self.context.variables.home(), Some(self.context.agent_dir.clone())];
        let root = if guarded.iter().flatten().any(is_too_wide) { path.clone() } else { root };
        let granted = self.granted(&name, &path, &root, source)?;
        let (agent_dir, cache_dir) = (self.context.agent_dir.clone(), self.context.variables.cache_dir());
        let private = private_folder(&agent_dir, &owner);
        let resources = RESOURCE_FOLDERS.iter().map(|name| agent_dir.join(name));
        let resources = resources.chain(PROGRAM_FOLDERS.map(PathBuf::from)).filter(|folder| folder.is_dir());
        let own = resources.map(|folder| (Right::Read, folder)).chain([(Right::Write, private.clone())]);
        let own = own.map(|(right, folder)| Capability::new(right, folder.to_string_lossy()));
        let granted = granted.into_iter().chain(flag_grants.0.clone()).chain(rights.granted.0).chain(own);
        let granted: Capabilities = granted.collect();

        let places =
            ScriptPlaces { path: path.clone(), root, private, withheld: rights.withheld, agent_dir, cache_dir };
        let is_same = |Candidate { plugin, .. }: &&Candidate| {
            plugin.script().is_some_and(|script| script.places == places && !script.is_stale())
                && (&plugin.manifest().name, plugin.granted()) == (&name, &granted)
                && plugin.shares_code_with(runner)
        };
        if let Some(same) = earlier.filter(is_same) {
            return Ok(same.clone());
        }
        let translators = self.components.iter().filter(|it| !it.manifest().translates.is_empty()).cloned().collect();
        let plugin = runner.running(&name, &origin, places, translators, granted);
        let plugin = plugin.map_err(|reason| unloadable(&path, &reason))?;
        Ok(Candidate { path, origin, hash: String::new(), flag_grants, plugin })
    }

    fn granted(&self, name: &str, path: &Path, root: &Path, source: Source) -> Result<Vec<Capability>> {
        // A project can give its file any name.
        let path = path.to_string_lossy();
        let keys = [&*path].into_iter().chain((source != Source::Project).then_some(name));
        let listed = keys.filter_map(|key| self.config.layers[0].settings.grants.get(key));
        let words: Vec<_> = listed.flatten().cloned().chain([format!("read:{}", root.display())]).collect();
        let possible = Capabilities::for_any_script();
        let set = possible.named(&words).map_err(|cause| Error::Invalid(format!("In the setting grants, {cause}.")))?;
        let usual = Capabilities::for_a_named_file().0.into_iter().filter(|it| possible.covers(it));
        Ok(usual.chain(set.0).collect())
    }
}
