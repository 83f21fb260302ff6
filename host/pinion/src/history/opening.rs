//! Opens the session that the options choose, with the settings and the policy of its workspace.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_agent::{Note, Transcript};
use pinion_sandbox::Policy;
use pinion_session::store::{self, Log, MemoryStore, Store};
use pinion_session::{Branch, Header, MAIN_LANE, Tree};

use super::History;
use crate::config::Config;
use crate::{Error, Notice, Options, Result, SessionChoice, Sessions, confinement, session_folder};

const MAX_ID_BYTES: usize = 128;

pub(crate) struct Opened {
    pub config: Config,
    pub policy: Arc<Policy>,
    pub history: Arc<History>,
    pub sessions_folder: PathBuf,
}

impl Opened {
    pub fn new(options: &Options) -> Result<Self> {
        Self::with(options, Config::load(options, &options.workspace)?, None)
    }

    /// `log` takes the place of the one that the options choose.
    pub fn with(options: &Options, mut config: Config, log: Option<Box<dyn Log>>) -> Result<Self> {
        let lane = check_name("lane name", options.lane.as_deref().unwrap_or(MAIN_LANE))?;
        let sessions = Sessions::with(options, &config);
        let mut tree = Tree::load(log.map_or_else(|| open_log(options, &sessions, &config.workspace), Ok)?)?;
        sessions.warn_if_damaged(tree.location(), tree.header());
        let notices = options.notices.clone();
        tree.on_warning(move |warning| notices(Notice::Warning(warning)));
        if let Some(home) = other_workspace(&tree, &config.workspace)? {
            session_folder::check(options, tree.location(), &home)?;
            options.warn(format!(
                "This session goes on in its own folder, {}. To bring it here, use --fork.",
                home.display()
            ));
            config = Config::load(options, &home)?;
        } else if options.session != SessionChoice::Unsaved && options.store.is_none() {
            // Without the note, the user is only asked when they open the session from another folder.
            _ = session_folder::remember(options, tree.location(), &config.workspace);
        }
        let branch = Branch::open(Arc::new(Mutex::new(tree)), lane)?;
        let tree = branch.tree();
        if let lines @ 1.. = tree.damaged_lines().saturating_sub(tree.header().is_damaged().into()) {
            options.warn(format!("Skipped {lines} damaged line(s) in {}.", tree.location()));
        }
        drop(tree);
        let history = Arc::new(History::new(branch));
        // The original may still be running, and its queue is its own.
        if matches!(options.session, SessionChoice::Fork { .. }) && !history.unsettled()?.is_empty() {
            history.note(&Note::Settled { steering: Default::default(), follow_up: Default::default() })?;
        }
        confinement::check_interrupted_sessions(options, &config);
        let policy = Arc::new(confinement::policy(options, &config)?);
        Ok(Self { config, policy, history, sessions_folder: sessions.folder })
    }
}

fn open_log(options: &Options, sessions: &Sessions, workspace: &Path) -> Result<Box<dyn Log>> {
    let header = |id: Option<&String>| {
        let mut header = Header::new(workspace);
        header.id = id.map(|id| check_name("session id", id)).transpose()?.map_or(header.id, Into::into);
        Result::Ok(header)
    };
    let (found, id) = match &options.session {
        SessionChoice::New => (None, None),
        SessionChoice::Continue => (sessions.here()?.into_iter().next().map(|session| session.location), None),
        SessionChoice::WithId(id) => (
            sessions.here()?.into_iter().find(|session| session.header.id == *id).map(|session| session.location),
            Some(id),
        ),
        SessionChoice::Open(reference) => return sessions.open_or_begin(reference),
        SessionChoice::Fork { source, id } => {
            let (location, mut header) = (sessions.find(source)?, header(id.as_ref())?);
            let mut original = sessions.store_of(&location).read(&location)?;
            header.parent_session = Some(location);
            return Ok(store::copy(&mut *original, sessions.store_for_new(), header)?);
        }
        SessionChoice::Unsaved => return Ok(MemoryStore::default().create(header(None)?)?),
    };
    Ok(match found {
        Some(location) => sessions.store_of(&location).open(&location)?,
        None => sessions.store_for_new().create(header(id)?)?,
    })
}

fn other_workspace(tree: &Tree, current: &Path) -> Result<Option<PathBuf>> {
    let (cwd, location) = (Path::new(&tree.header().cwd), tree.location());
    match cwd.canonicalize() {
        _ if !cwd.is_absolute() => Ok(None),
        Ok(real) => Ok(Some(real).filter(|real| real != current)),
        Err(cause) => Err(Error::Invalid(format!(
            "The session was held in {}, which cannot be used: {cause}. To go on in this folder, use --fork {location}",
            cwd.display()
        ))),
    }
}

pub(crate) fn check_name<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_fit =
        name.starts_with(is_edge) && name.ends_with(is_edge) && name.chars().all(|c| is_edge(c) || "._-".contains(c));
    if is_fit && name.len() <= MAX_ID_BYTES {
        return Ok(name);
    }
    Err(Error::Invalid(format!(
        "{name:?} cannot be a {what}. Use up to {MAX_ID_BYTES} letters, digits, `.`, `_` and `-`, with a letter or digit at each end."
    )))
}
