//! Goes from one session to another, with the same options and plugins.

use std::path::{Path, PathBuf};

use pinion_session::store::{self, JsonlStore, Log, MemoryStore, Store};
use pinion_session::{Header, NodeId};
use serde_json::json;

use super::AgentSession;
use crate::config::Config;
use crate::confirm::confirm;
use crate::history::{self, Opened};
use crate::{Error, Options, Result, SessionChoice, Sessions, UnknownFolder, session_folder};

/// A session to go on in.
#[derive(Clone, Debug, PartialEq)]
pub enum NextSession {
    /// An empty one, with this one's model.
    New,
    /// The same, with this location as its `parentSession`.
    NewWithParent(String),
    /// A saved one, named as [`SessionChoice::Open`] takes it.
    Open(String),
    /// A copy of a session file. It keeps its id where it can, and its folder if that is known or the user agrees.
    Import(PathBuf),
    /// A copy of the branch up to just before the entry with this id.
    Fork(String),
    /// A copy of the whole branch.
    Clone,
}

impl NextSession {
    /// As plugins are told it.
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
        self.close_for(reason).await?;
        Ok(session)
    }

    /// Lets plugins forbid that the user goes on in `next`, and asks the user about a folder that only its file names.
    /// [`switch`](Self::switch) does this itself.
    pub async fn ask_to_leave(&self, next: &NextSession) -> Result<()> {
        self.start().await;
        let leaf = self.with_tree(|tree, leaf| leaf.map(|leaf| tree.id(leaf).to_owned()));
        let (event, data) = match next {
            NextSession::New | NextSession::NewWithParent(_) => ("session_before_switch", json!({"reason": "new"})),
            NextSession::Open(target) => ("session_before_switch", resuming(target)),
            NextSession::Import(path) => ("session_before_switch", resuming(&path.to_string_lossy())),
            NextSession::Fork(id) => ("session_before_fork", json!({"entryId": id, "position": "before"})),
            NextSession::Clone => ("session_before_fork", json!({"entryId": leaf, "position": "at"})),
        };
        self.lane.gate(event, false, || data.clone()).await.map_err(Error::Blocked)?;
        let options = self.options();
        if let Some(unknown) = unknown_folder(&options, next)
            && confirm(&options, UnknownFolder::QUESTION, unknown.explanation()).await
        {
            unknown.allow(&options)?;
        }
        Ok(())
    }

    /// Opens another session, while this one goes on. It gets what `adapt` makes of this one's options.
    pub fn open_beside(&self, next: NextSession, adapt: impl FnOnce(Options) -> Options) -> Result<Self> {
        let (reason, session) = (next.reason(), self.open_next(next, adapt(Options { name: None, ..self.options() }))?);
        session.set_overrides(self.overrides());
        _ = session.lane.start_reason.set(reason);
        Ok(session)
    }

    fn open_next(&self, next: NextSession, mut options: Options) -> Result<Self> {
        let setup = self.agent().setup();
        let mut config = self.lane.gear().loadout.config.load_again(&options.quiet())?;
        let (sessions, memory) = (Sessions::with(&options, &config), MemoryStore::default());
        let saves = self.lane.shared.options.session != SessionChoice::Unsaved;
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
            NextSession::Import(path) => import(&options, &options.resolve(path), store, &config.workspace)?,
            NextSession::Fork(_) | NextSession::Clone => {
                let mut header = Header::new(&config.workspace);
                header.parent_session = saves.then(|| location.clone());
                let branch = self.lane.history().branch();
                let mut tree = branch.tree();
                let leaf: Option<NodeId> = match &next {
                    NextSession::Fork(id) => tree.parent(history::find(&tree, id)?),
                    _ => branch.leaf(),
                };
                labels.extend(tree.labels()?.into_iter().map(|(node, label)| (tree.id(node).to_owned(), label)));
                options.lane = lane;
                store.import(header, &mut history::lines_to(&mut tree, leaf))?
            }
        };
        let is_import = matches!(next, NextSession::Import(_));
        options.session = match next {
            NextSession::Open(reference) => SessionChoice::Open(reference),
            _ if !saves => SessionChoice::Unsaved,
            NextSession::New | NextSession::NewWithParent(_) => SessionChoice::New,
            _ => SessionChoice::Fork { source: location, id: None },
        };
        if let Some(home) = session_folder::other_folder(log.header(), &config.workspace) {
            // An imported session has another folder only if its original was checked.
            if !is_import {
                session_folder::check(&options, log.location(), &home)?;
            }
            // The user's word on trust was about the folder that is left.
            (options.workspace, options.trust_project) = (home, options.trust_project.filter(|trusts| !trusts));
            config = Config::load(&options, &options.workspace)?;
        }
        let loader = self.lane.shared.loader.again(&options);
        let opened = Opened::with(&loader.options, config, Some(log))?;
        let session = Self::assemble(options, loader, opened, Some(&self.lane.shared))?;
        // A label is an entry of its own, which may lie on a branch that was not copied.
        for (id, label) in labels.iter().filter(|(id, _)| session.with_tree(|tree, _| tree.find(id).is_some())) {
            session.set_label(id, Some(label))?;
        }
        Ok(session)
    }
}

fn resuming(target: &str) -> serde_json::Value {
    json!({"reason": "resume", "targetSessionFile": target})
}

/// A session that cannot be read has none. Opening it tells why.
fn unknown_folder(options: &Options, next: &NextSession) -> Option<UnknownFolder> {
    let log = match next {
        NextSession::Open(reference) => {
            let sessions = Sessions::new(&options.quiet()).ok()?;
            let location = sessions.find(reference).ok()?;
            sessions.store_of(&location).read(&location).ok()?
        }
        NextSession::Import(path) => {
            JsonlStore::flat(PathBuf::new()).read(&options.resolve(path).to_string_lossy()).ok()?
        }
        _ => return None,
    };
    session_folder::check(options, log.location(), &session_folder::other_folder(log.header(), &options.workspace)?)
        .err()
}

fn import(options: &Options, path: &Path, store: &dyn Store, workspace: &Path) -> Result<Box<dyn Log>> {
    let mut original = JsonlStore::flat(PathBuf::new()).read(&path.to_string_lossy())?;
    let (mut header, fresh) = (original.header().clone(), Header::new(workspace));
    let other = session_folder::other_folder(&header, workspace).filter(|folder| folder.is_dir());
    match other.map(|folder| session_folder::check(options, original.location(), &folder)) {
        Some(Ok(())) => {}
        Some(Err(UnknownFolder { folder, .. })) => {
            options.warn(format!("The copy goes on in this folder, and not in {folder:?}, which its file names."));
            header.cwd = fresh.cwd;
        }
        None => header.cwd = fresh.cwd,
    }
    match store::copy(&mut *original, store, header.clone()) {
        Err(pinion_session::Error::Exists { .. }) => {
            header.id = fresh.id;
            Ok(store::copy(&mut *original, store, header)?)
        }
        copied => Ok(copied?),
    }
}
