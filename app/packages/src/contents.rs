//! Which files of a source make up a package, and how many there may be.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pinion_inspection::{Inspection, MAX_PLUGIN_BYTES, content_hash};
use pinion_runtime::Manifest;

use crate::error::fail;
use crate::lock::plugin_file;
use crate::scripts::{self, Listed, PACKAGE_FILE, is_script};
use crate::source::is_wasm;
use crate::{Error, Result};

const PLUGIN_FOLDERS: [&str; 2] = ["plugins", "extensions"];
const RESOURCE_FOLDERS: [&str; 4] = ["skills", "prompts", "agents", "themes"];
const IGNORED_NAMES: [&str; 2] = [".git", ".DS_Store"];
const MAX_FILES: usize = 5000;
/// This limit leaves room for the dependencies of a package's extensions.
const MAX_FILES_WITH_SCRIPTS: usize = 50_000;
const MAX_TOTAL_BYTES: u64 = 512 << 20;

/// A package in memory, so that what the user reviews is what is installed.
#[derive(Default)]
pub(crate) struct Contents {
    /// The files, by their path in the package's folder.
    pub files: BTreeMap<String, File>,
    pub plugins: Vec<FoundPlugin>,
    /// What is left out, each as a path and, in brackets, the reason.
    pub skipped: Vec<String>,
    /// A git commit or an OCI digest.
    pub revision: Option<String>,
    /// Whether the source was one plugin's file, and no tree.
    pub is_one_file: bool,
    /// The paths of its extensions.
    pub scripts: Vec<String>,
    /// The files of dependencies that differ between machines, and so are no part of the package's hash.
    pub unpinned: BTreeSet<String>,
    /// Whether every file is kept, because an extension can read any file beside it.
    keeps_all: bool,
    admitted_files: usize,
    admitted_bytes: u64,
}

#[derive(Clone)]
pub(crate) struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

pub(crate) struct FoundPlugin {
    /// What messages call its file.
    pub label: String,
    pub manifest: Manifest,
    pub hash: String,
}

fn is_plugin(path: &str) -> bool {
    is_wasm(path) && path.rsplit_once('/').is_none_or(|(folder, _)| PLUGIN_FOLDERS.contains(&folder))
}

fn is_resource(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or_default();
    RESOURCE_FOLDERS.contains(&top) && !path.split('/').any(|part| IGNORED_NAMES.contains(&part))
}

impl Contents {
    pub fn of_one_file(label: &str, bytes: Vec<u8>) -> Result<Self> {
        let mut contents = Self { is_one_file: true, ..Self::default() };
        contents.add_plugin(label.into(), bytes)?;
        Ok(contents)
    }

    /// Begins the contents of a tree with these paths near its top.
    pub fn for_tree<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> Self {
        let is_component = |path: &str| is_wasm(path) && !path.trim_start_matches("plugins/").contains('/');
        let has = |is_it: &dyn Fn(&str) -> bool| paths.clone().any(is_it);
        let keeps_all = has(&|path| path.starts_with("extensions/") && is_script(path))
            || (has(&|path| [PACKAGE_FILE, "index.ts"].contains(&path)) && !has(&is_component));
        Self { keeps_all, ..Self::default() }
    }

    /// Whether anything in the folder at `path` can belong to it.
    pub fn may_hold_files(&self, path: &str) -> bool {
        let is_ignored = || path.split('/').any(|part| IGNORED_NAMES.contains(&part));
        if self.keeps_all { !is_ignored() } else { PLUGIN_FOLDERS.contains(&path) || is_resource(path) }
    }

