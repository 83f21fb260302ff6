//! Records what git would run before the agent changes anything, so that what it plants can be found afterwards.
//!
//! The record is a locked file. If pinion is killed, the next start finds it unlocked and does the check.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use pinion_files::{Draft, PRIVATE, Replacement, nofollow};
use pinion_sandbox::extension::{
    Access, AnyPath, Context, Environment, Layout, RepositoryGuard, id_of, identity, is_under,
};
use pinion_sandbox::{Permission, Policy};
use pinion_toolchains::detach_hard_links;

use crate::planted::{Baseline, CheckContext, is_named_by, warning};
use crate::program::add_git_setting;
use crate::repositories::Repositories;
use crate::repository::EXECUTED;
use crate::scan::{Content, Scan};
use crate::{config, remotes, stand_ins};

const MAX_CONFIG_BYTES: u64 = 1 << 20;
const RECORDS_FOLDER: &str = "unchecked";

/// Guards git's hooks and configs for one policy.
pub struct GitGuard {
    repositories: Arc<Repositories>,
    state: Mutex<State>,
    /// The paths that the user has let the agent write to.
    trusted: Mutex<Vec<PathBuf>>,
}

#[derive(Default)]
struct State {
    /// The baseline is there from the first change until a check that no command outlives.
    baseline: Option<Baseline>,
    record: Option<(PathBuf, File)>,
    /// The layout whose writable folders the baseline covers.
    covered: Weak<Layout>,
    /// The folders whose nested repositories are guarded already.
    searched: Vec<AnyPath>,
    lacks_mounts: bool,
}

impl GitGuard {
    /// Makes a guard that has no baseline yet.
    pub fn new(repositories: Arc<Repositories>) -> Self {
        Self { repositories, state: Mutex::default(), trusted: Mutex::default() }
    }

    /// Watches the paths again whose permission has ended. What was written while it held becomes the baseline.
    fn end_trust(&self, policy: &Policy, baseline: Option<&mut Baseline>) {
        let has_ended =
            |path: &mut PathBuf| !policy.is_granted(&Permission::Write { path: path.to_string_lossy().into() });
        let ended: Vec<_> = self.trusted.lock().unwrap().extract_if(.., has_ended).collect();
        let Some(baseline) = baseline.filter(|_| !ended.is_empty()) else { return };
        let mut now = Scan::of(&baseline.roots, &baseline.skipped).contents(&baseline.guarded);
        let is_ended = |path: &Path| ended.iter().any(|trusted| is_named_by(trusted, path, &baseline.guarded));
        now.retain(|path, _| is_ended(path));
        baseline.contents.retain(|(path, _)| !is_ended(path));
        baseline.add(now);
    }

    fn save_record(&self, policy: &Policy, state: &mut State) -> io::Result<()> {
        let (Some(baseline), Some(state_dir)) = (&mut state.baseline, &policy.config.state_dir) else {
            return Ok(());
        };
        baseline.lacks_mounts = state.lacks_mounts;
        baseline.trusted = self.trusted_paths(policy);
        // A program's own sandbox lies within a session's, whose check covers it.
        if baseline.roots.is_empty() || !policy.config.label.is_empty() {
            return Ok(());
        }
        let new_path = || {
            let session = format!("{} {self:p} {:?}", std::process::id(), SystemTime::now());
            state_dir.join(RECORDS_FOLDER).join(format!("{}.json", id_of(policy.project(), &session)))
        };
        let path = state.record.as_ref().map_or_else(new_path, |(path, _)| path.clone());
        // The draft stays locked for as long as it is open.
        match Draft::holding(&path, PRIVATE, &serde_json::to_vec(baseline)?).and_then(Draft::replace) {
            Ok(lock) => state.record = Some((path, lock)),
            // An agent directory that is read-only on purpose must not stop all work.
            Err(error)
                if [io::ErrorKind::PermissionDenied, io::ErrorKind::ReadOnlyFilesystem].contains(&error.kind()) => {}
            Err(error) => return Err(error).context(format_args!("cannot save {}", path.display())),
        }
        Ok(())
    }

