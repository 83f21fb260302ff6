//! Goes from one session to another, with the same options and plugins.

use std::path::{Path, PathBuf};

use pinion_config::{Config, Context};
use pinion_error::{Error, Result, UnknownFolder};
use pinion_history::{SessionChoice, Sessions, find_entry, lines_to, other_folder};
use pinion_loader::confirm;
use pinion_runtime::access::Step;
use pinion_session::{Header, NodeId};
use pinion_store::{self as store, JsonlStore, Log, MemoryStore, Store};
use serde_json::json;

use super::AgentSession;
use crate::options::Options;

/// A session to go on in.
#[derive(Clone, Debug, PartialEq)]
pub enum NextSession {
    /// An empty session, with this one's model.
    New,
    /// An empty session, with this location as its `parentSession`.
    NewWithParent(String),
    /// A saved session, named as [`SessionChoice::Open`] takes it.
    Open(String),
    /// A copy of a session file. It keeps its id where it can, and its folder if that is known or the user agrees.
    Import(PathBuf),
    /// A copy of the branch up to just before the entry with this id.
    Fork(String),
    /// A copy of the whole branch.
    Clone,
}

impl NextSession {
    /// The session that a plugin's step leads to, if it leaves this one.
    pub fn of_step(step: &Step) -> Option<Self> {
        match step {
            Step::NewSession => Some(Self::New),
            Step::Fork(entry) => Some(Self::Fork(entry.clone())),
            Step::Open(reference) => Some(Self::Open(reference.clone())),
            _ => None,
        }
    }

    /// The reason that plugins are given.
    fn reason(&self) -> &'static str {
        match self {
            Self::New | Self::NewWithParent(_) => "new",
            Self::Open(_) | Self::Import(_) => "resume",
            Self::Fork(_) | Self::Clone => "fork",
        }
    }
}

impl AgentSession {
    /// Opens another session, and closes this one. On an error, this one goes on as it was.
    pub async fn switch(&self, next: NextSession) -> Result<Self> {
        let hold = self.agent().hold()?;
        hold.unless_aborted(self.ask_to_leave(&next)).await.ok_or(pinion_agent::Error::Aborted)??;
        let (reason, session) = (next.reason(), self.open_beside(next, |options| options)?);
        let jobs = self.environment().jobs.list().into_iter().filter(|job| job.is_running());
        let stopped: Vec<_> = jobs.map(|job| format!("\n  {}", pinion_types::one_line(&job.label, 100))).collect();
        self.close_for(reason).await?;
        if !stopped.is_empty() {
            self.lane
                .host
                .context
                .inform(format!("Stopped the previous session's background jobs:{}", stopped.concat()));
        }
        Ok(session)
    }

    /// Lets plugins forbid that the user goes on in `next`, and asks the user about a folder that only its file names.
    /// [`switch`](Self::switch) does this itself.
    pub async fn ask_to_leave(&self, next: &NextSession) -> Result<()> {
        self.start().await;
        let leaf = self.leaf_id();
        let resuming = |target: &str| json!({"reason": "resume", "targetSessionFile": target});
        let (event, data) = match next {
            NextSession::New | NextSession::NewWithParent(_) => ("session_before_switch", json!({"reason": "new"})),
            NextSession::Open(target) => ("session_before_switch", resuming(target)),
            NextSession::Import(path) => ("session_before_switch", resuming(&path.to_string_lossy())),
            NextSession::Fork(id) => ("session_before_fork", json!({"entryId": id, "position": "before"})),
            NextSession::Clone => ("session_before_fork", json!({"entryId": leaf, "position": "at"})),
        };
        self.lane.hooks.decide(event, false, || data.clone()).await.map_err(Error::Blocked)?;
        let options = self.options();
        if let Some(unknown) = unknown_folder(&options, next)
            && confirm(options.ui.as_deref(), UnknownFolder::QUESTION, unknown.explanation()).await
        {
            options.allow_folder(&unknown)?;
        }
        Ok(())
    }

