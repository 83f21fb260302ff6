//! The saved sessions, whichever store holds them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_session::store::{self, JsonlStore, Listed, Log, SqliteStore, Store};
use pinion_session::{Body, Branch, Header, Tree};
use serde::Deserialize;

use crate::config::Config;
use crate::{Error, Options, Result, session_folder};

/// Sessions are in this folder of the agent directory, unless the user names another.
pub(crate) const FOLDER: &str = "sessions";
pub(crate) const DATABASE_FILE: &str = "sessions.db";
/// The header of a child agent's session has this field.
pub(crate) const CHILD_MARK: &str = "subagent";

/// Where new sessions are saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum StoreKind {
    /// A file for each, as pi has it.
    #[default]
    Jsonl,
    /// One database.
    Sqlite,
}

impl std::str::FromStr for StoreKind {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "jsonl" => Ok(Self::Jsonl),
            "sqlite" => Ok(Self::Sqlite),
            _ => Err(format!("there is no session store {name:?}; use jsonl or sqlite")),
        }
    }
}

impl TryFrom<String> for StoreKind {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        name.parse()
    }
}

/// Lists, finds, reads, exports and moves sessions. It needs no model.
///
/// It looks in both stores, so a change of `sessionStore` leaves no session behind.
pub struct Sessions {
    options: Options,
    workspace: PathBuf,
    /// Where both stores are.
    pub(crate) folder: PathBuf,
    jsonl: Arc<dyn Store>,
    sqlite: Arc<dyn Store>,
    for_new: StoreKind,
    lists_children: bool,
}

