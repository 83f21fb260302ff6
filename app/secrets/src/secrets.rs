//! The secrets of one session, kept up to date as its files change.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, RwLock};
use std::time::{Duration, Instant};

use memchr::memmem;

use crate::classify::{self, Secret};
use crate::files::{self, Files, Kind};
use crate::table::{Entry, Table};
use crate::{Refusal, dotenv, names, placeholder, restore};

/// This many folders are listed at once. A thread lists the rest while the first request is on its way.
const NEAR_FOLDERS: usize = 64;
/// This many folders cost less to check than a command does to start.
const ALWAYS_SWEPT_FOLDERS: usize = 32;
/// In a larger tree, checking every folder takes at most one part in this many of the time.
const SWEEP_SHARE: u32 = 100;
/// How far ahead of that share it may get when a text suggests a new file.
const SUSPECT_CREDIT: Duration = Duration::from_secs(100);
const MAX_MENTIONS: usize = 32;
const MAX_PATH_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 64;
/// The most that another machine can add.
const MAX_ADOPTED_BYTES: usize = 16 << 20;

/// A variable of the environment that may hold a secret.
pub struct Variable {
    /// The variable's name.
    pub name: String,
    /// The variable's value.
    pub value: String,
    /// It is known to be a key, whatever its name and its value look like.
    pub is_key: bool,
    /// Commands get it.
    pub is_passed: bool,
}

/// Where a session's secrets are.
pub struct Config {
    /// The real path of the folder that the agent works in.
    pub workspace: PathBuf,
    /// The user's home folder.
    pub home: Option<PathBuf>,
    /// The variables that commands are not given unasked.
    pub variables: Vec<Variable>,
    /// The real paths of files whose values the user lets the model see.
    pub shown: Vec<PathBuf>,
    /// Whether the sandbox is on, and secrets are to be masked. It is asked each time that it matters.
    pub is_on: Box<dyn Fn() -> bool + Send + Sync>,
    /// Whether commands cannot read the file at a real path.
    pub hides: Box<dyn Fn(&Path) -> bool + Send + Sync>,
}

/// The secrets of one session. Clones share them, and the default has none.
///
/// A value stays secret after its file has changed or gone, since a log or a running server may still have it.
#[derive(Clone, Default)]
pub struct Secrets(Option<Arc<Inner>>);

/// Secrets on their way from the machine that has their files to the one that masks them.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Known(Vec<Entry>);

struct Inner {
    config: Config,
    has_files: bool,
    /// No file is touched before the first use.
    state: Mutex<Option<State>>,
    table: RwLock<Arc<Table>>,
}

