//! Which files of a source make up a package, and how many there may be.

use std::collections::{BTreeMap, BTreeSet};

use pinion_runtime::{Inspection, MAX_PLUGIN_BYTES, Manifest, content_hash};

use crate::Result;
use crate::error::fail;
use crate::lock::plugin_file;
use crate::source::is_wasm;

const PLUGIN_FOLDERS: [&str; 2] = ["plugins", "extensions"];
const RESOURCE_FOLDERS: [&str; 3] = ["skills", "prompts", "themes"];
const LITTER: [&str; 2] = [".git", ".DS_Store"];
const MAX_FILES: usize = 5000;
const MAX_TOTAL_BYTES: u64 = 256 << 20;

/// A package in memory, so that what the user reviews is what is installed.
#[derive(Default)]
pub(crate) struct Contents {
    /// By their path in the package's folder.
    pub files: BTreeMap<String, File>,
    pub plugins: Vec<FoundPlugin>,
    /// Each is a path and, in brackets, the reason.
    pub skipped: Vec<String>,
    /// A git commit or an OCI digest.
    pub revision: Option<String>,
    /// Whether the source was one plugin's file, and no tree.
    pub is_one_file: bool,
    admitted_files: usize,
    admitted_bytes: u64,
}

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

/// Whether anything in the folder at `path` can belong to a package.
pub(crate) fn may_hold_files(path: &str) -> bool {
    PLUGIN_FOLDERS.contains(&path) || is_resource(path)
}

fn is_resource(path: &str) -> bool {
    let top = path.split('/').next().unwrap_or_default();
    RESOURCE_FOLDERS.contains(&top) && !path.split('/').any(|part| LITTER.contains(&part))
}

impl Contents {
    pub fn of_one_file(label: &str, bytes: Vec<u8>) -> Result<Self> {
        let mut contents = Self { is_one_file: true, ..Self::default() };
        contents.add_plugin(label.into(), bytes)?;
        Ok(contents)
    }

    /// Whether to read the entry at `path` of a tree and [`add`](Self::add) it. Only a plain file has a `size`.
    pub fn admit(&mut self, source: &str, path: &str, size: Option<u64>) -> Result<bool> {
        let folder = path.rsplit_once('/').map(|(folder, _)| folder);
        let is_in_plugin_folder = folder.is_some_and(|folder| PLUGIN_FOLDERS.contains(&folder));
        let is_plugin = is_wasm(path) && (folder.is_none() || is_in_plugin_folder);
        let is_script = is_in_plugin_folder && [".ts", ".js"].iter().any(|ending| path.ends_with(ending));
        let is_wanted =
            is_plugin || (folder.is_some() && is_resource(path)) || (size.is_none() && may_hold_files(path));
        if !is_wanted && !is_script {
            return Ok(false);
        }
        self.admitted_files += 1;
        if self.admitted_files > MAX_FILES {
            fail!("{source} has more than {MAX_FILES} files to install, which is the limit. Split it.");
        }
        let is_odd =
            |part: &str| matches!(part, "" | "." | "..") || part.contains(|c: char| c.is_control() || c == '\u{fffd}');
        let reason = match size {
            _ if is_script => "not a component",
            _ if path.split('/').any(is_odd) => "an unusable name",
            None => "a link, or no plain file",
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
        if is_resource(path) {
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

    /// For one plugin and nothing else, that plugin's hash. Otherwise the hash of a list of each file's.
    pub fn hash(&self) -> String {
        if let ([plugin], 1) = (&self.plugins[..], self.files.len()) {
            return plugin.hash.clone();
        }
        let lines = self.files.iter().map(|(path, file)| format!("{} {path}\n", content_hash(&file.bytes)));
        content_hash(lines.collect::<String>().as_bytes())
    }
}
