//! Finds the files that hold secrets, and sees when they change.
//!
//! It compares the times of folders. A file watcher would report a change too late for the output of the very command
//! that made it.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pinion_files::nofollow;
use pinion_snapshot::IgnoreRules;
use rustix::fs::{Mode, OFlags};

/// These are never walked, even where nothing ignores them.
const SKIPPED: [&str; 6] = [".git", "node_modules", ".venv", "venv", "__pycache__", ".cache"];
/// A file with one of these in its name is meant to be shared, unless git ignores it.
const TEMPLATES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "schema"];
const MAX_FOLDERS: usize = 50_000;
/// A folder that is no repository can be the whole home, with no rule to leave anything out.
const MAX_FOLDERS_WITHOUT_REPOSITORY: usize = 2000;
const MAX_FILES: usize = 1000;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The kernel's clock for files is this coarse, so a second change within it can leave the times as they were.
const CLOCK_TICK: Duration = Duration::from_millis(12);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Dotenv,
    GitConfig,
}

pub(crate) fn is_dotenv(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
}

/// What changes when a file's content, or a folder's list of names, does.
#[derive(Clone, Copy, PartialEq)]
struct Stamp(u64, u64, Duration);

/// Notes the path's stamp, and returns whether it may have changed. `None` if it is gone.
fn has_changed(path: &Path, last: &mut Option<Stamp>) -> Option<bool> {
    let found = path.metadata().ok()?;
    let changed = Duration::new(found.ctime() as u64, found.ctime_nsec() as u32);
    let stamp = Stamp(found.ino(), found.len(), changed);
    if *last == Some(stamp) {
        return Some(false);
    }
    let tick = if changed.subsec_nanos() == 0 { Duration::from_secs(2) } else { CLOCK_TICK };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    *last = (now.abs_diff(changed) > tick).then_some(stamp);
    Some(true)
}

struct Folder {
    path: PathBuf,
    stamp: Option<Stamp>,
    /// The rules that it inherits.
    rules: IgnoreRules,
}

pub(crate) struct Files {
    home: Option<PathBuf>,
    unlisted: VecDeque<Folder>,
    listed: Vec<Folder>,
    max_folders: usize,
    /// The folders and the `.env` files that have been judged.
    seen: HashSet<PathBuf>,
    watched: BTreeMap<PathBuf, (Kind, Option<Stamp>)>,
}

impl Files {
    pub fn new(workspace: &Path, home: Option<PathBuf>) -> Self {
        let root = repository_of(workspace, home.as_deref());
        let max_folders = if root.is_some() { MAX_FOLDERS } else { MAX_FOLDERS_WITHOUT_REPOSITORY };
        let (unlisted, listed, seen, watched) = Default::default();
        let mut files = Self { home, unlisted, listed, max_folders, seen, watched };
        // The workspace is walked first, and even if the repository ignores it.
        for start in [workspace].into_iter().chain(root) {
            if files.seen.insert(start.into()) {
                files.unlisted.push_back(Folder { path: start.into(), stamp: None, rules: files.rules_above(start) });
            }
        }
        files
    }

    fn rules_above(&self, folder: &Path) -> IgnoreRules {
        let root = repository_of(folder, self.home.as_deref()).unwrap_or(folder);
        let above: Vec<_> = folder.ancestors().skip(1).take_while(|above| above.starts_with(root)).collect();
        above.into_iter().rfold(IgnoreRules::of_user(self.home.as_deref(), root), |rules, it| rules_in(&rules, it))
    }

    pub fn folders(&self) -> usize {
        self.listed.len()
    }

    /// Lists up to this many more folders, the shallow ones first. Returns whether any are left.
    pub fn walk(&mut self, most: usize) -> bool {
        for _ in 0..most {
            let Some(mut folder) = self.unlisted.pop_front() else { break };
            if self.check(&mut folder) {
                self.listed.push(folder);
            }
        }
        !self.unlisted.is_empty()
    }