    fn trusted_paths(&self, policy: &Policy) -> Vec<AnyPath> {
        self.trusted.lock().unwrap().iter().chain(policy.allowed_writes()).cloned().map(Into::into).collect()
    }

    /// Takes a change that the host has made for a command into the baseline.
    fn accept_change(&self, policy: &Policy, path: &Path) -> io::Result<()> {
        let state = &mut *self.state.lock().unwrap();
        if let Some((baseline, content)) = state.baseline.as_mut().zip(Content::at(path)) {
            baseline.contents.retain(|(known, _)| **known != *path);
            baseline.add([(path.into(), content)]);
        }
        self.save_record(policy, state)
    }
}

#[async_trait::async_trait]
impl RepositoryGuard for GitGuard {
    fn is_executed(&self, path: &Path) -> bool {
        let mut inside = path.iter().skip_while(|name| !name.eq_ignore_ascii_case(".git")).peekable();
        inside.next().is_some()
            && (inside.peek().is_none()
                || inside.any(|name| EXECUTED.iter().any(|known| name.eq_ignore_ascii_case(known))))
    }

    fn trust(&self, path: PathBuf) {
        self.trusted.lock().unwrap().push(path);
    }

    fn note_lack_of_mounts(&self, policy: &Policy) -> io::Result<()> {
        let state = &mut *self.state.lock().unwrap();
        if std::mem::replace(&mut state.lacks_mounts, true) { Ok(()) } else { self.save_record(policy, state) }
    }

    fn has_baseline(&self, policy: &Policy) -> bool {
        let is_covered =
            |state: &State| state.baseline.is_some() && state.covered.ptr_eq(&Arc::downgrade(&policy.layout()));
        self.state.try_lock().is_ok_and(|state| is_covered(&state))
    }

    /// Adds the writable folders that the baseline lacks. So each is listed once for each check.
    fn take_baseline(&self, policy: &Policy) -> io::Result<()> {
        // Which remotes are the user's is settled before the agent can add any.
        self.repositories.trusted_remotes(policy);
        let (state, layout) = (&mut *self.state.lock().unwrap(), policy.layout());
        self.end_trust(policy, state.baseline.as_mut());
        let known = state.baseline.as_ref().map_or(&[][..], |baseline| &baseline.roots);
        let is_new = |path: &Path| path != policy.private_temp() && !known.iter().any(|root| is_under(path, root));
        let roots = layout.rules.boundaries_of(Access::Writable).filter(|path| is_new(path));
        let roots: Vec<AnyPath> = roots.map(Into::into).collect();
        let closed = layout.rules.roots().filter(|(_, access)| [Access::Cache, Access::Protected].contains(access));
        let skipped: Vec<AnyPath> =
            closed.map(|(path, _)| path).chain([policy.private_temp()]).map(Into::into).collect();
        let scan = Scan::of(&roots, &skipped);
        detach_hard_links(&scan.package_folders)?;
        self.repositories.guard_nested(policy, &scan, &state.searched);
        state.searched.extend(roots.iter().filter(|root| !state.searched.contains(root)).cloned().collect::<Vec<_>>());

        let (layout, baseline) = (policy.layout(), state.baseline.get_or_insert_default());
        layout.make_guarded_folders();
        let guarded = layout.rules.boundaries_of(Access::Guarded).map(AnyPath::from);
        let guarded: Vec<_> = guarded.filter(|it| !baseline.guarded.contains(it)).collect();
        baseline.add(scan.contents(&guarded));
        baseline.mounted.extend(guarded.iter().filter_map(|path| Some((path.clone(), identity(path)?))));
        baseline.guarded.extend(guarded);
        baseline.roots.extend(roots);
        baseline.skipped = skipped;
        self.save_record(policy, state)?;
        state.covered = Arc::downgrade(&layout);
        Ok(())
    }

    fn has_unchecked_changes(&self) -> bool {
        self.state.try_lock().map_or(true, |state| state.baseline.is_some())
    }

