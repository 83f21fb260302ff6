//! What the loop and the flows share.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::collections::HashMap;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pinion::Options;
use pinion::types::{Model, ThinkingLevel};
use pinion_rpc::answer::Answer;
use pinion_rpc::{Command, Offers, Refusal, Status, Tone};
use pinion_tui::{Editor, Terminal, Viewport};
use tokio::sync::{Mutex, MutexGuard, Notify, watch};
use tokio::task::spawn_local;
use tokio::time::Instant;

use super::activity::Activity;
use super::dialog::Stack;
use super::inbox::{self, Inbox, Mail};
use super::link::Link;
use super::look::{Look, Wishes};
use super::menu::Menu;
use super::opening::Start;
use super::outside::Presence;
use super::plugin_ui::Exhibits;
use super::transcript::{Item, Transcript};

/// What a frame shows.
#[derive(Default)]
pub struct State {
    pub transcript: Transcript,
    pub viewport: Viewport,
    pub editor: Editor,
    pub menu: Menu,
    /// Takes the editor's place while the transcript is searched.
    pub search: Option<Editor>,
    pub activity: Activity,
    pub exhibits: Exhibits,
    /// Plugins' open dialogs and surfaces, by id, each with a surface's lines. Taking one out closes it.
    pub asked: HashMap<String, watch::Sender<Vec<String>>>,
    /// When the conversation is next shown anew, the notes from this item on stay.
    pub kept_notes: Option<usize>,
    /// This user has queued a message or stopped the run, so the queue is theirs to take back.
    pub owns_queue: bool,
    /// The models that `/scoped-models` chose for this run.
    pub scope: Option<Vec<(Model, Option<ThinkingLevel>)>>,
    pub is_unfolded: bool,
    pub shows_thinking: bool,
    /// The last key outside a dialog, and when it came.
    pub last_key: Option<(String, Instant)>,
    /// When the user last did something that a dialog should not break into.
    pub typed_at: Option<Instant>,
}

pub struct App {
    /// Only drawing borrows this directly. All else goes through [`state`](Self::state).
    pub shown: RefCell<State>,
    pub dialogs: Stack,
    pub terminal: RefCell<Terminal>,
    /// The terminal's columns and rows, as last drawn.
    pub size: watch::Sender<(u16, u16)>,
    pub presence: Cell<Presence>,
    pub inbox: Arc<Inbox>,
    pub wishes: RefCell<Wishes>,
    pub look: RefCell<Rc<Look>>,
    pub options: RefCell<Options>,
    pub link: OnceCell<Rc<Link>>,
    pub status: watch::Sender<Arc<Status>>,
    pub offers: RefCell<Arc<Offers>>,
    /// Esc was pressed.
    pub interrupted: Notify,
    turn: Mutex<()>,
    pub ending: Cell<Option<Result<ExitCode>>>,
}

/// Prompts and commands take turns, so that they count in the order typed.
pub type Turn<'a> = MutexGuard<'a, ()>;

/// The app with the session that is open in it.
#[derive(Clone)]
pub struct Chat {
    pub app: Rc<App>,
    pub link: Rc<Link>,
}

/// The parts of the answer to a command. It returns from the function if the command fails.
macro_rules! answer {
    ($asking:expr, $pattern:pat => $parts:expr) => {
        match $asking.await? {
            $pattern => $parts,
            _ => anyhow::bail!("The session's answer is to another command."),
        }
    };
}
pub(super) use answer;

impl std::ops::Deref for Chat {
    type Target = Rc<App>;

    fn deref(&self) -> &Rc<App> {
        &self.app
    }
}

impl App {
    /// Takes the terminal.
    pub fn open(options: Options, start: &Start) -> Result<Rc<Self>> {
        let (inbox, wishes) = (Arc::<Inbox>::default(), Wishes::new(start));
        let options = Options { notices: inbox.notices(), ..options };
        let look = Look::load(&options, &wishes)?;
        let terminal = Terminal::open(look.abilities, look.is_fullscreen()).context("The terminal cannot be set up")?;
        look.problems.iter().for_each(|problem| inbox.note(Tone::Warning, problem));
        Ok(Rc::new(Self {
            shown: State { shows_thinking: look.shows_thinking(), ..State::default() }.into(),
            dialogs: Stack::default(),
            size: watch::Sender::new(terminal.size()),
            terminal: terminal.into(),
            presence: Presence::Here.into(),
            inbox,
            wishes: wishes.into(),
            look: Rc::new(look).into(),
            options: options.into(),
            link: OnceCell::new(),
            status: Default::default(),
            offers: RefCell::default(),
            interrupted: Notify::new(),
            turn: Mutex::new(()),
            ending: None.into(),
        }))
    }

