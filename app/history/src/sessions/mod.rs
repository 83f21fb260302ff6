//! The saved sessions, whichever store holds them.

mod folders;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_config::{Config, Context, StoreKind, check_name};
use pinion_error::{Error, Result};
use pinion_session::{Body, Branch, Header, Tree};
use pinion_store::{self as store, JsonlStore, Listed, Log, MemoryStore, SqliteStore, Store};

use crate::export;
use crate::history::{SUBAGENT_KEY, label_text};

pub use folders::other_folder;

/// Sessions are in this folder of the agent directory, unless the user names another.
const SESSIONS_FOLDER: &str = "sessions";
/// The SQLite store's file, in the sessions' folder.
pub const DATABASE_FILE: &str = "sessions.db";

/// The session to open.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum SessionChoice {
    /// A new session.
    #[default]
    New,
    /// The one last used in this workspace, or a new one if there is none.
    Continue,
    /// The one at this path or location, or whose id begins like this. It goes on in its own workspace.
    /// A path with no file is where a new one is saved.
    Open(String),
    /// This workspace's session with this id, which is made if there is none.
    WithId(String),
    /// A copy of another, in this workspace.
    Fork {
        /// The original, named as [`Open`](Self::Open) takes it.
        source: String,
        /// The copy's id, if it is not to be a random one.
        id: Option<String>,
    },
    /// A new one that is saved nowhere.
    Unsaved,
}

/// The caller's choice of where sessions are kept, which replaces that of the settings.
#[derive(Clone)]
pub struct SessionOptions {
    /// One folder for all sessions.
    pub folder: Option<PathBuf>,
    /// The embedding program's store.
    pub store: Option<Arc<dyn Store>>,
}

/// Lists, finds, reads, exports and moves sessions. It needs no model.
///
/// It looks in both stores, so a change of `sessionStore` leaves no session behind.
pub struct Sessions {
    context: Context,
    own_store: Option<Arc<dyn Store>>,
    /// The real path of the workspace.
    pub workspace: PathBuf,
    /// The folder that holds both stores.
    pub folder: PathBuf,
    jsonl: Arc<dyn Store>,
    sqlite: Arc<dyn Store>,
    for_new: StoreKind,
    lists_children: bool,
}

impl Sessions {
    /// The sessions of the workspace that `config` is for.
    pub fn new(context: &Context, config: &Config, options: SessionOptions) -> Self {
        let named = options.folder.or_else(|| context.variables.path("PINION_SESSION_DIR"));
        let named = named.or_else(|| config.settings.session_dir.clone()).map(|folder| context.resolve(folder));
        let folder = named.clone().unwrap_or_else(|| context.agent_dir.join(SESSIONS_FOLDER));
        Self {
            context: context.clone(),
            own_store: options.store,
            workspace: config.workspace.clone(),
            jsonl: Arc::new(named.map_or_else(|| JsonlStore::by_workspace(folder.clone()), JsonlStore::flat)),
            sqlite: Arc::new(SqliteStore::new(folder.join(DATABASE_FILE))),
            for_new: config.settings.session_store,
            lists_children: false,
            folder,
        }
    }

    fn store(&self, kind: StoreKind) -> &dyn Store {
        &**self.own_store.as_ref().unwrap_or(if kind == StoreKind::Sqlite { &self.sqlite } else { &self.jsonl })
    }

    /// The store that new sessions are saved in.
    pub fn store_for_new(&self) -> &dyn Store {
        self.store(self.for_new)
    }

    /// The store that holds the session at `location`.
    pub fn store_of(&self, location: &str) -> &dyn Store {
        self.store(kind_of(location))
    }

    /// Opens or makes the chosen session, as its writer.
    pub fn open(&self, choice: &SessionChoice) -> Result<Box<dyn Log>> {
        let header = |id: Option<&String>| {
            let mut header = Header::new(&self.workspace);
            header.id = id.map(|id| check_name("session id", id)).transpose()?.map_or(header.id, Into::into);
            Ok::<_, Error>(header)
        };
        let (found, id) = match choice {
            SessionChoice::New => (None, None),
            SessionChoice::Continue => (self.here()?.into_iter().next(), None),
            SessionChoice::WithId(id) => (self.here()?.into_iter().find(|session| session.header.id == *id), Some(id)),
            SessionChoice::Open(reference) => return self.open_or_begin(reference),
            SessionChoice::Fork { source, id } => {
                let (location, mut header) = (self.find(source)?, header(id.as_ref())?);
                let mut original = self.store_of(&location).read(&location)?;
                header.parent_session = Some(location);
                return Ok(store::copy(&mut *original, self.store_for_new(), header)?);
            }
            SessionChoice::Unsaved => return Ok(MemoryStore::default().create(header(None)?)?),
        };
        Ok(match found {
            Some(Listed { location, .. }) => self.store_of(&location).open(&location)?,
            None => self.store_for_new().create(header(id)?)?,
        })
    }

