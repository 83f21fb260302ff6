//! The entry points that take, plan and restore snapshots.

use std::collections::HashSet;
use std::io::{self, Read};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::available_parallelism;

use pinion_files::nofollow::{self, Dir};

use crate::adopt::adopt;
use crate::apply::{Restorer, remove_drafts};
use crate::combine::combine;
use crate::diff::diff;
use crate::error::Context;
use crate::id::Digest;
use crate::plan::{State, Step, changes, flatten};
use crate::progress::{Listener, Meter, Progress};
use crate::revert::revert;
use crate::rules::Rules;
use crate::save::save;
use crate::scan::{Coverage, scan};
use crate::store::{Store, touch};
use crate::tree::{Selection, selection_of};
use crate::{Change, Config, Contents, Error, Limits, Plan, Restore, Skipped, SnapshotId, prune};

const ONLY_PARTIAL: &str = "the folder is not a project, so only changes made by the file tools were saved";
const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_THREADS: usize = 8;
const STACK_BYTES: usize = 32 << 20;

/// The snapshots of one workspace. Every call blocks, and any number of threads and processes may call at once.
pub struct Snapshots {
    config: Config,
    /// The snapshots of the whole repository, if the workspace is a subfolder of one.
    whole: Option<Box<Snapshots>>,
    listener: Option<Listener>,
    /// A snapshot waits for one that is under way, since it then has only what is new to save.
    turn: Arc<Mutex<()>>,
}

impl Snapshots {
    /// Makes the handle, and touches no file yet.
    pub fn new(config: Config) -> Snapshots {
        Snapshots { config, whole: None, listener: None, turn: Arc::default() }
    }

    /// Calls `listener` up to twenty times a second while files are being saved, and once when all are. The calls come
    /// one at a time, from any thread, and hold the snapshot up.
    pub fn with_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Snapshots {
        self.listener = Some(Arc::new(listener));
        self.whole = self.whole.take().map(|whole| self.like(whole.config).into());
        self
    }

    fn like(&self, config: Config) -> Snapshots {
        Snapshots { config, whole: None, listener: self.listener.clone(), turn: self.turn.clone() }
    }

    /// Saves all of the repository at `top` where it can. It saves only the workspace if git ignores that, or if the
    /// repository is past the limits.
    pub fn within(self, top: &Path) -> Snapshots {
        let whole = self.like(Config { workspace: top.into(), ..self.config.clone() });
        Snapshots { whole: (top != self.config.workspace).then(|| whole.into()), ..self }
    }

    /// Finds whether the repository's store or the workspace's has a snapshot, and opens that.
    fn holding(&self, id: &SnapshotId) -> Result<(&Snapshots, Store), Error> {
        match self.whole.as_ref().map(|whole| whole.holding(id)) {
            None | Some(Err(Error::Pruned)) => {}
            Some(found) => return found,
        }
        let store = Store::open(&self.config)?;
        store.require(id).map(|_| (self, store))
    }

    /// Saves the workspace, and now and then prunes the store.
    pub fn take(&self) -> Result<SnapshotId, Error> {
        match self.whole.as_ref().filter(|_| Rules::around(&self.config).is_in_repository()).map(|whole| whole.take()) {
            None | Some(Err(Error::TooManyFiles(_) | Error::TooLarge(_))) => self.take_covering(&Coverage::default()),
            Some(taken) => taken,
        }
    }

    /// Saves as [`take`](Self::take) does. If the workspace is past these limits, it copies nothing and returns `None`.
    pub fn take_if_within(&self, max_files: u64, max_total_mb: u64) -> Result<Option<SnapshotId>, Error> {
        let own = self.config.limits;
        let limits =
            Limits { max_files: max_files.min(own.max_files), max_total_mb: max_total_mb.min(own.max_total_mb), ..own };
        match self.like(Config { limits, ..self.config.clone() }).take() {
            Err(Error::TooManyFiles(limit)) if limit == max_files => Ok(None),
            Err(Error::TooLarge(limit)) if limit == max_total_mb => Ok(None),
            taken => taken.map(Some),
        }
    }

    /// Takes a partial snapshot of one real path, which need not exist. `None` if it is outside the workspace.
    pub fn take_path(&self, real: &Path) -> Result<Option<SnapshotId>, Error> {
        let Ok(path) = real.strip_prefix(&self.config.workspace) else { return Ok(None) };
        let mut selection = Selection::default();
        selection.add(path);
        self.take_covering(&Coverage { selection: Some(selection), ..Coverage::default() }).map(Some)
    }

