//! Compares what git would run with a baseline, and sets aside what the agent has planted.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pinion_files::{Replacement, nofollow};
use pinion_sandbox::extension::{AnyPath, Identity, identity, is_under, real_path};
use rustix::fs::{OFlags, renameat, symlinkat};
use serde::{Deserialize, Serialize};

use crate::repository::pointer;
use crate::scan::{Content, REBASE_TODO, SET_ASIDE, Scan};
use crate::{config, remotes};

const MAX_NAMED: usize = 10;
/// File times come from a coarser clock than this process reads.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The writable folders, and the folders in them that are not looked at.
    pub roots: Vec<AnyPath>,
    pub skipped: Vec<AnyPath>,
    /// The guarded paths in those folders.
    pub guarded: Vec<AnyPath>,
    /// The guarded paths that existed, so that a mount could guard them.
    pub mounted: Vec<(AnyPath, Identity)>,
    pub lacks_mounts: bool,
    /// The paths that the user has let the agent write to.
    pub trusted: Vec<AnyPath>,
    pub contents: Vec<(AnyPath, Content)>,
}

/// What the check needs to know besides the files.
pub(crate) struct CheckContext<'a> {
    /// When commands were alive.
    pub busy_times: Vec<(SystemTime, SystemTime)>,
    pub state_dir: Option<&'a Path>,
    pub is_harmless_change: &'a dyn Fn(&Path, &str, &str) -> bool,
}

/// A path that the agent changed, and whether that could be undone.
pub(crate) type Finding = (PathBuf, io::Result<()>);

enum Verdict {
    Harmless,
    /// The file is set aside, and this content takes its place.
    Planted(Option<Content>),
}

impl Verdict {
    /// The file is set aside, and its harmless lines take its place.
    fn reduced_to(text: String) -> Self {
        Self::Planted(Some(Content::File { bytes: text.into(), mode: 0o644 }))
    }
}

/// Whether a permission to write `trusted` was plainly meant for `path`. One for a whole project is not.
pub(crate) fn is_named_by(trusted: &Path, path: &Path, guarded: &[AnyPath]) -> bool {
    let is_guarded_folder = || trusted.ends_with("hooks") || guarded.iter().any(|known| **known == *trusted);
    trusted == path || (Some(trusted) == path.parent() && is_guarded_folder())
}

impl Baseline {
    /// Adds contents. What is known already stays, since it is older.
    pub fn add(&mut self, contents: impl IntoIterator<Item = (PathBuf, Content)>) {
        self.contents.extend(contents.into_iter().map(|(path, content)| (path.into(), content)));
        self.contents.sort_by(|(one, _), (other, _)| one.cmp(other));
        self.contents.dedup_by(|(later, _), (earlier, _)| later == earlier);
    }

    /// Undoes what was planted. What is left becomes the new baseline.
    pub fn check(&mut self, context: &CheckContext) -> Vec<Finding> {
        let scan = Scan::of(&self.roots, &self.skipped);
        let (mut now, mut findings) = (scan.contents(&self.guarded), Vec::new());
        let before: BTreeMap<&Path, &Content> =
            self.contents.iter().map(|(path, content)| (&**path, content)).collect();
        let is_in_repository =
            |path: &Path| path.ancestors().skip(1).take(2).any(|it| scan.git_folders.iter().any(|git| git == it));
        let is_missed = |path: &&&Path| {
            let is_kept = path.ends_with("config") || path.parent().is_some_and(|folder| folder.ends_with("hooks"));
            let is_unmounted = || self.lacks_mounts && self.guards(path).is_some();
            !now.contains_key(**path) && is_kept && is_in_repository(path) && is_unmounted()
        };
        let missing: Vec<_> = before.keys().filter(is_missed).map(|path| path.to_path_buf()).collect();
        let changed = now.iter().filter(|(path, content)| before.get(path.as_path()) != Some(content));
        let changed: Vec<_> = changed.map(|(path, _)| path.clone()).chain(missing).collect();
        for path in changed.into_iter().filter(|path| !self.is_users(path, context)) {
            let old = before.get(path.as_path()).copied();
            let verdict =
                now.get(&path).map_or(Verdict::Planted(old.cloned()), |new| self.verdict(&path, old, new, context));
            if let Verdict::Planted(replacement) = verdict {
                findings.push((path.clone(), replace(&path, replacement.as_ref())));
                now.remove(&path);
                now.extend(replacement.map(|content| (path.clone(), content)));
            }
            if let Some(text) = now.get(&path).and_then(Content::text).filter(|_| is_config(&path)) {
                let old = old.and_then(Content::text).unwrap_or_default();
                let recorded = remotes::record_added(context.state_dir, &path, old, text);
                findings.extend(recorded.is_err().then(|| (path.clone(), recorded)));
            }
        }
        self.contents = now.into_iter().map(|(path, content)| (path.into(), content)).collect();
        self.mounted.retain(|(path, known)| identity(path) == Some(*known));
        findings
    }

    fn guards(&self, path: &Path) -> Option<&(AnyPath, Identity)> {
        self.mounted.iter().find(|(guard, _)| is_under(path, guard))
    }