    /// Opens a session as its writer. A path with no file is where a new one is saved.
    pub fn open_or_begin(&self, reference: &str) -> Result<Box<dyn Log>> {
        let location = self.find(reference)?;
        if self.own_store.is_none() && is_free_path(&location) {
            return Ok(JsonlStore::create_at(Path::new(&location), Header::new(&self.workspace)));
        }
        Ok(self.store_of(&location).open(&location)?)
    }

    /// Makes the lists hold subagents' sessions too. [`find`](Self::find) always looks at those.
    pub fn with_children(self) -> Self {
        Self { lists_children: true, ..self }
    }

    /// Leaves out the second of each session that is in both stores, as after a move that was cut short.
    pub fn without_duplicates(mut sessions: Vec<Listed>) -> Vec<Listed> {
        let mut first_kinds = HashMap::new();
        sessions.retain(|session| {
            let kind = kind_of(&session.location);
            *first_kinds.entry(identity(session).map(String::from)).or_insert(kind) == kind
        });
        sessions
    }

    /// Whether the session is a subagent's. What its requests cost is booked in its parent too.
    pub fn is_child(session: &Listed) -> bool {
        session.header.extra.contains_key(SUBAGENT_KEY)
    }

    /// This workspace's sessions, the last used first.
    pub fn here(&self) -> Result<Vec<Listed>> {
        self.shown(Some(&self.workspace))
    }

    /// Every workspace's sessions, the last used first.
    pub fn everywhere(&self) -> Result<Vec<Listed>> {
        self.shown(None)
    }

    fn shown(&self, workspace: Option<&Path>) -> Result<Vec<Listed>> {
        let mut sessions = self.in_both_stores(|store| store.list(workspace))?;
        sessions.retain(|session| self.lists_children || !Self::is_child(session));
        let is_misplaced = |session: &mut Listed| workspace.is_some_and(|it| it != Path::new(&session.header.cwd));
        for Listed { location, header, .. } in sessions.extract_if(.., is_misplaced) {
            let cause = if header.is_damaged() { "is damaged".into() } else { format!("refers to {:?}", header.cwd) };
            self.context.warn(format!(
                "Skipped the session {location}: it may belong to this folder, but its header {cause}. To resume it \
                 here, run `pinion --fork {location}`."
            ));
        }
        Ok(sessions)
    }

    /// Warns if the header of the session at `location` is damaged.
    pub fn warn_if_damaged(&self, location: &str, header: &Header) {
        if header.is_damaged() {
            self.context.warn(format!(
                "The header of the session {location} is damaged. Its entries were still loaded. For a copy with a new \
                 header, run `pinion --fork {location}` in the session's folder."
            ));
        }
    }

    fn in_both_stores(&self, list: impl Fn(&dyn Store) -> pinion_session::Result<Vec<Listed>>) -> Result<Vec<Listed>> {
        let mut sessions = list(self.store(StoreKind::Jsonl))?;
        if self.own_store.is_none() {
            sessions.extend(list(&*self.sqlite)?);
            sessions.sort_by_key(|session| std::cmp::Reverse(session.modified));
        }
        Ok(sessions)
    }

    /// The location for a path, a location, or an id or its start or end. A path need not have a file.
    pub fn find(&self, reference: &str) -> Result<String> {
        let path = self.context.resolve(reference);
        let is_path = reference.contains('/') || reference.ends_with(".jsonl") || path.is_file();
        if self.own_store.is_none() && is_path {
            return Ok(path.display().to_string());
        }
        let part = reference.to_lowercase();
        let is_whole = |session: &&Listed| session.header.id == reference || session.location == reference;
        // Ids begin with the time, so it is their ends that tell them apart.
        let is_part = |session: &&Listed| {
            let id = session.header.id.to_lowercase();
            !part.is_empty() && (id.starts_with(&part) || id.ends_with(&part))
        };
        for workspace in [Some(&*self.workspace), None] {
            let mut sessions = self.in_both_stores(|store| store.with_id(workspace, reference))?;
            if sessions.is_empty() {
                sessions = self.in_both_stores(|store| store.list(workspace))?;
            }
            let whole: Vec<_> = sessions.iter().filter(is_whole).collect();
            match &(if whole.is_empty() { sessions.iter().filter(is_part).collect() } else { whole })[..] {
                [] => {}
                [only] => return Ok(only.location.clone()),
                [last_used, other] if are_duplicates(last_used, other) => return Ok(last_used.location.clone()),
                several => {
                    let lines: String =
                        several.iter().take(10).map(|session| format!("\n  {}", session.location)).collect();
                    let count = several.len();
                    return Err(Error::Invalid(format!(
                        "{count} sessions match {reference:?}. Specify a longer id or a path:{lines}"
                    )));
                }
            }
        }
        Err(Error::Invalid(format!("No session matches {reference:?}. Run `pinion sessions --all` to list sessions.")))
    }