    fn take_covering(&self, coverage: &Coverage) -> Result<SnapshotId, Error> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let store = Store::open(&self.config)?;
        let taken = self.record(&store, coverage);
        // Half a snapshot should not keep a disk full.
        if matches!(taken, Err(Error::Store(..))) || prune::is_due(&store, &self.config.limits) {
            // The snapshot is good either way, and pruning will come round again.
            let _ = prune::prune(store, &self.config.limits, taken.is_err());
        }
        taken
    }

    /// Whether a snapshot holds only some paths.
    pub fn is_partial(&self, id: &SnapshotId) -> Result<bool, Error> {
        let (owner, store) = self.holding(id)?;
        Ok(owner.coverage(&store, id, None)?.selection.is_some())
    }

    /// Lists how two whole snapshots of one folder differ, and returns that folder too.
    pub fn changes_between(&self, earlier: &SnapshotId, later: &SnapshotId) -> Option<(PathBuf, Vec<Change>)> {
        let (owner, store) = self.holding(later).ok()?;
        let is_whole = |id| owner.coverage(&store, id, None).is_ok_and(|coverage| coverage.selection.is_none());
        store.require(earlier).ok().filter(|_| is_whole(earlier) && is_whole(later))?;
        let (steps, _) = diff(&owner.config, &store, later.root, earlier.root).ok()?;
        Some((owner.config.workspace.clone(), changes(&steps)))
    }

    /// Combines partial snapshots. Each path is taken from the first one that covers it.
    pub fn combine(&self, ids: &[SnapshotId]) -> Result<SnapshotId, Error> {
        if let [only] = ids {
            return Ok(only.clone());
        }
        let store = Store::open(&self.config)?;
        let roots = ids.iter().map(|id| store.require(id).map(|_| id.root)).collect::<Result<Vec<_>, _>>()?;
        store.record_partial(combine(&store.objects, &self.config.workspace, &roots)?)
    }

    /// Works out how to restore a snapshot. It saves the workspace, and changes nothing in it.
    pub fn plan(&self, id: &SnapshotId) -> Result<Plan, Error> {
        self.plan_after(id, None)
    }

    /// Plans a restore after one that was cut short, so that undoing the new one leads to no state in between.
    pub fn plan_after(&self, id: &SnapshotId, unfinished: Option<&Restore>) -> Result<Plan, Error> {
        let (owner, store) = self.holding(id)?;
        // A restore that was saved from another folder of the repository is in another store.
        let unfinished = unfinished.filter(|unfinished| store.require(&unfinished.before).is_ok());
        let ends = unfinished.map(|Restore { before, target }| match before == id {
            // Undoing an undo leads on to where the restore was going.
            true => [target.root, before.root],
            false => [before.root, target.root],
        });
        match owner.plan_in(&store, id, ends) {
            // Reading every file again mends whatever the workspace still has.
            Err(Error::Damaged(_)) => {
                store.forget_latest();
                owner.plan_in(&store, id, ends)
            }
            other => other,
        }
    }

    fn plan_in(&self, store: &Store, id: &SnapshotId, unfinished: Option<[Digest; 2]>) -> Result<Plan, Error> {
        let (root, earlier) = (self.config.workspace.clone(), unfinished.map(|[before, _]| before));
        let coverage = self.coverage(store, id, earlier)?;
        let mut before = self.record(store, &coverage)?;
        let (steps, mut skipped) = diff(&self.config, store, before.root, id.root)?;
        self.verify(store, &steps)?;
        skipped.extend(coverage.selection.map(|_| Skipped { path: ".".into(), reason: ONLY_PARTIAL.into() }));
        let mut all_changes = changes(&steps);
        if let Some([from, to]) = unfinished {
            before = store.record_partial(revert(&store.objects, &root, [before.root, from, to])?)?;
            all_changes = changes(&diff(&self.config, store, before.root, id.root)?.0);
        }
        let restore = Restore { before, target: id.clone() };
        Ok(Plan { root, changes: changes(&steps), skipped, all_changes, restore, earlier, steps })
    }

    /// Reads both versions of each path that a plan changes, one path at a time.
    pub fn contents<'a>(&self, plan: &'a Plan) -> Result<impl Iterator<Item = Contents> + use<'a>, Error> {
        let (_, store) = self.holding(&plan.restore.target)?;
        let text = move |state: &State| match state {
            State::File { content, .. } => {
                let text = io::read_to_string(store.objects.open(*content).ok()?.take(MAX_TEXT_BYTES)).ok();
                text.filter(|text| (text.len() as u64) < MAX_TEXT_BYTES && !text.contains('\0'))
            }
            State::Link { target } => Some(format!("{}\n", target.display())),
            State::Absent | State::Folder { .. } => Some(String::new()),
        };
        let read =
            move |step: &Step| Some(Contents { change: step.change()?, texts: text(&step.to).zip(text(&step.from)) });
        Ok(flatten(&plan.steps).into_iter().filter_map(read))
    }

    /// Carries out a plan, unless it would now be another plan. It asks before each path whether to stop.
    pub fn restore_until(&self, plan: &Plan, should_stop: &dyn Fn() -> bool) -> Result<(), Error> {
        let owner = self.whole.as_deref().filter(|whole| whole.config.workspace == plan.root).unwrap_or(self);
        let (workspace, store) = (&plan.root, Store::open(&owner.config)?);
        owner.check(&store, plan)?;
        let root = open_workspace(workspace)?;
        let restorer = Restorer { objects: &store.objects, workspace, should_stop };
        restorer.folder(&root, workspace, &plan.steps, None).map_err(|cause| {
            // A write through a memory map can get past the stat cache, and would stop every later try too.
            store.forget_latest();
            Error::Interrupted { before: plan.before().clone(), cause: Box::new(cause) }
        })
    }

    /// Removes the drafts that a restore has left in the workspace because it was killed.
    pub fn remove_drafts(&self, killed: &Restore) -> Result<(), Error> {
        let (Snapshots { config, .. }, store) = self.holding(&killed.before)?;
        let (steps, _) = diff(config, &store, killed.before.root, killed.target.root)?;
        remove_drafts(&open_workspace(&config.workspace)?, &steps);
        Ok(())
    }

    fn check(&self, store: &Store, plan: &Plan) -> Result<(), Error> {
        let Restore { before, target } = &plan.restore;
        store.require(before)?;
        // If the restore is cut short, the target has to last as long as the way back does.
        touch(&store.require(target)?).in_store(&store.folder)?;
        self.verify(store, &plan.steps)?;

        let now = self.capture(store, &self.coverage(store, target, plan.earlier)?)?;
        let (steps_now, _) = diff(&self.config, store, now, target.root)?;
        let [planned, needed] = [&plan.steps, &steps_now]
            .map(|steps| flatten(steps).into_iter().map(|s| (&s.path, &s.from, &s.to)).collect::<HashSet<_>>());
        // The error names the greatest path, because that is a file rather than the folder around it.
        let changed = planned.symmetric_difference(&needed).map(|(path, ..)| path).max();
        changed.map_or(Ok(()), |path| Err(Error::Changed(self.config.workspace.join(path))))
    }

    fn coverage(&self, store: &Store, target: &SnapshotId, earlier: Option<Digest>) -> Result<Coverage, Error> {
        let selection = selection_of(&store.objects.tree_or_empty(Some(target.root), &self.config.workspace)?);
        Ok(Coverage { target: Some(target.root), earlier, selection })
    }

    fn record(&self, store: &Store, coverage: &Coverage) -> Result<SnapshotId, Error> {
        let root = self.capture(store, coverage)?;
        if coverage.selection.is_some() { store.record_partial(root) } else { store.record(root) }
    }

    /// Stores the workspace's objects, and returns the root listing.
    fn capture(&self, store: &Store, coverage: &Coverage) -> Result<Digest, Error> {
        let workspace = &self.config.workspace;
        let root = open_workspace(workspace)?;
        // The global pool would not do, because these threads wait on the disk, and recurse deeply.
        let threads = available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        pool.map_err(io::Error::other).in_workspace(workspace)?.install(|| {
            let meter = Meter::new(self.listener.as_ref());
            let mut listing = scan(&self.config, store, &root, coverage, &meter)?;
            // With no latest snapshot to compare with, every file would pass for new.
            let knows_new = store.is_empty() || coverage.target.is_none() && store.latest().is_some();
            if coverage.selection.is_none() && knows_new && store.objects.blobs.is_empty() {
                adopt(&self.config, &store.objects, &mut listing)?;
            }
            save(&self.config, &store.objects, &root, listing, &meter).inspect(|_| meter.finish())
        })
    }

    /// Checks the contents that the steps need, and those that undoing them needs.
    fn verify(&self, store: &Store, steps: &[Step]) -> Result<(), Error> {
        // The search goes on past the first damaged file, since each check also clears the way for a good copy.
        let mut damaged = None;
        for step in flatten(steps) {
            for state in [&step.from, &step.to] {
                if let State::File { content, .. } = state
                    && !store.objects.is_intact(*content)?
                {
                    damaged.get_or_insert(&step.path);
                }
            }
        }
        let Some(path) = damaged else { return Ok(()) };
        store.forget_latest();
        Err(Error::Damaged(self.config.workspace.join(path)))
    }
}

fn open_workspace(real: &Path) -> Result<Dir, Error> {
    nofollow::folder(real).and_then(|folder| nofollow::subfolder(&folder, ".".as_ref())).in_workspace(real)
}