    /// Whether the user made the change, or allowed it.
    fn is_users(&self, path: &Path, context: &CheckContext) -> bool {
        let is_named = |trusted: &AnyPath| is_named_by(trusted, path, &self.guarded);
        let was_guarded = |(guard, known): &(AnyPath, Identity)| {
            // Replacing a file from outside takes its mount away from the commands that are running.
            let changed = guard
                .symlink_metadata()
                .map(|it| UNIX_EPOCH + Duration::new(it.ctime().unsigned_abs(), it.ctime_nsec() as u32));
            let was_busy =
                |time| context.busy_times.iter().any(|(start, end)| (*start - CLOCK_SLACK..=*end).contains(&time));
            identity(guard) == Some(*known) || !changed.is_ok_and(was_busy)
        };
        self.trusted.iter().any(is_named) || (!self.lacks_mounts && self.guards(path).is_some_and(was_guarded))
    }

    fn verdict(&self, path: &Path, old: Option<&Content>, new: &Content, context: &CheckContext) -> Verdict {
        let is_checked = |real: PathBuf| {
            self.roots.iter().any(|root| is_under(&real, root)) && !self.skipped.iter().any(|it| is_under(&real, it))
        };
        let (folder, text) = (path.parent().unwrap_or(path), new.text());
        let is_harmless = match (old.and_then(Content::text), text) {
            (Some(old), Some(text)) if is_config(path) => (context.is_harmless_change)(path, old, text),
            (None, Some(text)) if is_config(path) && old.is_none() => {
                let is_checked =
                    |value: &str| !value.contains([':', '~']) && real_path(&folder.join(value)).is_ok_and(is_checked);
                return config::harmless_part(text, &is_checked).map_or(Verdict::Harmless, Verdict::reduced_to);
            }
            _ if is_config(path) => false,
            _ if path.ends_with(".git") => {
                let is_git_folder =
                    |target: &PathBuf| target.join("HEAD").exists() && !target.iter().any(|name| name == "objects");
                let target = pointer(path, "gitdir:").or_else(|| path.canonicalize().ok());
                target.filter(is_git_folder).is_some_and(is_checked)
            }
            (_, Some(text)) if path.ends_with("commondir") => {
                text.trim() == "../.." && folder.parent().is_some_and(|above| above.ends_with("worktrees"))
            }
            (old, Some(text)) if path.ends_with(REBASE_TODO) => {
                let is_command = |line: &&str| matches!(line.split_whitespace().next(), Some("exec" | "x"));
                let is_new_command =
                    |line: &&str| is_command(line) && !old.unwrap_or_default().lines().any(|it| it == *line);
                let (added, kept): (Vec<_>, Vec<_>) = text.lines().partition(is_new_command);
                let kept = kept.iter().map(|line| format!("{line}\n")).collect();
                return if added.is_empty() { Verdict::Harmless } else { Verdict::reduced_to(kept) };
            }
            // A repository that was moved, or made from the user's template, has hooks that the user has already.
            (_, Some(_)) if old.is_none() => {
                self.contents.iter().any(|(known, content)| content == new && known.file_name() == path.file_name())
            }
            _ => false,
        };
        if is_harmless { Verdict::Harmless } else { Verdict::Planted(old.cloned()) }
    }
}

fn is_config(path: &Path) -> bool {
    path.ends_with("config") || path.ends_with("config.worktree")
}

/// Renames what is at `path`, and puts `replacement` there. It follows no link.
fn replace(path: &Path, replacement: Option<&Content>) -> io::Result<()> {
    let (parent, name) = nofollow::split(path)?;
    let folder = nofollow::make_folder(parent, 0o755)?;
    // A command can make the folder read-only to keep its file there.
    let mode = parent.symlink_metadata()?.mode();
    if mode & 0o300 != 0o300 {
        std::fs::set_permissions(parent, Permissions::from_mode(mode | 0o700))?;
    }
    if path.symlink_metadata().is_ok() {
        let numbered = (1..).map(|number| path.with_added_extension(format!("{number}.{SET_ASIDE}")));
        let mut names = [path.with_added_extension(SET_ASIDE)].into_iter().chain(numbered);
        let free = names.find(|path| path.symlink_metadata().is_err()).expect("the numbers do not run out");
        renameat(&folder, name, &folder, nofollow::split(&free)?.1)?;
    }
    match replacement {
        Some(Content::File { bytes, mode }) => {
            Replacement::default().write(&folder, name, bytes)?;
            nofollow::open_in(&folder, name, OFlags::RDONLY)?.0.set_permissions(Permissions::from_mode(*mode))
        }
        Some(Content::Link(target)) => Ok(symlinkat(&**target, &folder, name)?),
        _ => Ok(()),
    }
}

pub(crate) fn warning(findings: &[Finding]) -> Option<String> {
    let list = |is_undone: bool| {
        let describe = |(path, outcome): &Finding| {
            outcome.as_ref().map_or_else(|cause| format!("{path:?} ({cause})"), |()| format!("{path:?}"))
        };
        let mut names: Vec<_> =
            findings.iter().filter(|(_, outcome)| outcome.is_ok() == is_undone).map(describe).collect();
        let more = names.split_off(names.len().min(MAX_NAMED)).len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        (!names.is_empty()).then(|| names.join(", "))
    };
    let undone = list(true).map(|names| format!(
        "These git hooks, git configs or start-up files changed while the agent worked, and could run programs outside \
         the sandbox: {names}. The changes were reverted. Each changed file is kept next to the original with the \
         suffix .{SET_ASIDE}; if the change was yours, rename it back."
    ));
    let advice = "These could not be reverted, so review them before you run git or a shell there";
    let left = list(false).map(|names| format!("{advice}: {names}."));
    [undone, left].into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
}