    /// Finds its extensions, and copies the resources that `package.json` lists to where they are looked for.
    pub fn read_listing(&mut self, source: &str) -> Result<()> {
        let listed = self.files.get(PACKAGE_FILE).map(|file| Listed::parse(&file.bytes)).transpose();
        let listed =
            listed.map_err(|cause| Error::new(format!("The {PACKAGE_FILE} of {source} is invalid: {cause}.")))?;
        let (listed, paths) = (listed.unwrap_or_default(), Vec::from_iter(self.files.keys().cloned()));
        self.scripts = scripts::entries(&listed, &paths);
        for (folder, list) in [("skills", &listed.skills), ("prompts", &listed.prompts), ("themes", &listed.themes)] {
            for place in scripts::matching(list, &paths).into_iter().map(Path::new).filter(|it| !it.starts_with(folder))
            {
                let place = place.parent().filter(|_| place.ends_with("SKILL.md")).unwrap_or(place);
                let is_whole = folder == "skills" || paths.iter().any(|path| Path::new(path) == place);
                let base = place.parent().filter(|_| is_whole).unwrap_or(place);
                for path in paths.iter().filter(|path| Path::new(path).starts_with(place)) {
                    let inside = Path::new(path).strip_prefix(base).expect("the base is above the place");
                    let copy = self.files[path].clone();
                    self.files.entry(format!("{folder}/{}", inside.display())).or_insert(copy);
                }
            }
        }
        if self.scripts.is_empty() {
            self.files
                .retain(|path, _| !self.keeps_all || is_resource(path) || is_wasm(path) || !self.plugins.is_empty());
        }
        Ok(())
    }

    /// Whether to read the entry at `path` of a tree and [`add`](Self::add) it. Only a plain file has a `size`.
    pub fn admit(&mut self, source: &str, path: &str, size: Option<u64>) -> Result<bool> {
        let is_wanted = match size {
            _ if self.keeps_all => self.may_hold_files(path),
            None if self.may_hold_files(path) => true,
            _ => is_plugin(path) || (path.contains('/') && is_resource(path)),
        };
        if !is_wanted {
            return Ok(false);
        }
        self.admitted_files += 1;
        let most = if self.keeps_all { MAX_FILES_WITH_SCRIPTS } else { MAX_FILES };
        if self.admitted_files > most {
            fail!("{source} has more than {most} files to install, which is the limit. Split it.");
        }
        let is_odd =
            |part: &str| matches!(part, "" | "." | "..") || part.contains(|c: char| c.is_control() || c == '\u{fffd}');
        let reason = match size {
            _ if path.split('/').any(is_odd) => "an invalid name",
            None => "a symlink or special file",
            Some(size) if size > MAX_PLUGIN_BYTES => {
                fail!("{path} in {source} is over the limit of {} MiB for one file.", MAX_PLUGIN_BYTES >> 20)
            }
            Some(size) if self.admitted_bytes + size > MAX_TOTAL_BYTES => {
                fail!("{source} has more than {} MiB to install, which is the limit. Split it.", MAX_TOTAL_BYTES >> 20)
            }
            Some(size) => {
                self.admitted_bytes += size;
                return Ok(true);
            }
        };
        self.skipped.push(format!("{path} ({reason})"));
        Ok(false)
    }

    pub fn add(&mut self, source: &str, path: &str, file: File) -> Result<()> {
        // An extension can come with a core module of its own.
        if !is_plugin(path) || (self.keeps_all && Inspection::of(path, &file.bytes).is_err()) {
            self.files.insert(path.into(), file);
            return Ok(());
        }
        self.add_plugin(format!("{path} in {source}"), file.bytes)
    }

    fn add_plugin(&mut self, label: String, bytes: Vec<u8>) -> Result<()> {
        let manifest = Inspection::of(&label, &bytes)?.manifest;
        let (hash, file) = (content_hash(&bytes), File { bytes, is_executable: false });
        self.files.insert(plugin_file(&manifest.name), file);
        self.plugins.push(FoundPlugin { label, manifest, hash });
        Ok(())
    }

    /// Each skill, template and theme, as the file or folder right below its kind's folder.
    pub fn resources(&self) -> Vec<String> {
        let top = |path: &String| path.split('/').take(2).collect::<Vec<_>>().join("/");
        self.files.keys().filter(|path| is_resource(path)).map(top).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The package's hash: that of its plugin if it has nothing else, or else that of a list of each file's hash.
    pub fn hash(&self) -> String {
        if let ([plugin], 1) = (&self.plugins[..], self.files.len()) {
            return plugin.hash.clone();
        }
        let pinned = self.files.iter().filter(|(path, _)| !self.unpinned.contains(*path));
        let lines = pinned.map(|(path, file)| format!("{} {path}\n", content_hash(&file.bytes)));
        content_hash(lines.collect::<String>().as_bytes())
    }
}