    fn set_aside_planted(&self, policy: &Policy) -> Option<String> {
        let state = &mut *self.state.lock().unwrap();
        let baseline = state.baseline.as_mut()?;
        let (is_idle, busy_times) = policy.take_busy_times();
        baseline.trusted = self.trusted_paths(policy);
        let context = CheckContext {
            busy_times,
            state_dir: policy.config.state_dir.as_deref(),
            is_harmless_change: &|path, old, new| self.repositories.is_harmless_change(policy, path, old, new),
        };
        let findings = baseline.check(&context);
        if is_idle {
            state.baseline = None;
            state.record.take().into_iter().for_each(|(path, _)| _ = fs::remove_file(path));
        } else if let Err(error) = self.save_record(policy, state) {
            policy.warn(format!("The sandbox {error}."));
        }
        warning(&findings)
    }

    async fn configure(&self, policy: &Policy, layout: &Layout, environment: &mut Environment) -> io::Result<()> {
        if environment.has_mounts {
            let covers = stand_ins::cover_tracked(policy, &self.repositories.own.paths, &layout.masked).await?;
            for setting in stand_ins::SETTINGS.into_iter().filter(|_| !covers.is_empty()) {
                add_git_setting(&mut environment.variables, setting);
            }
            environment.replaced_files.extend(covers);
            environment.replaced_folders.extend(stand_ins::generated_hooks(policy, layout));
        }
        Ok(())
    }

    fn configs_replaced_by(&self, from: &Path, to: &Path) -> Vec<PathBuf> {
        if from.ends_with("config.lock") && to.ends_with("config") { self.repositories.configs() } else { Vec::new() }
    }

    /// A change that is not allowed is left out, and git is told that it was made, so that an install does not fail.
    async fn replace_config(&self, policy: &Policy, config: &Path) -> io::Result<()> {
        let lock = config.with_extension("lock");
        let (old, new) = (read_config(config)?, read_config(&lock)?);
        let permission = || Permission::GitConfig {
            path: config.to_string_lossy().into(),
            change: config::describe_change(&old, &new),
        };
        let is_allowed = self.repositories.is_harmless_change(policy, config, &old, &new)
            || policy.request_for_command(permission()).await.is_ok();
        // The user may have changed the file while the question was open.
        if is_allowed && read_config(config)? == old {
            remotes::record_added(policy.config.state_dir.as_deref(), config, &old, &new)?;
            // A mount is attached to the file, and would not pass to another.
            Replacement { in_place: true, ..Replacement::default() }.write_real(config, new.as_bytes())?;
            self.accept_change(policy, config)?;
        } else {
            policy.note("That change to the git config was not applied, although git reported no error.");
        }
        nofollow::remove(&lock)
    }
}

fn read_config(path: &Path) -> io::Result<String> {
    let bytes = nofollow::read(path, MAX_CONFIG_BYTES)?;
    if bytes.len() as u64 == MAX_CONFIG_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// Does the check for each session that was killed before its own. Returns a warning if anything was planted.
pub fn check_interrupted_sessions(state_dir: &Path) -> Option<String> {
    let is_harmless_change = |_: &Path, old: &str, new: &str| {
        config::is_harmless_change(old, new) && remotes::new_destinations([old, ""], new, &[]).is_empty()
    };
    let context =
        CheckContext { busy_times: Vec::new(), state_dir: Some(state_dir), is_harmless_change: &is_harmless_change };
    let mut findings = Vec::new();
    for path in fs::read_dir(state_dir.join(RECORDS_FOLDER)).ok()?.flatten().map(|entry| entry.path()) {
        let Ok(record) = File::open(&path) else { continue };
        // A live session replaces its record, and the old one is then unlocked.
        let is_current = || Some(std::os::unix::fs::MetadataExt::ino(&record.metadata().ok()?) == identity(&path)?.1);
        if path.extension().is_none() || record.try_lock().is_err() || is_current() != Some(true) {
            continue;
        }
        if let Ok(mut baseline) = serde_json::from_reader::<_, Baseline>(io::BufReader::new(&record)) {
            findings.extend(baseline.check(&context));
        }
        let _ = fs::remove_file(path);
    }
    warning(&findings).map(|text| format!("An earlier session ended before its files were checked. {text}"))
}
