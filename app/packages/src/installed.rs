//! What a session loads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_inspection::{Inspection, content_hash, read_plugin};
use pinion_runtime::{Capabilities, Fetch, Manifest};

use crate::index::{Entry, Index, Stamp};
use crate::lock::{LockedPlugin, Package, ScriptRights, plugin_file};
use crate::records::Records;
use crate::{Places, Scope, State, inert_line, script_name};

/// The packages in effect in one workspace.
#[derive(Clone, Debug, Default)]
pub struct Installed {
    /// The plugins in load order: the user's in the order of installing, then the project's.
    pub plugins: Vec<InstalledPlugin>,
    /// The extensions, in the same order.
    pub scripts: Vec<InstalledScript>,
    /// The packages that hold `skills/`, `prompts/`, `agents/` or `themes/`. The project's come first.
    pub folders: Vec<PathBuf>,
    /// The built-in plugins that the user turned off.
    pub disabled_builtins: Vec<String>,
    /// What should have been loaded and was not.
    pub refused: Vec<Refused>,
    /// The lock files and linked files. They need not exist, and a change may replace them.
    pub watch: Vec<PathBuf>,
}

/// A plugin that the user agreed to.
#[derive(Clone, Debug)]
pub struct InstalledPlugin {
    /// Its file.
    pub path: PathBuf,
    /// The name of its storage, which is the same after an update and different for another source.
    pub origin: String,
    /// The hash of the file as it is now.
    pub hash: String,
    /// What it says about itself.
    pub manifest: Manifest,
    /// What the user allows it.
    pub granted: Capabilities,
    /// Whether it follows a file under development.
    pub is_linked: bool,
    /// The bytes of a linked file, which may be half rewritten by the time of its first use.
    held: Option<Arc<Vec<u8>>>,
}

/// An extension.
#[derive(Clone, Debug)]
pub struct InstalledScript {
    /// What it is to be called as a plugin.
    pub name: String,
    /// Its first module.
    pub path: PathBuf,
    /// Its own folder.
    pub root: PathBuf,
    /// The name of its storage and of the user's answers, as for a plugin.
    pub origin: String,
    /// The name and the origin of its package, or else its own. They name its private folder.
    pub owner: (String, String),
    /// What the user decided when they installed it.
    pub rights: ScriptRights,
}

/// Something that is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Refused {
    /// The plugin's name, if it is about one, so that a running session can keep the old version.
    pub plugin: Option<String>,
    /// One sentence, with the remedy.
    pub message: String,
    /// Whether the user may rely on it to restrain the agent.
    pub may_guard: bool,
}

impl Installed {
    /// Reads what is installed. Whatever is broken is refused, and the rest is loaded.
    pub fn load(places: &Places) -> Self {
        let records = Records::read(places);
        let guards_in = |state| {
            let mut packages = records.packages(Scope::Project).iter();
            packages.any(|package| records.state(Scope::Project, package) == state && package.may_guard())
        };
        // Nothing tells what the user's damaged file listed. A project's damaged file lists nothing.
        let problems = [
            (records.user_problem.as_ref().map(ToString::to_string), true),
            (records.project_problem.as_ref().map(ToString::to_string), guards_in(State::Unlisted)),
            (missing_consent(&records), guards_in(State::NeedsConsent)),
        ];
        let refusal =
            |(message, may_guard): (Option<_>, _)| Some(Refused { plugin: None, message: message?, may_guard });
        let mut installed = Self {
            disabled_builtins: records.lock.disabled_builtins.clone(),
            refused: problems.into_iter().filter_map(refusal).collect(),
            watch: [places.user_lock()].into_iter().chain(records.project_file.clone()).collect(),
            ..Self::default()
        };
        let (mut index, mut user_folders) = (None, Vec::new());
        for (scope, package) in records.all().filter(|(scope, it)| records.state(*scope, it) == State::Enabled) {
            if package.linked {
                installed.watch.push(package.source.clone().into());
            } else if !package.resources.is_empty() {
                let folders = if scope == Scope::Project { &mut installed.folders } else { &mut user_folders };
                folders.push(package.folder(places));
            }
            for script in &package.extensions {
                let folder = package.folder(places);
                let root = folder.canonicalize().unwrap_or(folder);
                let name = Path::new(&package.name);
                let name = script_name(&if package.extensions.len() == 1 { name.into() } else { name.join(script) });
                let origin = format!("{} {script}", package.origin);
                let (owner, rights) = ((package.name.clone(), package.origin.clone()), package.script_rights.clone());
                installed.scripts.push(InstalledScript { name, path: root.join(script), root, origin, owner, rights });
            }
            for plugin in &package.plugins {
                let index = index.get_or_insert_with(|| Index::read(places));
                match InstalledPlugin::open(places, scope, package, plugin, index) {
                    Ok(plugin) => installed.plugins.push(plugin),
                    Err(refused) => installed.refused.push(refused),
                }
            }
        }
        installed.folders.append(&mut user_folders);
        if let Some(index) = index {
            index.save();
        }
        installed
    }
}