    /// Asks for a frame too.
    pub fn state(&self) -> RefMut<'_, State> {
        self.inbox.wake.notify_one();
        self.shown.borrow_mut()
    }

    pub fn look(&self) -> Rc<Look> {
        self.look.borrow().clone()
    }

    pub fn options(&self) -> Options {
        self.options.borrow().clone()
    }

    /// `None` until a session is open.
    pub fn chat(self: &Rc<Self>) -> Option<Chat> {
        Some(Chat { app: self.clone(), link: self.link.get()?.clone() })
    }

    pub fn status(&self) -> Arc<Status> {
        self.status.borrow().clone()
    }

    pub fn offers(&self) -> Arc<Offers> {
        self.offers.borrow().clone()
    }

    /// Adds to the transcript, after all that the session has sent so far.
    pub fn add(&self, item: Item) {
        self.inbox.post(Mail::Item(item));
    }

    pub fn tell(&self, text: impl AsRef<str>) {
        self.inbox.note(Tone::Info, text.as_ref());
    }

    pub fn fail(&self, error: impl Into<anyhow::Error>) {
        self.inbox.note(Tone::Error, &format!("{:#}", error.into()));
    }

    /// Shows a few words for a moment.
    pub fn flash(&self, text: impl Into<String>) {
        const SHOWN_FOR: Duration = Duration::from_secs(2);
        self.state().activity.flash = Some((text.into(), Instant::now() + SHOWN_FOR));
    }

    pub fn end(&self, ending: Result<ExitCode>) {
        self.ending.set(Some(ending));
        self.inbox.wake.notify_one();
    }

    pub fn has_ended(&self) -> bool {
        let ending = self.ending.take();
        let has_ended = ending.is_some();
        self.ending.set(ending);
        has_ended
    }

    /// Starts a flow. Its error goes to the transcript.
    pub fn spawn(self: &Rc<Self>, flow: impl AsyncFnOnce(&Rc<Self>) -> Result<()> + 'static) {
        let app = self.clone();
        spawn_local(async move {
            flow(&app).await.unwrap_or_else(|error| app.fail(error));
            app.inbox.wake.notify_one();
        });
    }

    /// Shows that `work` goes on.
    pub async fn during<T>(&self, label: impl Into<String>, work: impl Future<Output = T>) -> T {
        let _shown = self.state().activity.begin(label.into());
        work.await
    }

    /// The same for work that Esc drops.
    pub async fn unless_interrupted<T>(&self, label: impl Into<String>, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.interrupted.notified() => None,
            done = self.during(label, work) => Some(done),
        }
    }
}

impl Chat {
    pub fn spawn(&self, flow: impl AsyncFnOnce(&Self) -> Result<()> + 'static) {
        let chat = self.clone();
        self.app.spawn(async move |_| flow(&chat).await);
    }

    /// `None` if Esc comes first.
    pub async fn take_turn(&self) -> Option<Turn<'_>> {
        self.unless_interrupted("Waiting for the last command", self.app.turn.lock()).await
    }

    /// Sends a command at once. By the time its answer comes, all that it has changed is taken in.
    pub fn command(&self, command: Command) -> impl Future<Output = Result<Answer, Refusal>> + use<> {
        let (app, answer) = (self.app.clone(), self.link.send(command));
        async move {
            let answer = answer.await;
            inbox::deliver(&app);
            answer
        }
    }

    /// For a command whose outcome does not matter.
    pub fn mention(&self, command: Command) {
        drop(self.link.send(command));
    }

    /// The same as [`command`](Self::command), and shows that it goes on.
    pub async fn work(&self, label: impl Into<String>, command: Command) -> Result<Answer, Refusal> {
        self.during(label, self.command(command)).await
    }

    /// Stops all that the user may be waiting for.
    pub fn interrupt(&self) -> impl Future + use<> {
        self.interrupted.notify_waiters();
        self.command(Command::Interrupt)
    }

    /// Returns once the status is as wanted.
    pub async fn until(&self, is_wanted: impl Fn(&Status) -> bool) {
        _ = self.status.subscribe().wait_for(|status| is_wanted(status)).await;
    }

    /// For what reads or changes the files in the agent directory.
    pub fn ensure_near(&self, what: &str) -> Result<()> {
        ensure!(
            self.link.is_near(),
            "{what} needs the server's own files. Attach from there: ssh -t HOST pinion attach"
        );
        Ok(())
    }
}
