//! Records what git would run before the agent changes anything, so that what it plants can be found afterwards.
//!
//! The record is a locked file. If pinion is killed, the next start finds it unlocked and does the check.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use super::planted::{Baseline, Judge, is_named_by, warning};
use super::scan::{Content, Scan};
use super::{Repository, config, remotes};
use crate::error::Context;
use crate::plan::{identity, make_guarded_folders};
use crate::policy::Layout;
use crate::resolve::Resolver;
use crate::rules::{Access, is_under};
use crate::storage::{id_of, save};
use crate::wire::AnyPath;
use crate::{Mode, Permission, Policy, hard_links};

const RECORDS_FOLDER: &str = "unchecked";
/// Each guarded repository costs a few mounts. Any more are only checked afterwards.
const MAX_GUARDED_REPOSITORIES: usize = 200;
/// A guarded repository cannot be deleted, and builds have to delete those that they clone into these folders.
const BUILD_FOLDERS: [&str; 10] =
    ["node_modules", "target", "build", "_build", ".build", "_deps", "deps", ".venv", ".tox", ".terraform"];

/// The hooks and configs of nested repositories, as real paths.
#[derive(Default)]
pub(crate) struct Guards {
    pub guarded: Vec<PathBuf>,
    pub approaches: Vec<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Watch {
    state: Mutex<State>,
    /// The paths that the user has let the agent write to.
    trusted: Mutex<Vec<PathBuf>>,
}

#[derive(Default)]
struct State {
    /// It is there from the first change until a check that no command outlives.
    baseline: Option<Baseline>,
    record: Option<(PathBuf, File)>,
    /// The layout whose writable folders the baseline covers.
    covered: Weak<Layout>,
    /// The folders whose nested repositories are guarded already.
    searched: Vec<AnyPath>,
    lacks_mounts: bool,
}

impl Watch {
    pub fn trust(&self, path: PathBuf) {
        self.trusted.lock().unwrap().push(path);
    }
}

impl Policy {
    /// Has to be called before the agent changes anything. It lists every writable folder once for each check.
    pub async fn prepare_for_changes(self: &Arc<Self>) -> io::Result<()> {
        let is_covered =
            |state: &State| state.baseline.is_some() && state.covered.ptr_eq(&Arc::downgrade(&self.layout()));
        if self.mode() == Mode::Off || self.watch.state.try_lock().is_ok_and(|state| is_covered(&state)) {
            return Ok(());
        }
        let policy = self.clone();
        tokio::task::spawn_blocking(move || policy.extend_baseline()).await?
    }

    fn extend_baseline(&self) -> io::Result<()> {
        let (state, layout) = (&mut *self.watch.state.lock().unwrap(), self.layout());
        self.end_trust(state.baseline.as_mut());
        let known = state.baseline.as_ref().map_or(&[][..], |baseline| &baseline.roots);
        let is_new = |path: &Path| path != self.storage.temp() && !known.iter().any(|root| is_under(path, root));
        let roots =
            layout.rules.boundaries().into_iter().filter(|(path, access)| *access == Access::Writable && is_new(path));
        let roots: Vec<AnyPath> = roots.map(|(path, _)| path.into()).collect();
        let closed = layout.rules.roots().filter(|(_, access)| [Access::Cache, Access::Protected].contains(access));
        let skipped: Vec<AnyPath> = closed.map(|(path, _)| path).chain([self.storage.temp()]).map(Into::into).collect();
        let scan = Scan::of(&roots, &skipped);
        hard_links::detach(&scan.package_folders)?;
        self.add_guards(self.guards_for(&scan, &state.searched));
        state.searched.extend(roots.iter().filter(|root| !state.searched.contains(root)).cloned().collect::<Vec<_>>());

        let (layout, baseline) = (self.layout(), state.baseline.get_or_insert_default());
        make_guarded_folders(&layout);
        let guarded = layout.rules.boundaries().into_iter().filter(|(_, access)| *access == Access::Guarded);
        let guarded: Vec<AnyPath> =
            guarded.map(|(path, _)| path.into()).filter(|it| !baseline.guarded.contains(it)).collect();
        let contents = scan.contents(&guarded).into_iter().map(|(path, content)| (path.into(), content));
        baseline.add(contents);
        baseline.mounted.extend(guarded.iter().filter_map(|path| Some((path.clone(), identity(path)?))));
        baseline.guarded.extend(guarded);
        baseline.roots.extend(roots);
        baseline.skipped = skipped;
        self.save_record(state)?;
        state.covered = Arc::downgrade(&layout);
        Ok(())
    }

    /// Watches the paths again whose permission has ended. What was written while it held becomes the baseline.
    fn end_trust(&self, baseline: Option<&mut Baseline>) {
        let has_ended =
            |path: &mut PathBuf| !self.is_granted(&Permission::Write { path: path.to_string_lossy().into() });
        let ended: Vec<_> = self.watch.trusted.lock().unwrap().extract_if(.., has_ended).collect();
        let Some(baseline) = baseline.filter(|_| !ended.is_empty()) else { return };
        let mut now = Scan::of(&baseline.roots, &baseline.skipped).contents(&baseline.guarded);
        now.retain(|path, _| ended.iter().any(|trusted| is_named_by(trusted, path, &baseline.guarded)));
        baseline
            .contents
            .retain(|(path, _)| !ended.iter().any(|trusted| is_named_by(trusted, path, &baseline.guarded)));
        baseline.add(now.into_iter().map(|(path, content)| (path.into(), content)));
    }

