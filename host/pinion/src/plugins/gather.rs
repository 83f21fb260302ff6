//! Finds the plugins that are no built-ins, and decides what each is granted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_packages::{Installed, InstalledPlugin};
use pinion_runtime::{Capabilities, Capability, Inspection, Plugin, Runtime, content_hash, read_plugin};

use super::left_out::LeftOut;
use super::scripts::{self, Found, Maker, Source};
use crate::config::Config;
use crate::loadout::Loadout;
use crate::{Engine, Error, Options, Result};

/// One version of a plugin.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub path: PathBuf,
    /// The same for every version of it.
    pub origin: String,
    pub(super) hash: String,
    /// What `--grant` gave it.
    pub(super) flagged: Capabilities,
    pub plugin: Arc<Plugin>,
}

impl Candidate {
    /// A file that the user named. `earlier` is the version that is running.
    pub fn named(options: &Options, runtime: &Arc<Runtime>, path: &Path, earlier: Option<&Self>) -> Result<Self> {
        let (origin, bytes) = (path.display().to_string(), read_plugin(path)?);
        let hash = content_hash(&bytes);
        if let Some(same) = earlier.filter(|earlier| earlier.hash == hash) {
            return Ok(same.clone());
        }
        let manifest = Inspection::of(&origin, &bytes)?.manifest;
        // `--grant http` means the origins that the user could see at the start, and not those of a later version.
        let flagged = match earlier {
            Some(earlier) => earlier.flagged.clone(),
            None => manifest
                .asked()
                .named(&options.grants)
                .map_err(|cause| Error::Invalid(format!("In --grant, {cause}.")))?,
        };
        let granted = Capabilities::for_a_named_file().0.into_iter().chain(flagged.0.clone()).collect();
        let plugin =
            Plugin::granted_only(runtime, &origin, manifest, granted, Box::new(move || Ok(bytes.clone().into())));
        Ok(Self { path: path.into(), origin, hash, flagged, plugin })
    }

    fn installed(runtime: &Arc<Runtime>, installed: InstalledPlugin, earlier: Option<&Self>) -> Self {
        let same = earlier.filter(|earlier| {
            (&earlier.hash, &earlier.path, earlier.plugin.granted())
                == (&installed.hash, &installed.path, &installed.granted)
        });
        same.cloned().unwrap_or_else(|| {
            let (fetch, InstalledPlugin { path, origin, hash, manifest, granted, .. }) = (installed.fetch(), installed);
            Self {
                plugin: Plugin::granted_only(runtime, &origin, manifest, granted, fetch),
                path,
                origin,
                hash,
                flagged: Capabilities::default(),
            }
        })
    }

    pub fn name(&self) -> &str {
        &self.plugin.manifest().name
    }

    pub fn may_guard(&self) -> bool {
        let (asked, granted) = (self.plugin.asked(), self.plugin.granted());
        asked.may_guard() && granted.may_guard()
    }

    /// Says so if naming the file lets it steer the agent, unless `--grant` has named those rights.
    fn disclose_steering(&self, options: &Options) {
        let unnamed = self.plugin.asked().steering_by_default().beyond(&self.flagged);
        if !unnamed.0.is_empty() {
            let words: Vec<_> = unnamed.0.iter().map(Capability::in_words).collect();
            let rights: Vec<_> = unnamed.0.iter().map(ToString::to_string).collect();
            options.warn(format!(
                "{} can steer the agent: it can {}. If you expect that, --grant {} hides this warning.",
                self.path.display(),
                words.join(", and "),
                rights.join(",")
            ));
        }
    }

    pub fn is_version_of(&self, other: &Self) -> bool {
        // One package can hold several plugins, and a named file can change its plugin's name.
        self.origin == other.origin && (self.name() == other.name() || Path::new(&self.origin) == self.path)
    }
}

