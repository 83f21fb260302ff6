//! What the loop and the flows share.

use std::cell::{Cell, RefCell, RefMut};
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use pinion::runtime::access::Tone;
use pinion::types::{Model, ThinkingLevel};
use pinion::{AgentSession, Options};
use pinion_tui::{Editor, Terminal, Viewport};
use tokio::sync::{Mutex, MutexGuard, Notify, watch};
use tokio::task::spawn_local;
use tokio::time::Instant;

use super::activity::Activity;
use super::dialog::Stack;
use super::footer::Facts;
use super::inbox::{Inbox, Mail};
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
    /// `None` once they may have changed.
    pub facts: Option<Facts>,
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
    pub session: watch::Sender<Option<Arc<AgentSession>>>,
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
    pub session: Arc<AgentSession>,
}

impl std::ops::Deref for Chat {
    type Target = Rc<App>;

    fn deref(&self) -> &Rc<App> {
        &self.app
    }
}

impl App {
    /// Takes the terminal.
    pub fn open(options: Options, start: &Start) -> Result<Rc<Self>> {
        let (inbox, wishes) = (Arc::new(Inbox::new(start.is_verbose)), Wishes::new(start));
        let options = Options { ui: Some(inbox.clone()), notices: inbox.notices(), ..options };
        let look = Look::load(&options, &wishes)?;
        let terminal = Terminal::open(look.abilities, look.is_fullscreen()).context("The terminal cannot be set up")?;
        inbox.size.send_replace(terminal.size());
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
            session: watch::Sender::new(None),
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
        Some(Chat { app: self.clone(), session: self.session.borrow().clone()? })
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

    /// Starts a flow. Its error goes to the transcript.
    pub fn spawn(self: &Rc<Self>, flow: impl AsyncFnOnce(&Rc<Self>) -> Result<()> + 'static) {
        let app = self.clone();
        spawn_local(async move {
            flow(&app).await.unwrap_or_else(|error| app.fail(error));
            app.state().facts = None;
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

    /// Also returns the session that is open by then. `None` if Esc comes first.
    pub async fn take_turn(&self) -> Option<(Turn<'_>, Self)> {
        self.unless_interrupted("Waiting for the last command", self.app.turn.lock()).await.zip(self.app.chat())
    }

    /// Does slow work on the session in another thread, so that the screen stays alive.
    pub async fn aside<T: Send + 'static>(
        &self,
        label: &str,
        work: impl FnOnce(&AgentSession) -> pinion::Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = self.session.clone();
        Ok(self.during(label, tokio::task::spawn_blocking(move || work(&session))).await??)
    }
}
