//! Opens the session that the options choose, with the settings and the policy of its workspace.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_agent::{Note, Transcript};
use pinion_config::{Config, Context, Mirror, check_name};
use pinion_confinement::check_interrupted_sessions;
use pinion_error::{Error, Result};
use pinion_history::{History, SessionChoice, Sessions, other_folder};
use pinion_remote::{Home, Remote, RemoteSession};
use pinion_rewind::{LocalFiles, Rewinder, SavedFiles};
use pinion_sandbox::Policy;
use pinion_secrets::Secrets;
use pinion_session::{Branch, MAIN_LANE, Tree};
use pinion_store::Log;

use crate::options::Options;

pub(crate) struct Opened {
    pub config: Arc<Config>,
    remote: Option<Arc<Remote>>,
    pub policy: Arc<Policy>,
    pub history: Arc<History>,
    sessions_folder: PathBuf,
}

impl Opened {
    /// `given` takes the place of the settings and the log that the options lead to.
    pub fn new(options: &Options, context: &Context, given: Option<(Config, Box<dyn Log>)>) -> Result<Self> {
        let (is_given, (config, log)) = (given.is_some(), given.unzip());
        let mut config = config.map_or_else(|| Config::load(context, &options.workspace, None), Ok)?;
        let lane = check_name("lane name", options.lane.as_deref().unwrap_or(MAIN_LANE))?;
        let sessions = Sessions::new(context, &config, options.session_options());
        let mut tree = Tree::load(log.map_or_else(|| sessions.open(&options.session), Ok)?)?;
        sessions.warn_if_damaged(tree.location(), tree.header());
        let warn = context.warning_sink();
        tree.on_warning(move |warning| warn(warning));
        let (cwd, location) = (Path::new(&tree.header().cwd), tree.location());
        if cwd.is_absolute()
            && let Err(cause) = cwd.canonicalize()
        {
            return Err(Error::Invalid(format!(
                "Cannot use the session's folder {}: {cause}. To resume it here, run `pinion --fork {location}`",
                cwd.display()
            )));
        }
        if let Some(home) = other_folder(tree.header(), &config.workspace) {
            sessions.check_folder(location, &home)?;
            let shown = Mirror::shown(&home);
            context.warn(format!(
                "Resuming this session in its original folder, {shown}. To resume it here instead, use --fork."
            ));
            config = Config::load(context, &home, None)?;
        } else if options.session != SessionChoice::Unsaved && options.store.is_none() {
            // Without the note, the user is only asked when they open the session from another folder.
            _ = sessions.remember_folder(location, &config.workspace);
        }
        let remote = Remote::of(context, &config.workspace, options.sandbox)?;
        if remote.is_some() {
            // Connecting has brought the project's files up to date.
            config = Config::load(context, &config.workspace, is_given.then_some(&config))?;
        }
        let branch = Branch::open(Arc::new(Mutex::new(tree)), lane)?;
        let tree = branch.tree();
        if let lines @ 1.. = tree.damaged_lines().saturating_sub(tree.header().is_damaged().into()) {
            let noun = if lines == 1 { "line" } else { "lines" };
            context.warn(format!("Skipped {lines} damaged {noun} in {}.", tree.location()));
        }
        drop(tree);
        let history = Arc::new(History::new(branch));
        // The original may still be running, and its queue is its own.
        if matches!(options.session, SessionChoice::Fork { .. }) && !history.unsettled()?.is_empty() {
            history.note(&Note::Settled { steering: Default::default(), follow_up: Default::default() })?;
        }
        check_interrupted_sessions(context);
        let policy = options.sandbox_options().policy(context, &config)?;
        Ok(Self { config: config.into(), remote, policy, history, sessions_folder: sessions.folder })
    }

    /// Sets the sandbox up on the other machine, if the workspace is on one.
    pub fn open_remote(
        &self,
        options: &Options,
        context: &Context,
        secrets: Secrets,
    ) -> Result<Option<Arc<RemoteSession>>> {
        let open = |remote| {
            let home = Home { context: context.clone(), policy: self.policy.clone(), secrets, ui: options.ui.clone() };
            RemoteSession::open(remote, home, &self.config, options.more_folders.clone())
        };
        self.remote.clone().map(open).transpose()
    }

    /// Makes the session's rewinder, which warns of a rewind that was cut short.
    pub fn rewinder(&self, context: &Context, remote: Option<Arc<RemoteSession>>) -> Rewinder {
        let location = PathBuf::from(self.history.branch().tree().location());
        let files: Arc<dyn SavedFiles> = match remote {
            Some(remote) => remote,
            None => Arc::new(LocalFiles::new(context, &self.config, &self.policy, &self.sessions_folder, &location)),
        };
        let project = if self.remote.is_some() { &self.config.workspace } else { self.policy.project() };
        Rewinder::new(context, project, files, self.history.clone())
    }
}

impl Options {
    /// Opens the chosen session as its writer, to plan and make rewinds. It needs no model.
    pub fn rewinder(&self) -> Result<Rewinder> {
        let context = self.context()?;
        let opened = Opened::new(self, &context, None)?;
        let is_new = |lane: &&String| opened.history.branch().tree().lanes().all(|(name, _)| name != *lane);
        if let Some(lane) = self.lane.as_ref().filter(is_new) {
            return Err(Error::Invalid(format!(
                "The session has no lane {lane:?}. Run `pinion sessions` to list lanes."
            )));
        }
        Ok(opened.rewinder(&context, opened.open_remote(self, &context, Secrets::default())?))
    }
}