    /// Opens another session, while this one goes on. It gets what `adapt` makes of this one's options.
    pub fn open_beside(&self, next: NextSession, adapt: impl FnOnce(Options) -> Options) -> Result<Self> {
        let (reason, mut options) = (next.reason(), adapt(Options { name: None, ..self.options() }));
        let setup = self.agent().setup();
        let (context, earlier) = (options.context()?, self.loaded().config.clone());
        let mut config = Config::load(&options.quiet().context()?, &earlier.workspace, Some(&earlier))?;
        let (sessions, memory) = (Sessions::new(&context, &config, options.session_options()), MemoryStore::default());
        let saves = self.origin.options.session != SessionChoice::Unsaved;
        let store = if saves { sessions.store_for_new() } else { &memory };
        let (location, goes_on_here) =
            (self.location(), !matches!(next, NextSession::Open(_) | NextSession::Import(_)));
        let lane = options.lane.take();
        (options.provider, options.model, options.thinking) =
            (None, goes_on_here.then(|| setup.model.reference()), goes_on_here.then_some(setup.thinking.level));
        let mut labels = Vec::new();
        let log = match &next {
            NextSession::New => store.create(Header::new(&config.workspace))?,
            NextSession::NewWithParent(parent) => {
                let mut header = Header::new(&config.workspace);
                header.parent_session = Some(parent.clone());
                store.create(header)?
            }
            NextSession::Open(reference) => sessions.open_or_begin(reference)?,
            NextSession::Import(path) => import(&context, &sessions, &options.resolve(path), store)?,
            NextSession::Fork(_) | NextSession::Clone => {
                let mut header = Header::new(&config.workspace);
                header.parent_session = saves.then(|| location.clone());
                let branch = self.lane.history().branch();
                let mut tree = branch.tree();
                let leaf: Option<NodeId> = match &next {
                    NextSession::Fork(id) => tree.parent(find_entry(&tree, id)?),
                    _ => branch.leaf(),
                };
                labels.extend(tree.labels()?.into_iter().map(|(node, label)| (tree.id(node).to_owned(), label)));
                options.lane = lane;
                store.import(header, &mut lines_to(&mut tree, leaf))?
            }
        };
        let is_import = matches!(next, NextSession::Import(_));
        options.session = match next {
            NextSession::Open(reference) => SessionChoice::Open(reference),
            _ if !saves => SessionChoice::Unsaved,
            NextSession::New | NextSession::NewWithParent(_) => SessionChoice::New,
            _ => SessionChoice::Fork { source: location, id: None },
        };
        if let Some(home) = other_folder(log.header(), &config.workspace) {
            // An imported session has another folder only if its original was checked.
            if !is_import {
                sessions.check_folder(log.location(), &home)?;
            }
            // The user's word on trust was about the folder that is left.
            (options.workspace, options.trust_project) = (home, options.trust_project.filter(|trusts| !trusts));
            config = Config::load(&options.context()?, &options.workspace, None)?;
        }
        // With the same engine, the next session has nothing to compile.
        let mut session = Self::assemble(options, self.origin.engine.clone(), Some((self, config, log)))?;
        // A label is an entry of its own, which may lie on a branch that was not copied.
        for (id, label) in labels.iter().filter(|(id, _)| session.with_tree(|tree, _| tree.find(id).is_some())) {
            session.set_label(id, Some(label))?;
        }
        session.set_overrides(self.overrides());
        session.start_reason = reason;
        Ok(session)
    }
}

/// A session that cannot be read has none. Opening it tells why.
fn unknown_folder(options: &Options, next: &NextSession) -> Option<UnknownFolder> {
    let sessions = || options.quiet().sessions().ok();
    let log = match next {
        NextSession::Open(reference) => {
            let sessions = sessions()?;
            let location = sessions.find(reference).ok()?;
            sessions.store_of(&location).read(&location).ok()?
        }
        NextSession::Import(path) => {
            JsonlStore::flat(PathBuf::new()).read(&options.resolve(path).to_string_lossy()).ok()?
        }
        _ => return None,
    };
    sessions()?.check_folder(log.location(), &other_folder(log.header(), &options.workspace)?).err()
}

fn import(context: &Context, sessions: &Sessions, path: &Path, store: &dyn Store) -> Result<Box<dyn Log>> {
    let mut original = JsonlStore::flat(PathBuf::new()).read(&path.to_string_lossy())?;
    let workspace = &sessions.workspace;
    let (mut header, fresh) = (original.header().clone(), Header::new(workspace));
    let other = other_folder(&header, workspace).filter(|folder| folder.is_dir());
    let checked = other.map(|folder| sessions.check_folder(original.location(), &folder));
    if let Some(Err(UnknownFolder { folder, .. })) = &checked {
        context.warn(format!("The copy continues in this folder, not in its original folder {folder:?}."));
    }
    if !matches!(checked, Some(Ok(()))) {
        header.cwd = fresh.cwd;
    }
    match store::copy(&mut *original, store, header.clone()) {
        Err(pinion_session::Error::Exists { .. }) => {
            header.id = fresh.id;
            Ok(store::copy(&mut *original, store, header)?)
        }
        copied => Ok(copied?),
    }
}