    fn guards_for(&self, scan: &Scan, searched: &[AnyPath]) -> Guards {
        let is_built = |marker: &Path| {
            marker
                .strip_prefix(&self.project)
                .unwrap_or(marker)
                .iter()
                .any(|name| BUILD_FOLDERS.iter().any(|it| name == *it))
        };
        let is_new = |marker: &&PathBuf| {
            marker.parent() != Some(&self.project) && !searched.iter().any(|it| marker.starts_with(&**it))
        };
        let (mut resolver, mut guarded) = (Resolver::new(&self.project), Vec::new());
        for marker in scan.markers.iter().filter(is_new).filter(|it| !is_built(it)).take(MAX_GUARDED_REPOSITORIES) {
            let executed = marker
                .parent()
                .and_then(|top| Repository::around(top, self.home.as_deref()))
                .unwrap_or_default()
                .executed;
            // The `.git` file of a worktree or a submodule is left free, so that git can remove those.
            guarded.extend(executed.iter().filter(|path| *path != marker).map(|path| resolver.pinned(path)));
        }
        guarded.retain(|path| !is_under(self.workspace(), path));
        Guards { guarded, approaches: resolver.approaches }
    }

    fn save_record(&self, state: &mut State) -> io::Result<()> {
        let (Some(baseline), Some(state_dir)) = (&mut state.baseline, &self.config.state_dir) else { return Ok(()) };
        baseline.lacks_mounts = state.lacks_mounts;
        baseline.trusted = self.trusted_paths();
        // A program's own sandbox lies within a session's, whose check covers it.
        if baseline.roots.is_empty() || !self.config.label.is_empty() {
            return Ok(());
        }
        let name = || {
            format!(
                "{}.json",
                id_of(&self.project, &format!("{} {self:p} {:?}", std::process::id(), std::time::SystemTime::now()))
            )
        };
        let path =
            state.record.as_ref().map_or_else(|| state_dir.join(RECORDS_FOLDER).join(name()), |(path, _)| path.clone());
        match save(&path, &serde_json::to_vec(baseline)?) {
            Ok(lock) => state.record = Some((path, lock)),
            // An agent directory that is read-only on purpose must not stop all work.
            Err(error)
                if [io::ErrorKind::PermissionDenied, io::ErrorKind::ReadOnlyFilesystem].contains(&error.kind()) => {}
            Err(error) => return Err(error).context(format_args!("cannot save {}", path.display())),
        }
        Ok(())
    }

    fn trusted_paths(&self) -> Vec<AnyPath> {
        self.watch.trusted.lock().unwrap().iter().chain(&self.paths().allow_write).cloned().map(Into::into).collect()
    }

    /// Says that no mount guards anything on this machine.
    pub(crate) fn note_lack_of_mounts(&self) -> io::Result<()> {
        let state = &mut *self.watch.state.lock().unwrap();
        if std::mem::replace(&mut state.lacks_mounts, true) { Ok(()) } else { self.save_record(state) }
    }

    /// Takes a change that the host has made for a command into the baseline.
    #[cfg(target_os = "linux")]
    pub(crate) fn accept_change(&self, path: &Path) -> io::Result<()> {
        let state = &mut *self.watch.state.lock().unwrap();
        if let Some((baseline, content)) = state.baseline.as_mut().zip(Content::at(path)) {
            baseline.contents.retain(|(known, _)| **known != *path);
            baseline.add([(path.into(), content)]);
        }
        self.save_record(state)
    }

    /// Whether the agent may have changed something since the last check.
    pub fn has_unchecked_changes(&self) -> bool {
        self.watch.state.try_lock().map_or(true, |state| state.baseline.is_some())
    }

    /// Sets aside the git hooks, git configs and start-up files that the agent has planted, and puts back what they
    /// replaced. Returns a warning if there were any. It lists every writable folder, and blocks meanwhile.
    pub fn set_aside_planted(&self) -> Option<String> {
        let state = &mut *self.watch.state.lock().unwrap();
        let baseline = state.baseline.as_mut()?;
        let is_idle = self.activity.running().is_empty();
        baseline.trusted = self.trusted_paths();
        let judge = Judge {
            busy_times: self.activity.take_busy_times(),
            state_dir: self.config.state_dir.as_deref(),
            is_harmless_change: &|path, old, new| self.is_harmless_change(path, old, new),
        };
        let findings = baseline.check(&judge);
        if is_idle {
            state.baseline = None;
            state.record.take().into_iter().for_each(|(path, _)| _ = fs::remove_file(path));
        } else if let Err(error) = self.save_record(state) {
            self.warn(format!("The sandbox {error}."));
        }
        warning(&findings)
    }
}

/// Does the check for each session that was killed before its own. Returns a warning if anything was planted.
pub fn check_interrupted_sessions(state_dir: &Path) -> Option<String> {
    let is_harmless_change = |_: &Path, old: &str, new: &str| {
        config::is_harmless_change(old, new) && remotes::new_destinations([old, ""], new, &[]).is_empty()
    };
    let judge = Judge { busy_times: Vec::new(), state_dir: Some(state_dir), is_harmless_change: &is_harmless_change };
    let mut findings = Vec::new();
    for path in fs::read_dir(state_dir.join(RECORDS_FOLDER)).ok()?.flatten().map(|entry| entry.path()) {
        let Ok(record) = File::open(&path) else { continue };
        // A live session replaces its record, and the old one is then unlocked.
        let is_current = || Some(std::os::unix::fs::MetadataExt::ino(&record.metadata().ok()?) == identity(&path)?.1);
        if path.extension().is_none() || record.try_lock().is_err() || is_current() != Some(true) {
            continue;
        }
        if let Ok(mut baseline) = serde_json::from_reader::<_, Baseline>(io::BufReader::new(&record)) {
            findings.extend(baseline.check(&judge));
        }
        let _ = fs::remove_file(path);
    }
    warning(&findings).map(|text| format!("An earlier session ended before its files were checked. {text}"))
}
