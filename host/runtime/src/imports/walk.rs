//! Lists folders, and walks trees as git sees them.

use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use pinion_sandbox::Policy;
use tokio_util::sync::CancellationToken;

use super::error;
use super::fs::{cannot, readable};
use crate::bindings::wit::fs::{Entry, FileKind, Listing, Scope};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::Caller;

const MAX_RESULTS: u32 = 100_000;

pub(super) fn kind(file_type: FileType) -> FileKind {
    match file_type {
        _ if file_type.is_dir() => FileKind::Directory,
        _ if file_type.is_file() => FileKind::File,
        _ => FileKind::Other,
    }
}

fn target_kind(path: &Path, file_type: FileType) -> FileKind {
    if file_type.is_symlink() {
        return path.metadata().map_or(FileKind::Other, |target| kind(target.file_type()));
    }
    kind(file_type)
}

pub(super) fn read_dir(dir: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in dir.read_dir()? {
        let entry = entry?;
        let kind = target_kind(&entry.path(), entry.file_type()?);
        entries.push(Entry { path: entry.file_name().to_string_lossy().into_owned(), kind });
    }
    entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

/// A checked scope.
pub(super) struct Tree {
    pub policy: Arc<Policy>,
    pub limit: usize,
    root: PathBuf,
    glob: Option<Glob>,
}

#[derive(Clone)]
struct Glob {
    matcher: GlobMatcher,
    excludes: bool,
}

impl Glob {
    fn new(text: &str, root: &Path) -> Result<Self, Error> {
        let (excludes, pattern) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
        let below_root = Path::new(pattern).strip_prefix(root).ok().and_then(Path::to_str);
        let anchored = below_root.or(pattern.strip_prefix("./")).or(pattern.strip_prefix('/'));
        let pattern = anchored.map_or_else(|| format!("**/{pattern}"), str::to_owned);
        let glob = GlobBuilder::new(pattern.trim_end_matches('/')).literal_separator(true).build();
        let glob =
            glob.map_err(|cause| error(ErrorKind::Invalid, format!("The glob {text} is wrong: {}.", cause.kind())))?;
        Ok(Self { matcher: glob.compile_matcher(), excludes })
    }
}

impl Tree {
    pub fn new(caller: &Caller, scope: &Scope) -> Result<Self, Error> {
        let root = readable(caller, &scope.root)?.path().to_owned();
        root.metadata().map_err(cannot("search", &scope.root))?;
        let glob =
            scope.glob.as_deref().filter(|text| !text.is_empty()).map(|text| Glob::new(text, &root)).transpose()?;
        Ok(Self { policy: caller.environment.policy.clone(), limit: scope.limit.min(MAX_RESULTS) as usize, root, glob })
    }

    pub fn walker(&self) -> WalkBuilder {
        let (policy, root) = (self.policy.clone(), self.root.clone());
        let excluded = self.glob.clone().filter(|glob| glob.excludes);
        // Inside a repository, ignore files above its top do not count. Outside one, any does.
        let in_repository = self.root.ancestors().any(|dir| dir.join(".git").exists());
        let mut walker = WalkBuilder::new(&self.root);
        walker.hidden(false).require_git(in_repository).filter_entry(move |entry| {
            let is_excluded =
                excluded.as_ref().is_some_and(|glob| glob.matcher.is_match(relative(&root, entry.path())));
            entry.file_name() != ".git" && !is_excluded && !policy.hides(entry.path())
        });
        walker
    }

    /// The path to report for an entry, if the glob takes it.
    pub fn select<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let path = relative(&self.root, path);
        self.glob.as_ref().is_none_or(|glob| glob.matcher.is_match(path) != glob.excludes).then_some(path)
    }

    pub fn list(&self, dropped: &CancellationToken) -> Listing {
        let walk = self.walker().sort_by_file_name(Ord::cmp).build();
        let found = walk.flatten().take_while(|_| !dropped.is_cancelled()).filter_map(|entry| {
            let kind = target_kind(entry.path(), entry.file_type()?);
            let path = self.select(entry.path()).filter(|_| entry.depth() > 0 || kind != FileKind::Directory)?;
            Some(Entry { path: path.to_string_lossy().into_owned(), kind })
        });
        let mut entries: Vec<_> = found.take(self.limit + 1).collect();
        let truncated = entries.len() > self.limit;
        entries.truncate(self.limit);
        Listing { entries, truncated }
    }
}

fn relative<'a>(root: &Path, path: &'a Path) -> &'a Path {
    let below = path.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty());
    below.or(path.file_name().map(Path::new)).unwrap_or(path)
}