/// The candidates in load order. With nothing `running` yet, a named file that is no plugin is an error.
pub(crate) fn gather(
    options: &Options,
    config: &Config,
    engine: &Engine,
    installed: &mut Installed,
    running: Option<&[Candidate]>,
    left_out: &mut LeftOut,
) -> Result<Vec<Candidate>> {
    let earlier = |is_it: &dyn Fn(&Candidate) -> bool| running.into_iter().flatten().find(|candidate| is_it(candidate));
    let (runtime, mut found) = (&engine.runtime, Vec::new());
    for plugin in std::mem::take(&mut installed.plugins) {
        let earlier =
            earlier(&|candidate| candidate.origin == plugin.origin && candidate.name() == plugin.manifest.name);
        found.push(Candidate::installed(runtime, plugin, earlier));
    }
    let mut named: Vec<Candidate> = Vec::new();
    let paths = options.plugins.paths.iter().map(|path| options.resolve(path));
    let (sources, components): (Vec<_>, Vec<_>) = paths.partition(|path| scripts::names_scripts(path));
    for path in components {
        let earlier = earlier(&|candidate| Path::new(&candidate.origin) == path);
        match Candidate::named(options, runtime, &path, earlier) {
            _ if named.iter().any(|candidate| candidate.path == path) => {}
            Ok(candidate) => named.push(candidate),
            Err(error) if running.is_none() => return Err(error),
            Err(error) => {
                left_out.note(options, &error.to_string(), true, earlier);
                named.extend(earlier.cloned());
            }
        }
    }
    named.iter().for_each(|candidate| candidate.disclose_steering(options));
    for refused in &installed.refused {
        let is_it = |candidate: &Candidate| Some(candidate.name()) == refused.plugin.as_deref();
        let kept = earlier(&is_it);
        left_out.note(options, &refused.message, refused.may_guard && !named.iter().any(is_it), kept);
        found.extend(kept.cloned());
    }
    // Naming a file is how its author tries a new version of what they have installed.
    found.retain(|candidate| named.iter().all(|named| named.name() != candidate.name()));
    found.append(&mut named);

    let is_on = |plugin: &&Arc<Plugin>| !installed.disabled_builtins.contains(&plugin.manifest().name);
    let added = found.iter().map(|candidate| &candidate.plugin);
    let components = engine.builtins.iter().filter(is_on).chain(added.clone()).cloned().collect();
    let taken_names = engine.builtins.iter().chain(added).map(|plugin| plugin.manifest().name.clone()).collect();
    let mut maker = Maker { options, config, components, taken_names };
    // Whoever turns off the plugin that runs extensions means to do without them.
    let wants_scripts = engine.builtins.iter().filter(is_on).any(|plugin| !plugin.manifest().runs.is_empty());
    for problem in options.plugins.discover.then(|| scripts::unreadable(config)).into_iter().flatten() {
        left_out.note(options, &problem, wants_scripts, None);
    }
    let mut named_scripts = Vec::new();
    for path in &sources {
        match scripts::named(path) {
            Ok(scripts) => named_scripts.extend(scripts),
            Err(error) if running.is_none() => return Err(error),
            Err(error) => {
                let kept = scripts_at(path, running.unwrap_or_default());
                left_out.note(options, &error.to_string(), true, kept.first());
                maker.taken_names.extend(kept.iter().map(|script| script.name().to_owned()));
                found.extend(kept);
            }
        }
    }
    for script in all_scripts(options, config, installed, named_scripts) {
        let (earlier, source) = (earlier(&|candidate| candidate.origin == script.script.origin), script.source);
        if source == Source::Project && running.is_some() && earlier.is_none() {
            let path = script.script.path.display();
            options.warn(format!("{path} is new, and is not loaded. Read it, and then run /plugins load {path}"));
            continue;
        }
        match maker.make(script, earlier) {
            Ok(candidate) => {
                if source == Source::Named {
                    candidate.disclose_steering(options);
                }
                found.push(candidate);
            }
            Err(error) if running.is_none() && source == Source::Named => return Err(error),
            Err(error) => left_out.note(options, &error.to_string(), wants_scripts, None),
        }
    }
    Ok(found)
}

/// The running scripts that came from `path`, which may be gone.
fn scripts_at(path: &Path, running: &[Candidate]) -> Vec<Candidate> {
    let real = path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
    let mut seen = std::collections::HashSet::new();
    let scripts = running.iter().filter(|candidate| candidate.plugin.script().is_some());
    let there = scripts.filter(|script| real.as_ref().is_some_and(|real| script.path.starts_with(real)));
    there.filter(|script| seen.insert(&script.path)).cloned().collect()
}

/// One that is found twice counts where it is found last.
fn all_scripts(options: &Options, config: &Config, installed: &mut Installed, named: Vec<Found>) -> Vec<Found> {
    let of_packages = installed.scripts.drain(..).map(|script| Found { script, source: Source::User });
    let mut all: Vec<_> = of_packages.collect();
    if options.plugins.discover {
        all.extend(scripts::discover(config));
    }
    all.extend(named);
    let by_path: indexmap::IndexMap<_, _> = all.into_iter().map(|found| (found.script.path.clone(), found)).collect();
    by_path.into_values().collect()
}

/// The scripts at a path that the user names in a running session.
pub(crate) fn named_scripts(options: &Options, loadout: &Loadout, path: &Path) -> Result<Vec<Candidate>> {
    let components = loadout.plugins.all().filter(|plugin| plugin.script().is_none()).cloned().collect();
    let mut maker = Maker { options, config: &loadout.config, components, taken_names: Vec::new() };
    scripts::named(path)?.into_iter().map(|found| maker.make(found, None)).collect()
}
