//! Taking, planning and restoring, each from its parts.

use std::collections::HashSet;
use std::io;
use std::num::NonZero;
use std::os::fd::AsFd;
use std::path::Path;
use std::thread::available_parallelism;

use crate::apply::Restorer;
use crate::diff::diff;
use crate::error::Context;
use crate::id::Digest;
use crate::plan::{State, Step, flatten};
use crate::rules::Rules;
use crate::save::Saver;
use crate::scan::scan;
use crate::store::Store;
use crate::{Config, Error, Plan, SnapshotId, nofollow, prune};

const MAX_THREADS: usize = 8;
const STACK_BYTES: usize = 32 << 20;

/// The snapshots of one workspace. Every call blocks, and any number of threads and processes may call at once.
pub struct Snapshots {
    config: Config,
    /// Those of the whole repository, if the workspace is a subfolder of one.
    whole: Option<Box<Snapshots>>,
}

impl Snapshots {
    /// Touches no file.
    pub fn new(config: Config) -> Snapshots {
        Snapshots { config, whole: None }
    }

    /// Saves all of the repository at `top` where it can. It saves only the workspace if git ignores that, or if the
    /// repository is past the limits.
    pub fn within(self, top: &Path) -> Snapshots {
        let whole = Snapshots::new(Config { workspace: top.into(), ..self.config.clone() });
        Snapshots { whole: (top != self.config.workspace).then(|| whole.into()), ..self }
    }

    /// Those that a plan was made from.
    fn of(&self, plan: &Plan) -> &Snapshots {
        self.whole.as_deref().filter(|whole| whole.config.workspace == plan.root).unwrap_or(self)
    }

    /// Saves the workspace, and now and then prunes the store.
    pub fn take(&self) -> Result<SnapshotId, Error> {
        match self.whole.as_ref().filter(|_| Rules::around(&self.config).is_in_repository()).map(|whole| whole.take()) {
            None | Some(Err(Error::TooManyFiles(_) | Error::TooLarge(_))) => {}
            Some(taken) => return taken,
        }
        let store = Store::open(&self.config)?;
        let taken = self.capture(&store, None).and_then(|root| store.record(root));
        // Half a snapshot should not keep a disk full.
        if matches!(taken, Err(Error::Store(..))) || prune::is_due(&store, &self.config.limits) {
            // The snapshot is good either way, and pruning will come round again.
            let _ = prune::prune(store, &self.config.limits);
        }
        taken
    }

    /// Works out how to restore a snapshot. It saves the workspace, and changes nothing in it.
    pub fn plan(&self, id: &SnapshotId) -> Result<Plan, Error> {
        match self.whole.as_ref().map(|whole| whole.plan(id)) {
            None | Some(Err(Error::Pruned)) => {}
            Some(planned) => return planned,
        }
        let store = Store::open(&self.config)?;
        store.require(id)?;
        let attempt = || {
            let before = store.record(self.capture(&store, Some(id.root))?)?;
            let (steps, skipped) = diff(&self.config, &store.objects, before.root, id.root)?;
            self.verify(&store, &steps)?;
            let changes = flatten(&steps).into_iter().filter_map(Step::change).collect();
            Ok(Plan { root: self.config.workspace.clone(), changes, skipped, before, target: id.clone(), steps })
        };
        match attempt() {
            // Reading every file again mends whatever the workspace still has.
            Err(Error::Damaged(_)) => {
                store.forget_latest();
                attempt()
            }
            other => other,
        }
    }

    /// Fails where [`restore`](Self::restore) would refuse, and changes nothing.
    pub fn check(&self, plan: &Plan) -> Result<(), Error> {
        self.of(plan).check_in(&Store::open(&self.of(plan).config)?, plan)
    }

    fn check_in(&self, store: &Store, plan: &Plan) -> Result<(), Error> {
        store.require(&plan.target)?;
        store.require(&plan.before)?;
        self.verify(store, &plan.steps)?;

        let now = self.capture(store, Some(plan.target.root))?;
        let (steps_now, _) = diff(&self.config, &store.objects, now, plan.target.root)?;
        let [planned, needed] = [&plan.steps, &steps_now]
            .map(|steps| flatten(steps).into_iter().map(|s| (&s.path, &s.from, &s.to)).collect::<HashSet<_>>());
        // The greatest path, because that is a file rather than the folder around it.
        let changed = planned.symmetric_difference(&needed).map(|(path, ..)| path).max();
        changed.map_or(Ok(()), |path| Err(Error::Changed(self.config.workspace.join(path))))
    }

    /// Carries out a plan, unless it would now be another plan.
    pub fn restore(&self, plan: &Plan) -> Result<(), Error> {
        let (workspace, store) = (&plan.root, Store::open(&self.of(plan).config)?);
        self.of(plan).check_in(&store, plan)?;
        let root = nofollow::real_folder(workspace).in_workspace(workspace)?;
        let restorer = Restorer { objects: &store.objects, workspace };
        restorer.folder(root.as_fd(), workspace, &plan.steps, None).map_err(|cause| {
            // A write through a memory map can get past the stat cache, and would stop every later try too.
            store.forget_latest();
            Error::Interrupted { before: plan.before.clone(), cause: Box::new(cause) }
        })
    }

    /// Stores the workspace's objects, and returns the root listing.
    fn capture(&self, store: &Store, target: Option<Digest>) -> Result<Digest, Error> {
        let workspace = &self.config.workspace;
        let root = nofollow::real_folder(workspace).in_workspace(workspace)?;
        // Not the global pool: these threads wait on the disk, and recurse deeply.
        let threads = available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        pool.map_err(io::Error::other).in_workspace(workspace)?.install(|| {
            let listing = scan(&self.config, store, root.as_fd(), target)?;
            let saver = Saver { objects: &store.objects, max_file_bytes: self.config.limits.max_file_bytes() };
            saver.folder(root.as_fd(), workspace, listing)
        })
    }

    /// Checks the contents that the steps need, and those that undoing them needs.
    fn verify(&self, store: &Store, steps: &[Step]) -> Result<(), Error> {
        // It goes on past the first, since each check also clears the way for a good copy.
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