    /// Lists again each folder that has changed.
    pub fn sweep(&mut self) {
        let mut listed = std::mem::take(&mut self.listed);
        listed.retain_mut(|folder| self.check(folder));
        self.listed = listed;
    }

    /// Returns whether the folder still exists.
    fn check(&mut self, folder: &mut Folder) -> bool {
        match has_changed(&folder.path, &mut folder.stamp) {
            Some(true) => self.list(folder),
            Some(false) => {}
            None => return !self.seen.remove(&folder.path),
        }
        true
    }

    fn list(&mut self, folder: &Folder) {
        let entries = fs::read_dir(&folder.path).into_iter().flatten().flatten();
        let matters = |(name, kind): &(OsString, FileType)| kind.is_dir() || name == ".git" || is_dotenv(name.as_ref());
        let mut entries: Vec<_> =
            entries.filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?))).filter(matters).collect();
        entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        // Compiling the rules costs more than all else, and most changes bring nothing to judge.
        let rules = std::cell::LazyCell::new(|| rules_in(&folder.rules, &folder.path));
        for (name, kind) in entries {
            let path = folder.path.join(&name);
            if self.seen.len() >= self.max_folders && kind.is_dir() || !self.seen.insert(path.clone()) {
                continue;
            }
            if name == ".git" {
                self.watch(IgnoreRules::git_config(&folder.path), Kind::GitConfig);
            } else if !kind.is_dir() {
                self.watch_if_secret(path, &rules);
            } else if SKIPPED.iter().any(|skipped| name == *skipped) {
                continue;
            } else if !rules.matches(&path, true) {
                self.unlisted.push_back(Folder { path, stamp: None, rules: rules.clone() });
            } else if path.join(".env").is_file() {
                self.watch_if_secret(path.join(".env"), &rules);
            }
        }
    }

    /// Takes up a `.env` file that the walk may not reach.
    pub fn add_file(&mut self, path: &Path) {
        if let Some(folder) = path.parent().filter(|_| !self.seen.contains(path) && path.is_file()) {
            self.seen.insert(path.into());
            self.watch_if_secret(path.into(), &rules_in(&self.rules_above(folder), folder));
        }
    }

    /// A file that nothing ignores yet is as secret as one that is ignored, so only being shared counts against it.
    fn watch_if_secret(&mut self, path: PathBuf, rules: &IgnoreRules) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let is_template = name.split(['.', '-', '_']).any(|word| TEMPLATES.contains(&word));
        if (!is_template || rules.matches(&path, false)) && !rules.tracks(&path) {
            self.watch(path, Kind::Dotenv);
        }
    }

    fn watch(&mut self, path: PathBuf, kind: Kind) {
        if self.watched.len() < MAX_FILES {
            self.watched.entry(path).or_insert((kind, None));
        }
    }

    pub fn is_watched(&self, path: &Path) -> bool {
        self.watched.contains_key(path)
    }

    /// The real path and the content of each file that is new or has changed.
    pub fn changed(&mut self) -> Vec<(PathBuf, Kind, Vec<u8>)> {
        let changed = self.watched.iter_mut().filter_map(|(path, (kind, stamp))| {
            let real = has_changed(path, stamp)?.then(|| path.canonicalize().ok())??;
            // Some password managers make `.env` a pipe, and ask the user when it is opened. This opens no pipe.
            nofollow::read(&real, MAX_FILE_BYTES).ok().map(|content| (real, *kind, content))
        });
        changed.collect()
    }
}

/// A home that is a repository holds the user's settings, and is no project.
fn repository_of<'a>(folder: &'a Path, home: Option<&Path>) -> Option<&'a Path> {
    folder.ancestors().take_while(|above| Some(*above) != home).find(|above| above.join(".git").exists())
}

fn rules_in(above: &IgnoreRules, folder: &Path) -> IgnoreRules {
    match rustix::fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()) {
        Ok(open) => above.inside(&open.into(), folder, |name| folder.join(name).exists()),
        Err(_) => above.clone(),
    }
}
