//! One version of a plugin that is no built-in, with its grants.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_config::Context;
use pinion_error::{Error, Result};
use pinion_inspection::{Inspection, content_hash, read_plugin};
use pinion_packages::InstalledPlugin;
use pinion_runtime::{Capabilities, Capability, Plugin, Runtime};

/// The sources of a session's plugins.
#[derive(Clone)]
pub struct PluginOptions {
    /// Compiles and runs the plugins.
    pub runtime: Arc<Runtime>,
    /// The built-in plugins, in load order.
    pub builtins: Arc<[Arc<Plugin>]>,
    /// The names of the built-ins to leave out.
    pub disabled_builtins: Vec<String>,
    /// Whether to load installed plugins, and the extensions in the usual folders.
    pub discover: bool,
    /// The full paths that the user has named for this run.
    pub paths: Vec<PathBuf>,
    /// The words of `--grant`, which apply to `paths`.
    pub grants: Vec<String>,
}

/// One version of a plugin.
#[derive(Clone)]
pub struct Candidate {
    /// The plugin's file.
    pub path: PathBuf,
    /// The plugin's source, which is the same for every version of it.
    pub(crate) origin: String,
    pub(crate) hash: String,
    /// The capabilities that `--grant` gave the plugin.
    pub(crate) flag_grants: Capabilities,
    /// The plugin, with its grants.
    pub plugin: Arc<Plugin>,
}

impl Candidate {
    /// A file that the user named. `earlier` is the version that is running.
    pub fn named(options: &PluginOptions, path: &Path, earlier: Option<&Self>) -> Result<Self> {
        let (origin, bytes) = (path.display().to_string(), read_plugin(path)?);
        let hash = content_hash(&bytes);
        if let Some(same) = earlier.filter(|earlier| earlier.hash == hash) {
            return Ok(same.clone());
        }
        let manifest = Inspection::of(&origin, &bytes)?.manifest;
        // `--grant http` means the origins that the user could see at the start, and not those of a later version.
        let flag_grants = match earlier {
            Some(earlier) => earlier.flag_grants.clone(),
            None => granted_by_flag(&manifest.asked(), &options.grants)?,
        };
        let granted = Capabilities::for_a_named_file().0.into_iter().chain(flag_grants.0.clone()).collect();
        let fetch = Box::new(move || Ok(bytes.clone().into()));
        let plugin = Plugin::granted_only(&options.runtime, &origin, manifest, granted, fetch);
        Ok(Self { path: path.into(), origin, hash, flag_grants, plugin })
    }

    pub(crate) fn installed(runtime: &Arc<Runtime>, installed: InstalledPlugin, earlier: Option<&Self>) -> Self {
        let same = earlier.filter(|earlier| {
            (&earlier.hash, &earlier.path, earlier.plugin.granted())
                == (&installed.hash, &installed.path, &installed.granted)
        });
        same.cloned().unwrap_or_else(|| {
            let (fetch, InstalledPlugin { path, origin, hash, manifest, granted, .. }) = (installed.fetch(), installed);
            let plugin = Plugin::granted_only(runtime, &origin, manifest, granted, fetch);
            Self { path, origin, hash, flag_grants: Capabilities::default(), plugin }
        })
    }

    /// The name in the plugin's manifest.
    pub fn name(&self) -> &str {
        &self.plugin.manifest().name
    }

    /// Whether the plugin asks for and has the rights of a guard.
    pub fn may_guard(&self) -> bool {
        self.plugin.asked().may_guard() && self.plugin.granted().may_guard()
    }

    /// Says so if naming the file lets it steer the agent, unless `--grant` has named those rights.
    pub(crate) fn disclose_steering(&self, context: &Context) {
        let unnamed = self.plugin.asked().steering_by_default().beyond(&self.flag_grants);
        if !unnamed.0.is_empty() {
            let words: Vec<_> = unnamed.0.iter().map(Capability::in_words).collect();
            let rights: Vec<_> = unnamed.0.iter().map(ToString::to_string).collect();
            context.warn(format!(
                "{} can steer the agent: it can {}. If that is expected, pass --grant {} to hide this warning.",
                self.path.display(),
                words.join(", and "),
                rights.join(",")
            ));
        }
    }

    /// Whether this very version is one of `others`.
    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| Arc::ptr_eq(&other.plugin, &self.plugin))
    }

    pub(crate) fn is_version_of(&self, other: &Self) -> bool {
        // One package can hold several plugins, and a named file can change its plugin's name.
        self.origin == other.origin && (self.name() == other.name() || Path::new(&self.origin) == self.path)
    }
}

/// Those of the `possible` capabilities that the words of `--grant` name.
pub(crate) fn granted_by_flag(possible: &Capabilities, words: &[String]) -> Result<Capabilities> {
    possible.named(words).map_err(|cause| Error::Invalid(format!("In --grant, {cause}.")))
}