    /// Describes the session at `location` as a list would. It may lie outside the stores' folders.
    pub fn describe(&self, location: &str) -> Result<Listed> {
        let header = self.store_of(location).read(location)?.header().clone();
        let all = self.store_of(location).with_id(Some(Path::new(&header.cwd)), &header.id)?;
        let listed = all.into_iter().find(|session| session.location == location);
        let modified =
            || Path::new(location).metadata().and_then(|file| file.modified()).unwrap_or(std::time::UNIX_EPOCH);
        Ok(listed.unwrap_or_else(|| Listed { location: location.into(), header, modified: modified() }))
    }

    /// Opens a session to look at, even while it is in use. It is never changed.
    pub fn read(&self, location: &str) -> Result<Tree> {
        let tree = Tree::load(self.store_of(location).read(location)?)?;
        self.warn_if_damaged(location, tree.header());
        Ok(tree)
    }

    /// Opens the sessions on several threads, and gives each in order with what `look` has found in it.
    pub fn read_each<T: Send>(
        &self,
        listed: impl IntoIterator<Item = Listed>,
        look: impl Fn(&mut Tree) -> pinion_session::Result<T> + Sync,
    ) -> impl Iterator<Item = (Listed, Result<T>)> {
        store::in_parallel(listed, move |session| {
            let found = self.read(&session.location).and_then(|mut tree| Ok(look(&mut tree)?));
            (session, found)
        })
    }

    /// Writes a session as one HTML page, by default named for its id. Returns the page's path.
    pub fn export(&self, location: &str, page: Option<&Path>) -> Result<PathBuf> {
        export::page(&self.context, &mut self.read(location)?, page)
    }

    /// Deletes a session, unless it is in use.
    pub fn remove(&self, location: &str) -> Result<()> {
        Ok(self.store_of(location).remove(location)?)
    }

    /// Names a session that is not in use. A blank name clears it.
    pub fn rename(&self, location: &str, name: &str) -> Result<()> {
        let mut branch = Branch::main(Tree::load(self.store_of(location).open(location)?)?)?;
        branch.append(Body::SessionInfo { name: label_text(name) })?;
        Ok(branch.settle()?)
    }

    /// Moves a session to a store, and returns its location there. The original goes once the copy is synced.
    ///
    /// A move that is cut short can leave the session in both stores. Either location then serves to finish it.
    pub fn move_to(&self, location: &str, kind: StoreKind) -> Result<String> {
        let session = self.describe(location)?;
        let Header { cwd, id, .. } = &session.header;
        let namesakes = self.in_both_stores(|store| store.with_id(Some(Path::new(cwd)), id))?;
        let duplicate = namesakes.into_iter().find(|it| are_duplicates(it, &session));
        match duplicate {
            duplicate if kind_of(location) != kind => self.transfer(&session, duplicate, kind),
            Some(original) => self.transfer(&original, Some(session), kind),
            None => Ok(location.into()),
        }
    }

    fn transfer(&self, session: &Listed, earlier_copy: Option<Listed>, kind: StoreKind) -> Result<String> {
        let (location, to) = (&session.location, self.store(kind));
        let from = self.store_of(location);
        // The original is opened for writing, so that nothing is added to it during the copy.
        let mut original = from.open(location)?;
        let header = original.header().clone();
        if header.is_damaged() {
            let text = format!(
                "Cannot move the session {location}: its header is damaged. Run `pinion --fork {location}` and move \
                 the copy."
            );
            return Err(Error::Invalid(text));
        }
        // The copy's place would vouch for whatever folder the header names.
        let other = other_folder(&header, &self.workspace);
        let is_known = other.as_ref().map_or(Ok(()), |folder| self.check_folder(location, folder));
        if self.folder == self.context.agent_dir.join(SESSIONS_FOLDER) {
            is_known.clone()?;
        }
        let mut kept = None;
        if let Some(copy) = earlier_copy {
            let mut copied = to.read(&copy.location)?;
            if store::begins_with(&mut *original, &mut *copied)? {
                to.remove(&copy.location)?;
            } else if store::begins_with(&mut *copied, &mut *original)? {
                kept = Some((copy.location, copy.modified));
            }
        }
        let (moved, modified) = match kept {
            Some(kept) => kept,
            None => (store::copy(&mut *original, to, header)?.location().to_owned(), session.modified),
        };
        if is_known.is_ok() {
            self.remember_folder(&moved, other.as_ref().unwrap_or(&self.workspace))?;
        }
        to.set_modified(&moved, modified)?;
        drop(original);
        from.remove(location)?;
        Ok(moved)
    }
}

/// Whether they are one session in both stores.
fn are_duplicates(one: &Listed, other: &Listed) -> bool {
    identity(one) == identity(other) && kind_of(&one.location) != kind_of(&other.location)
}

fn identity(Listed { header, .. }: &Listed) -> [&str; 3] {
    [&header.id, &header.timestamp, &header.cwd]
}

fn kind_of(location: &str) -> StoreKind {
    SqliteStore::holding(location).map_or(StoreKind::Jsonl, |_| StoreKind::Sqlite)
}

fn is_free_path(location: &str) -> bool {
    match Path::new(location).metadata() {
        Ok(found) => found.is_file() && found.len() == 0,
        Err(_) => SqliteStore::holding(location).is_none(),
    }
}