fn missing_consent(records: &Records) -> Option<String> {
    const MAX_NAMED: usize = 5;
    let mut names: Vec<_> = records.awaiting_consent().map(|pin| pin.name.as_str()).take(MAX_NAMED + 1).collect();
    if let Some(last) = names.get_mut(MAX_NAMED) {
        *last = "and more";
    }
    let file = records.project_file.as_ref().filter(|_| !names.is_empty() && records.user_problem.is_none())?;
    let (file, names) = (file.display(), names.join(", "));
    Some(inert_line(&format!(
        "{file} lists packages that are skipped until you approve their current versions ({names}); run `pinion \
         install -l` to review them."
    )))
}

impl InstalledPlugin {
    /// Reads the file at its first use, and checks its hash again.
    pub fn fetch(&self) -> Fetch {
        let (path, hash, held) = (self.path.clone(), self.hash.clone(), self.held.clone());
        Box::new(move || match &held {
            Some(bytes) => Ok(bytes.to_vec().into()),
            None => read_pinned(&path, &hash).map(Into::into).map_err(|reason| {
                format!("its file {} cannot be used: {reason}; run `pinion update` to restore it", path.display())
            }),
        })
    }

    pub(crate) fn open(
        places: &Places,
        scope: Scope,
        package: &Package,
        plugin: &LockedPlugin,
        index: &mut Index,
    ) -> Result<Self, Refused> {
        let stored = || package.folder(places).join(plugin_file(&plugin.name));
        let path = if package.linked { package.source.clone().into() } else { stored() };
        let opened = if package.linked {
            open_linked(&path, &plugin.name)
                .map(|(manifest, bytes)| (manifest, content_hash(&bytes), Some(bytes.into())))
        } else {
            let hash = plugin.hash.clone().unwrap_or_default();
            open_pinned(&path, &hash, index).map(|manifest| (manifest, hash, None))
        };
        let (manifest, hash, held) = opened.map_err(|reason| {
            let (flag, name) = (scope.flag(), &package.name);
            let restore = match scope {
                _ if package.linked => "rebuild it".into(),
                Scope::Project => "run `pinion install -l` to restore it".into(),
                _ => format!("run `pinion update {name}` to restore it"),
            };
            let (may_guard, plugin, path) = (plugin.granted.may_guard(), &plugin.name, path.display());
            let message = format!(
                "The plugin {plugin} ({path}) was not loaded: {reason}; {restore}, or run `pinion remove{flag} {name}`."
            );
            Refused { plugin: Some(plugin.clone()), message: inert_line(&message), may_guard }
        })?;
        let (origin, granted) = (package.origin.clone(), plugin.granted.clone());
        Ok(Self { path, origin, hash, manifest, granted, is_linked: package.linked, held })
    }
}

fn open_linked(path: &Path, name: &str) -> Result<(Manifest, Vec<u8>), String> {
    let bytes = read_plugin(path).map_err(|cause| cause.reason)?;
    let manifest = Inspection::of(name, &bytes).map_err(|cause| cause.reason)?.manifest;
    if manifest.name != name {
        return Err(format!("its name has changed to {}", manifest.name));
    }
    Ok((manifest, bytes))
}

fn open_pinned(path: &Path, hash: &str, index: &mut Index) -> Result<Manifest, String> {
    // The stamp is taken before the file is read, so that a write in between spoils it.
    let stamp = Stamp::settled(path);
    let known = stamp.as_ref().and_then(|stamp| index.get(path, stamp)).filter(|entry| entry.hash == hash);
    if let Some(manifest) = known.and_then(|entry| Manifest::parse(entry.manifest_text.as_bytes()).ok()) {
        return Ok(manifest);
    }
    let Inspection { manifest, manifest_text, .. } =
        Inspection::of("", &read_pinned(path, hash)?).map_err(|cause| cause.reason)?;
    if let Some(stamp) = stamp {
        index.insert(path, Entry { stamp, hash: hash.into(), manifest_text });
    }
    Ok(manifest)
}

fn read_pinned(path: &Path, hash: &str) -> Result<Vec<u8>, String> {
    let bytes = read_plugin(path).map_err(|cause| cause.reason)?;
    if content_hash(&bytes) == hash { Ok(bytes) } else { Err("it has changed since it was installed".into()) }
}
