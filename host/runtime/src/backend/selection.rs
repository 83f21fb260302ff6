//! Which entries of a tree are wanted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use pinion_types::Masker;
use tokio_util::sync::CancellationToken;

use super::{Access, Backend, Entry, Error, FileKind, Listing, Result};

const MAX_RESULTS: u32 = 100_000;

/// What a walk or a search is to look at.
#[derive(Clone)]
pub struct Selection {
    /// The real path of a folder, or of one file.
    pub root: PathBuf,
    /// The most entries, or matching lines, to return.
    pub limit: usize,
    /// A search looks at files with these masked, so that no pattern can test a guess at one.
    pub secrets: Arc<dyn Masker>,
    glob: Option<Glob>,
    dropped: CancellationToken,
}

#[derive(Clone)]
struct Glob {
    text: String,
    matcher: GlobMatcher,
    excludes: bool,
}

impl Glob {
    fn new(text: &str, root: &Path) -> Result<Self> {
        let (excludes, pattern) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
        let below_root = Path::new(pattern).strip_prefix(root).ok().and_then(Path::to_str);
        let anchored = below_root.or(pattern.strip_prefix("./")).or(pattern.strip_prefix('/'));
        let pattern = anchored.map_or_else(|| format!("**/{pattern}"), str::to_owned);
        let glob = GlobBuilder::new(pattern.trim_end_matches('/')).literal_separator(true).build();
        let glob = glob.map_err(|cause| Error::Invalid(format!("Invalid glob {text}: {}.", cause.kind())))?;
        Ok(Self { text: text.into(), matcher: glob.compile_matcher(), excludes })
    }
}

impl Selection {
    /// Selects what `glob` matches below `root`. The work stops once `dropped` is cancelled.
    pub fn new(
        root: PathBuf,
        (glob, limit): (Option<&str>, u32),
        secrets: Arc<dyn Masker>,
        dropped: CancellationToken,
    ) -> Result<Self> {
        let glob = glob.filter(|text| !text.is_empty()).map(|text| Glob::new(text, &root));
        Ok(Self { glob: glob.transpose()?, limit: limit.min(MAX_RESULTS) as usize, root, secrets, dropped })
    }

    /// The glob as it was given.
    pub fn glob(&self) -> Option<&str> {
        self.glob.as_ref().map(|glob| &*glob.text)
    }

    /// Whether nobody waits for the result any more.
    pub fn is_dropped(&self) -> bool {
        self.dropped.is_cancelled()
    }

    /// Whether an entry is left out, with all below it.
    pub fn skips(&self, path: &Path) -> bool {
        path.ends_with(".git")
            || self.glob.as_ref().is_some_and(|glob| glob.excludes && glob.matcher.is_match(self.relative(path)))
    }

    /// The path to report for an entry, if it is wanted.
    pub fn select<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let path = self.relative(path);
        self.glob.as_ref().is_none_or(|glob| glob.matcher.is_match(path) != glob.excludes).then_some(path)
    }

    /// Lists the whole paths below the root in order, one folder at a time. It reads no ignore file.
    pub fn entries(&self, backend: &(impl Backend + ?Sized)) -> impl Iterator<Item = (PathBuf, FileKind)> {
        let mut pending = Vec::from_iter(backend.stat(&self.root).ok().map(|root| (self.root.clone(), root.kind)));
        std::iter::from_fn(move || {
            let (path, kind) = pending.pop()?;
            if kind == FileKind::Directory && is_readable_in_place(backend, &path) {
                let mut inside = backend.read_dir(&path).unwrap_or_default();
                inside.sort_unstable_by(|a, b| b.path.cmp(&a.path));
                let inside = inside.into_iter().map(|entry| (path.join(entry.path), entry.kind));
                pending.extend(inside.filter(|(path, _)| !self.skips(path)));
            }
            Some((path, kind))
        })
    }

    /// The wanted ones among these whole paths, which are in order.
    pub fn list(&self, found: impl Iterator<Item = (PathBuf, FileKind)>) -> Listing {
        let wanted = found.take_while(|_| !self.is_dropped()).filter_map(|(path, kind)| {
            let name = self.select(&path).filter(|_| path != self.root || kind != FileKind::Directory)?;
            Some(Entry { path: name.to_string_lossy().into_owned(), kind })
        });
        let mut entries: Vec<_> = wanted.take(self.limit + 1).collect();
        let truncated = entries.len() > self.limit;
        entries.truncate(self.limit);
        Listing { entries, truncated }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        let below = path.strip_prefix(&self.root).ok().filter(|below| !below.as_os_str().is_empty());
        below.or(path.file_name().map(Path::new)).unwrap_or(path)
    }
}

/// Whether a path can be read with no link followed. A link could lead out of what the plugin was granted.
pub fn is_readable_in_place(backend: &(impl Backend + ?Sized), path: &Path) -> bool {
    backend.admit(&path.to_string_lossy(), Access::Read).is_ok_and(|real| real == path)
}