struct State {
    files: Files,
    entries: Vec<Entry>,
    /// The places in `entries`, by the variable's name.
    by_name: HashMap<String, Vec<usize>>,
    is_table_stale: bool,
    /// When the sweeps so far are paid for: the routine ones, and those on suspicion.
    paid_for: [Instant; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Effort {
    /// Only the files that are known.
    Known,
    /// New files are loaded too, if looking for them is cheap or has not been done for a while.
    Routine,
    /// There is a sign of a new file.
    Suspect,
}

impl Secrets {
    /// It reads no file yet.
    pub fn new(config: Config) -> Self {
        Self::with(config, true)
    }

    /// The secrets of a session whose files are on another machine. It learns of those through [`adopt`](Self::adopt).
    pub fn without_files(config: Config) -> Self {
        Self::with(config, false)
    }

    fn with(config: Config, has_files: bool) -> Self {
        Self(Some(Arc::new(Inner { config, has_files, state: Mutex::default(), table: RwLock::default() })))
    }

    /// The secrets that were found since the last call with this counter, if there are any.
    pub fn found_since(&self, count: &mut usize) -> Option<Known> {
        let state = self.0.as_ref()?.lock();
        let new = state.as_ref()?.entries.get(*count..).filter(|new| !new.is_empty())?;
        *count += new.len();
        Some(Known(new.into()))
    }

    /// Masks from now on what another machine has found.
    pub fn adopt(&self, Known(entries): Known) {
        let Some(inner) = &self.0 else { return };
        let mut state = inner.lock();
        let state = state.get_or_insert_with(|| inner.begin());
        let size = |entry: &Entry| size_of::<Entry>() + entry.value.len() + entry.name.len() + entry.label.len();
        let mut bytes: usize = state.entries.iter().map(size).sum();
        for entry in entries.into_iter().filter(|entry| !entry.value.is_empty()) {
            bytes += size(&entry);
            if bytes <= MAX_ADOPTED_BYTES {
                state.entries.push(Entry { label: placeholder::label(&entry.label), ..entry });
            }
        }
        state.is_table_stale = true;
        inner.publish(state);
    }

    fn active(&self) -> Option<&Arc<Inner>> {
        self.0.as_ref().filter(|inner| (inner.config.is_on)())
    }

    pub(crate) fn is_on(&self) -> bool {
        self.active().is_some()
    }

    /// It is empty while the sandbox is off.
    pub(crate) fn table(&self) -> Arc<Table> {
        self.active().map(|inner| inner.table()).unwrap_or_default()
    }

    /// Takes up new and changed files.
    pub fn refresh(&self) {
        self.active().inspect(|inner| inner.refresh(Effort::Routine, []));
    }

    /// Loads changed files, and does not wait for the walk of a large tree.
    pub fn refresh_known(&self) {
        self.active().inspect(|inner| inner.refresh(Effort::Known, []));
    }

    /// Loads the near files even while the sandbox is off, since an earlier run's placeholders are then still restored.
    pub fn load(&self) {
        self.0.as_ref().inspect(|inner| inner.refresh(Effort::Known, []));
    }

    /// Takes up a file that is about to be read, if it is a `.env` file. It can be anywhere.
    pub fn notice(&self, path: &Path) {
        self.active().filter(|_| files::is_dotenv(path)).inspect(|it| it.refresh(Effort::Known, [path.into()]));
    }

    /// Refreshes, and looks harder if `text` suggests a file that is not known yet.
    pub fn prepare_for(&self, text: &[u8], is_suspect: bool) {
        let Some(inner) = self.active() else { return };
        let is_suspect = is_suspect || mentions(text).next().is_some() || assigns_a_secret(text);
        let effort = if is_suspect { Effort::Suspect } else { Effort::Routine };
        inner.refresh(effort, inner.mentioned(text, &inner.config.workspace));
    }

    /// Loads the files that a command line names. Returns whether it names a `.env` file.
    pub fn prepare_for_command(&self, line: &[u8], folder: &Path) -> bool {
        self.active().inspect(|inner| inner.refresh(Effort::Routine, inner.mentioned(line, folder)));
        mentions(line).next().is_some()
    }

    /// The first placeholder in `text` that stands for a secret. It is found even if the sandbox has been turned off.
    pub fn placeholder_in(&self, text: &str) -> Option<String> {
        let inner = self.0.as_ref().filter(|_| placeholder::has_placeholder(text.as_bytes()))?;
        inner.refresh(Effort::Suspect, []);
        let table = inner.table();
        placeholder::find_all(text.as_bytes()).map(|range| &text[range]).find(|it| table.knows(it)).map(Into::into)
    }

    /// Returns what to save at `real` in place of `old`, for `new` content that has placeholders.
    ///
    /// With `is_from_model`, a secret's placeholder is refused even in a file that has no secret, where it would pass
    /// for the value. Without, it is text there, as in a plugin's log.
    pub fn restore(&self, real: &Path, old: &[u8], new: &[u8], is_from_model: bool) -> Result<Vec<u8>, Refusal> {
        let Some(inner) = &self.0 else { return Ok(new.into()) };
        let is_dotenv = files::is_dotenv(real);
        inner.refresh(Effort::Suspect, is_dotenv.then(|| real.into()));
        let table = inner.table();
        let restored = restore::restore(&table, old, new, |found| is_dotenv || is_from_model && table.knows(found))?;
        if !(inner.config.is_on)() {
            return Ok(restored.content);
        }
        // A variable may have got a new name, under which its value is as secret.
        let is_watched = |state: &&mut State| if inner.has_files { state.files.is_watched(real) } else { is_dotenv };
        if let Some(state) = inner.lock().as_mut().filter(is_watched) {
            inner.learn_file(state, real, Kind::Dotenv, &restored.content);
            inner.publish(state);
        }
        restored.check_masked(&inner.table())
    }
}

impl Inner {
    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap()
    }

    fn table(&self) -> Arc<Table> {
        self.table.read().unwrap().clone()
    }

    fn refresh(self: &Arc<Self>, effort: Effort, named: impl IntoIterator<Item = PathBuf>) {
        let mut state = self.lock();
        let state = state.get_or_insert_with(|| self.begin());
        if !self.has_files {
            return self.publish(state);
        }
        named.into_iter().for_each(|path| state.files.add_file(&path));
        if effort != Effort::Known {
            state.sweep(effort == Effort::Suspect);
            state.files.walk(usize::MAX);
        }
        for (real, kind, content) in state.files.changed() {
            self.learn_file(state, &real, kind, &content);
        }
        self.publish(state);
    }

    fn begin(self: &Arc<Self>) -> State {
        let mut state = State {
            files: Files::new(&self.config.workspace, self.config.home.clone()),
            entries: Vec::new(),
            by_name: HashMap::new(),
            is_table_stale: false,
            paid_for: [Instant::now(); 2],
        };
        for Variable { name, value, is_key, is_passed } in &self.config.variables {
            let found =
                if *is_key { classify::spellings(name, value) } else { classify::secrets_of(name, value, value) };
            state.learn(vec![(name, found)], *is_passed);
        }
        if self.has_files && state.files.walk(NEAR_FOLDERS) {
            let inner = Arc::downgrade(self);
            let step = |inner: Arc<Self>| inner.lock().as_mut().is_some_and(|state| state.files.walk(NEAR_FOLDERS));
            // Without the thread, the first refresh that needs the rest does the work.
            _ = std::thread::Builder::new().spawn(move || {
                while inner.upgrade().is_some_and(step) {
                    std::thread::sleep(Duration::from_micros(100));
                }
            });
        }
        state
    }

    fn learn_file(&self, state: &mut State, real: &Path, kind: Kind, content: &[u8]) {
        let is_hidden = self.has_files && (self.config.hides)(real);
        // A link must not bring in the user's other secrets, which could then be guessed at.
        let is_foreign = is_hidden && kind == Kind::Dotenv && !files::is_dotenv(real);
        if is_foreign || self.config.shown.iter().any(|shown| shown == real) {
            return;
        }
        let (text, ..) = encoding_rs::UTF_8.decode(content);
        if kind == Kind::GitConfig {
            return state.learn(classify::secrets_in_git_config(&text), !is_hidden);
        }
        let assignments = dotenv::parse(&text);
        let found = assignments.iter().map(|it| (&*it.name, classify::secrets_of(&it.name, &it.value, &it.written)));
        state.learn(found.collect(), !is_hidden);
    }

    fn publish(&self, state: &mut State) {
        if std::mem::take(&mut state.is_table_stale) {
            *self.table.write().unwrap() = Arc::new(Table::new(state.entries.clone()));
        }
    }

    /// The `.env` files that a text names, and that commands can read.
    fn mentioned(&self, text: &[u8], folder: &Path) -> Vec<PathBuf> {
        let paths = mentions(text).take(if self.has_files { MAX_MENTIONS } else { 0 });
        let paths = paths.collect::<BTreeSet<_>>().into_iter().filter_map(|path| {
            let path = folder.join(pinion_files::expand_home(path, self.config.home.as_deref())?);
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        });
        paths.filter(|path| !(self.config.hides)(path)).collect()
    }
}

impl State {
    fn sweep(&mut self, is_suspect: bool) {
        let (start, paid_for) = (Instant::now(), &mut self.paid_for[usize::from(is_suspect)]);
        let credit = if is_suspect { SUSPECT_CREDIT } else { Duration::ZERO };
        if self.files.folders() <= ALWAYS_SWEPT_FOLDERS || *paid_for <= start + credit {
            self.files.sweep();
            *paid_for = start.max(*paid_for) + start.elapsed() * SWEEP_SHARE;
        }
    }

