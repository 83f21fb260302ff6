//! Gathers one kind of resource from the flags, the project, the user's folders, packages and the project's `.claude`,
//! in that order.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::Glob;
use pinion_config::{Config, Layer, SETTINGS_FILE};
use pinion_error::{Error, Result};

use crate::reader::{Reader, ResourceKind};

/// The sources of one kind of resource.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceChoice {
    /// Whether to look in the usual folders, and in those that the settings list.
    pub discover: bool,
    /// More files and folders. These win where names clash.
    pub paths: Vec<PathBuf>,
}

impl Default for ResourceChoice {
    fn default() -> Self {
        Self { discover: true, paths: Vec::new() }
    }
}

pub(crate) trait Resource: Sized {
    /// The word for this kind in messages.
    const KIND: &str;
    /// The folder for it in a layer or a package.
    const FOLDER: &str;
    /// The folder for it in `.claude`.
    const CLAUDE_FOLDER: Option<&str> = None;
    const IN_MEMORY_KIND: Option<ResourceKind> = None;

    /// The folders besides its own that are searched unasked, and the layer's list in the settings.
    fn sources(layer: &Layer) -> (&[PathBuf], &[String]);

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        files_ending(folder, "md")
    }

    /// Parses a file. Returns `None` if the file does not claim to be such a resource.
    fn read(path: &Path, text: &str) -> Result<Option<Self>>;
    fn name(&self) -> &str;

    fn claude_files_in(folder: &Path) -> Vec<PathBuf> {
        Self::files_in(folder)
    }

    /// Parses a file that was written for Claude Code, and found in `folder`.
    fn read_claude(_folder: &Path, path: &Path, text: &str) -> Result<Option<Self>> {
        Self::read(path, text)
    }
}

pub(crate) fn load<T: Resource>(
    reader: &Reader,
    config: &Config,
    packages: &[PathBuf],
    choice: &ResourceChoice,
) -> Result<Vec<T>> {
    let files_at = |path: PathBuf| match path.metadata() {
        Ok(found) if found.is_dir() => Ok(T::files_in(&path)),
        Ok(_) => Ok(vec![path]),
        Err(cause) => Err(Error::file(&path, format!("no {} can be read there: {cause}.", T::KIND))),
    };
    let mut files: Vec<_> =
        T::IN_MEMORY_KIND.into_iter().flat_map(|kind| reader.in_memory(kind)).map(|one| one.path.clone()).collect();
    for path in &choice.paths {
        files.extend(files_at(reader.context.resolve(path))?);
    }
    let files_in = |folder: &Path| if folder.is_dir() { T::files_in(folder) } else { Vec::new() };
    let mut filter = Filter::default();
    let mut discovered = Vec::new();
    for layer in config.layers.iter().rev().filter(|_| choice.discover) {
        let (shared, listed) = T::sources(layer);
        for entry in listed {
            if let Some(pattern) = entry.strip_prefix('!') {
                let glob = Glob::new(pattern).map_err(|cause| Error::file(&layer.folder.join(SETTINGS_FILE), cause));
                filter.patterns.extend(reader.or_warn(glob).map(|glob| (&*layer.folder, glob)));
            } else if let Some(path) = entry.strip_prefix('-') {
                filter.removed.push(layer.resolve(path));
            } else {
                let forced = entry.strip_prefix('+');
                let path = layer.resolve(forced.unwrap_or(entry));
                filter.forced.extend(forced.map(|_| path.clone()));
                discovered.extend(reader.or_warn(files_at(path)).unwrap_or_default());
            }
        }
        discovered.extend([layer.folder.join(T::FOLDER)].iter().chain(shared).flat_map(|folder| files_in(folder)));
    }
    let packaged = packages.iter().filter(|_| choice.discover).map(|package| package.join(T::FOLDER));
    discovered.extend(packaged.flat_map(|folder| files_in(&folder)));
    let claude = config.claude_folder.as_ref().zip(T::CLAUDE_FOLDER).map(|(folder, name)| folder.join(name));
    let claude = claude.filter(|folder| choice.discover && folder.is_dir());
    discovered.extend(claude.iter().flat_map(|folder| T::claude_files_in(folder)));
    files.extend(discovered.into_iter().filter(|path| filter.keeps(path)));

    let (mut found, mut real_paths, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    files.retain(|path| real_paths.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    for path in files {
        let claude = claude.as_ref().filter(|folder| path.starts_with(folder));
        let read = reader.text(&path).and_then(|text| match claude {
            Some(folder) => T::read_claude(folder, &path, &text),
            None => T::read(&path, &text),
        });
        let Some(resource) = reader.or_warn(read).flatten() else { continue };
        // A project that serves several agents has a copy for each, so a clash in `.claude` is no mistake.
        if names.insert(resource.name().to_owned()) {
            found.push(resource);
        } else if claude.is_none() {
            let (path, kind, name) = (path.display(), T::KIND, resource.name());
            reader.context.warn(format!("Skipped {path}: another {kind} is named {name:?}. Rename one to use both."));
        }
    }
    Ok(found)
}

pub(crate) fn named<'a, T: Resource>(resources: &'a [T], name: &str) -> Option<&'a T> {
    let exact = resources.iter().find(|resource| resource.name() == name);
    exact.or_else(|| resources.iter().find(|resource| resource.name().eq_ignore_ascii_case(name)))
}

pub(crate) fn has_ending(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(wanted)) && path.is_file()
}

/// The files directly in `folder` that have this ending, sorted.
pub(crate) fn files_ending(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|path| has_ending(path, ending)).collect();
    files.sort();
    files
}

/// `-path` beats `+path`, which beats `!pattern`.
#[derive(Default)]
struct Filter<'a> {
    removed: Vec<PathBuf>,
    forced: Vec<PathBuf>,
    /// The patterns, each with the folder of the settings that hold it.
    patterns: Vec<(&'a Path, Glob)>,
}

impl Filter<'_> {
    fn keeps(&self, file: &Path) -> bool {
        let within = |paths: &[PathBuf]| paths.iter().any(|path| file.starts_with(path));
        let matches = |(folder, glob): &(&Path, Glob)| {
            let (glob, file_or_folder) = (glob.compile_matcher(), file.ancestors().take(2));
            let mut forms = file_or_folder
                .flat_map(|path| [Some(path), path.strip_prefix(folder).ok(), path.file_name().map(Path::new)]);
            forms.any(|form| form.is_some_and(|form| glob.is_match(form)))
        };
        !within(&self.removed) && (within(&self.forced) || !self.patterns.iter().any(matches))
    }
}