impl Sessions {
    /// The sessions that `options` would choose from.
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self::with(options, &Config::load(options, &options.workspace)?))
    }

    pub(crate) fn with(options: &Options, config: &Config) -> Self {
        let named = options.session_dir.clone().or_else(|| options.variables.path("PINION_SESSION_DIR"));
        let named = named.or_else(|| config.settings.session_dir.clone()).map(|folder| options.resolve(folder));
        let folder = named.clone().unwrap_or_else(|| config.agent_dir.join(FOLDER));
        Self {
            options: options.clone(),
            workspace: config.workspace.clone(),
            jsonl: Arc::new(named.map_or_else(|| JsonlStore::by_workspace(folder.clone()), JsonlStore::flat)),
            sqlite: Arc::new(SqliteStore::new(folder.join(DATABASE_FILE))),
            for_new: config.settings.session_store,
            lists_children: false,
            folder,
        }
    }

    fn store(&self, kind: StoreKind) -> &dyn Store {
        &**self.options.store.as_ref().unwrap_or(if kind == StoreKind::Sqlite { &self.sqlite } else { &self.jsonl })
    }

    pub(crate) fn store_for_new(&self) -> &dyn Store {
        self.store(self.for_new)
    }

    pub(crate) fn store_of(&self, location: &str) -> &dyn Store {
        self.store(kind_of(location))
    }

    /// A path with no file is where a new one is saved.
    pub(crate) fn open_or_begin(&self, reference: &str) -> Result<Box<dyn Log>> {
        let location = self.find(reference)?;
        if self.options.store.is_none() && is_free_path(&location) {
            return Ok(JsonlStore::create_at(Path::new(&location), Header::new(&self.workspace)));
        }
        Ok(self.store_of(&location).open(&location)?)
    }

    /// Makes the lists hold child agents' sessions too. [`find`](Self::find) always looks at those.
    pub fn with_children(self) -> Self {
        Self { lists_children: true, ..self }
    }

    /// Leaves out the second of each session that is in both stores, as after a move that was cut short.
    pub fn without_twins(sessions: Vec<Listed>) -> Vec<Listed> {
        let mut kept: Vec<Listed> = Vec::new();
        for session in sessions {
            if !kept.iter().any(|earlier| are_twins(earlier, &session)) {
                kept.push(session);
            }
        }
        kept
    }

    /// Whether it is a child agent's. What its requests cost is booked in its parent too.
    pub fn is_child(session: &Listed) -> bool {
        session.header.extra.contains_key(CHILD_MARK)
    }

    /// This workspace's, the last used first.
    pub fn here(&self) -> Result<Vec<Listed>> {
        self.shown(Some(&self.workspace))
    }

    /// Every workspace's, the last used first.
    pub fn everywhere(&self) -> Result<Vec<Listed>> {
        self.shown(None)
    }

    fn shown(&self, workspace: Option<&Path>) -> Result<Vec<Listed>> {
        let mut sessions = self.list(workspace)?;
        sessions.retain(|session| self.lists_children || !Self::is_child(session));
        let is_astray = |session: &mut Listed| workspace.is_some_and(|it| it != Path::new(&session.header.cwd));
        for Listed { location, header, .. } in sessions.extract_if(.., is_astray) {
            let cause = if header.is_damaged() { "is damaged".into() } else { format!("names {:?}", header.cwd) };
            self.options.warn(format!(
                "The session {location} may be of this folder, but its header {cause}, so it is left out. \
                 To go on with it here, use --fork."
            ));
        }
        Ok(sessions)
    }

    pub(crate) fn warn_if_damaged(&self, location: &str, header: &Header) {
        if header.is_damaged() {
            self.options.warn(format!(
                "The header of the session {location} is damaged. Its entries are read all the same. \
                 For a copy with a new header, use --fork in the session's folder."
            ));
        }
    }

    fn list(&self, workspace: Option<&Path>) -> Result<Vec<Listed>> {
        let mut sessions = self.store(StoreKind::Jsonl).list(workspace)?;
        if self.options.store.is_none() {
            sessions.extend(self.sqlite.list(workspace)?);
            sessions.sort_by_key(|session| std::cmp::Reverse(session.modified));
        }
        Ok(sessions)
    }

    /// The location for a path, a location, or an id or its start or end. A path need not have a file.
    pub fn find(&self, reference: &str) -> Result<String> {
        let path = self.options.resolve(reference);
        let is_path = reference.contains('/') || reference.ends_with(".jsonl") || path.is_file();
        if self.options.store.is_none() && is_path {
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
            let sessions = self.list(workspace)?;
            let whole: Vec<_> = sessions.iter().filter(is_whole).collect();
            match &(if whole.is_empty() { sessions.iter().filter(is_part).collect() } else { whole })[..] {
                [] => {}
                [only] => return Ok(only.location.clone()),
                [last_used, other] if are_twins(last_used, other) => return Ok(last_used.location.clone()),
                several => {
                    let lines: String =
                        several.iter().take(10).map(|session| format!("\n  {}", session.location)).collect();
                    let count = several.len();
                    return Err(Error::Invalid(format!(
                        "{count} sessions match {reference:?}. Give more of the id, or a path:{lines}"
                    )));
                }
            }
        }
        Err(Error::Invalid(format!("No session matches {reference:?}. `pinion sessions --all` lists them.")))
    }

    /// What a list would hold for the session at `location`, which may lie outside the stores' folders.
    pub fn describe(&self, location: &str) -> Result<Listed> {
        let header = self.store_of(location).read(location)?.header().clone();
        let listed = self
            .store_of(location)
            .list(Some(Path::new(&header.cwd)))?
            .into_iter()
            .find(|session| session.location == location);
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

    /// Writes a session as one HTML page, by default named for its id. Returns the page's path.
    pub fn export(&self, location: &str, page: Option<&Path>) -> Result<PathBuf> {
        crate::export::page(&self.options, &mut self.read(location)?, page)
    }

    /// Deletes a session, unless it is in use.
    pub fn remove(&self, location: &str) -> Result<()> {
        Ok(self.store_of(location).remove(location)?)
    }

    /// Names a session that is not in use. A blank name clears it.
    pub fn rename(&self, location: &str, name: &str) -> Result<()> {
        let mut branch = Branch::main(Tree::load(self.store_of(location).open(location)?)?)?;
        branch.append(Body::SessionInfo { name: crate::history::one_line(name) })?;
        Ok(branch.settle()?)
    }

    /// Moves a session to a store, and returns its location there. The original goes once the copy is synced.
    ///
    /// A move that is cut short can leave the session in both stores. Either location then serves to finish it.
    pub fn move_to(&self, location: &str, kind: StoreKind) -> Result<String> {
        let session = self.describe(location)?;
        let twin = self.list(Some(Path::new(&session.header.cwd)))?.into_iter().find(|it| are_twins(it, &session));
        match twin {
            twin if kind_of(location) != kind => self.transfer(&session, twin, kind),
            Some(original) => self.transfer(&original, Some(session), kind),
            None => Ok(location.into()),
        }
    }

    fn transfer(&self, session: &Listed, earlier_copy: Option<Listed>, kind: StoreKind) -> Result<String> {
        let (location, to) = (&session.location, self.store(kind));
        let from = self.store_of(location);
        // As its writer, so that nothing is added behind the copy's back.
        let mut original = from.open(location)?;
        let header = original.header().clone();
        if header.is_damaged() {
            let text =
                format!("The session {location} is not moved, because its header is damaged. Move a --fork of it.");
            return Err(Error::Invalid(text));
        }
        // The copy's place would vouch for whatever folder the header names.
        let other = session_folder::other_folder(&header, &self.workspace);
        let is_known = other.as_ref().map_or(Ok(()), |folder| session_folder::check(&self.options, location, folder));
        if self.folder == self.options.agent_dir()?.join(FOLDER) {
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
            session_folder::remember(&self.options, &moved, other.as_ref().unwrap_or(&self.workspace))?;
        }
        to.set_modified(&moved, modified)?;
        drop(original);
        from.remove(location)?;
        Ok(moved)
    }
}

/// Whether they are one session in both stores.
fn are_twins(one: &Listed, other: &Listed) -> bool {
    let [first, second] = [one, other].map(|Listed { header, .. }| (&header.id, &header.timestamp, &header.cwd));
    first == second && kind_of(&one.location) != kind_of(&other.location)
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