    /// Takes the secrets of one file. A name that has several values there gets a label for each.
    fn learn(&mut self, found: Vec<(&str, Vec<Secret>)>, is_readable: bool) {
        let mut counts = HashMap::<_, usize>::new();
        for (name, secrets) in found.into_iter().filter(|(_, secrets)| !secrets.is_empty()) {
            let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
            let number = if *count > 1 { format!(".v{count}") } else { String::new() };
            let known = self.by_name.entry(name.into()).or_default();
            for Secret { text: value, place, part } in secrets {
                let same =
                    known.iter().find(|at| self.entries[**at].value == value && self.entries[**at].place == place);
                if let Some(entry) = same.map(|at| &mut self.entries[*at]) {
                    self.is_table_stale |= is_readable && !entry.is_readable;
                    entry.is_readable |= is_readable;
                    continue;
                }
                let label = placeholder::label(&format!("{name}{number}{part}"));
                known.push(self.entries.len());
                self.entries.push(Entry { value, place, name: name.into(), label, is_readable });
                self.is_table_stale = true;
            }
        }
    }
}

/// The words of a text that are paths of `.env` files.
fn mentions(text: &[u8]) -> impl Iterator<Item = &str> {
    let is_in_path = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/._-~@+".contains(byte) || !byte.is_ascii();
    let begins_name = move |at: &usize| text[..*at].last().is_none_or(|byte| *byte == b'/' || !is_in_path(&byte));
    memmem::find_iter(text, ".env").filter(begins_name).filter_map(move |at| {
        let start = at - text[..at].iter().rev().take(MAX_PATH_BYTES).take_while(is_in_path).count();
        let end = at + text[at..].iter().take(MAX_PATH_BYTES).take_while(is_in_path).count();
        str::from_utf8(&text[start..end]).ok().filter(|path| files::is_dotenv(path.as_ref()))
    })
}

/// Whether something like `API_TOKEN=` is among the first assignments of a text.
fn assigns_a_secret(text: &[u8]) -> bool {
    memchr::memchr_iter(b'=', text).take(MAX_MENTIONS * 8).any(|at| {
        let name =
            text[..at].iter().rev().take(MAX_NAME_BYTES).take_while(|it| it.is_ascii_uppercase() || **it == b'_');
        str::from_utf8(&text[at - name.count()..at]).is_ok_and(names::has_secret_word)
    })
}
