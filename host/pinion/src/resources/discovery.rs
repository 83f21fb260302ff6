//! Gathers one kind of resource from the flags, the project, the user's folders and packages, in that order.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use globset::Glob;

use super::Reader;
use crate::config::{Config, Layer};
use crate::files::problem;
use crate::{ResourceChoice, ResourceKind, Result};

pub(super) trait Resource: Sized {
    /// What messages call it.
    const KIND: &str;
    /// The folder for it in a package.
    const FOLDER: &str;
    const SUPPLIED_AS: Option<ResourceKind> = None;

    /// The folders that are searched unasked, and the layer's list in the settings.
    fn sources(layer: &Layer) -> (Vec<PathBuf>, &[String]);
    fn files_in(folder: &Path) -> Vec<PathBuf>;
    /// `None` for a file that does not claim to be one.
    fn read(path: &Path, text: &str) -> Result<Option<Self>>;
    fn name(&self) -> &str;
}

pub(super) fn load<T: Resource>(
    reader: &Reader,
    config: &Config,
    packages: &[PathBuf],
    choice: &ResourceChoice,
) -> Result<Vec<T>> {
    let files_at = |path: PathBuf| match path.metadata() {
        Ok(found) if found.is_dir() => Ok(T::files_in(&path)),
        Ok(_) => Ok(vec![path]),
        Err(cause) => Err(problem(&path, format!("no {} can be read there: {cause}.", T::KIND))),
    };
    let mut files: Vec<_> =
        T::SUPPLIED_AS.into_iter().flat_map(|kind| reader.supplied(kind)).map(|one| one.path.clone()).collect();
    for path in &choice.paths {
        files.extend(files_at(reader.options.resolve(path))?);
    }
    let mut filter = Filter::default();
    let mut discovered = Vec::new();
    for layer in config.layers.iter().rev().filter(|_| choice.discover) {
        let (usual, listed) = T::sources(layer);
        let resolve = |path: &str| layer.resolve(path);
        for entry in listed {
            let path = match entry.split_at_checked(1) {
                Some(("!", pattern)) => {
                    let glob = Glob::new(pattern).map_err(|cause| problem(&layer.folder.join("settings.json"), cause));
                    filter.patterns.extend(reader.or_warn(glob).map(|glob| (&*layer.folder, glob)));
                    continue;
                }
                Some(("-", path)) => {
                    filter.removed.push(resolve(path));
                    continue;
                }
                Some(("+", path)) => {
                    filter.forced.push(resolve(path));
                    path
                }
                _ => entry,
            };
            discovered.extend(reader.or_warn(files_at(resolve(path))).into_iter().flatten());
        }
        discovered.extend(usual.iter().filter(|folder| folder.is_dir()).flat_map(|folder| T::files_in(folder)));
    }
    let packaged = packages.iter().filter(|_| choice.discover).map(|package| package.join(T::FOLDER));
    discovered.extend(packaged.filter(|folder| folder.is_dir()).flat_map(|folder| T::files_in(&folder)));
    files.extend(discovered.into_iter().filter(|path| filter.keeps(path)));
    Ok(read_all(reader, files))
}

fn read_all<T: Resource>(reader: &Reader, files: Vec<PathBuf>) -> Vec<T> {
    let (mut found, mut real_paths, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    for path in files.into_iter().filter(|path| real_paths.insert(path.canonicalize().unwrap_or_else(|_| path.clone())))
    {
        let Some(resource) = reader.or_warn(reader.text(&path).and_then(|text| T::read(&path, &text))).flatten() else {
            continue;
        };
        if names.insert(resource.name().to_owned()) {
            found.push(resource);
        } else {
            let (path, kind, name) = (path.display(), T::KIND, resource.name());
            reader.options.warn(format!("Skipped {path}: another {kind} is named {name:?}. Rename one to use both."));
        }
    }
    found
}

pub(super) fn named<'a, T: Resource>(resources: &'a [T], name: &str) -> Option<&'a T> {
    let exact = resources.iter().find(|resource| resource.name() == name);
    exact.or_else(|| resources.iter().find(|resource| resource.name().eq_ignore_ascii_case(name)))
}

pub(super) fn has_ending(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(wanted)) && path.is_file()
}

/// Those directly in `folder`, in order.
pub(super) fn files_ending(folder: &Path, ending: &str) -> Vec<PathBuf> {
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
    /// Each with the folder of the settings that hold it.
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
