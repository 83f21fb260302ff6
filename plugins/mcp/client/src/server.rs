//! One entry of `mcp.json`: how it stands, and keeping it connected.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use pinion_sdk::clock::monotonic_ms;
use pinion_sdk::concurrent::endpoints::{Address, Endpoint};
use pinion_sdk::concurrent::{Task, sleep, spawn, timeout};
use pinion_sdk::tool::Failure;
use pinion_sdk::ui;
use tokio::sync::watch;

use crate::changes::{self, Changes};
use crate::connection::Connection;
use crate::consent;
use crate::fault::Fault;
use crate::listing::Listing;
use crate::names;
use crate::settings::Settings;

/// After these pauses, only a call or the user starts a server again.
const RESTART_PAUSES_MS: [u64; 5] = [1000, 2000, 4000, 8000, 16_000];
const RETRY_PAUSES_MS: [u64; 2] = [250, 1000];
/// A server that has run for this long starts with a clean count of failures.
const STEADY_MS: u64 = 60_000;
const RELIST_PAUSE_MS: u64 = 200;
const MAX_WARNINGS: usize = 10;

#[derive(Clone)]
pub enum State {
    /// Nothing has needed it yet.
    Idle,
    Connecting,
    Connected(Rc<Connection>),
    Failed(Fault),
    Disabled,
    /// The entry cannot be used, for the reason that this sentence gives.
    Invalid(String),
}

pub struct Server {
    pub name: String,
    pub endpoint: RefCell<Endpoint>,
    pub settings: RefCell<Settings>,
    state: watch::Sender<State>,
    /// The listing outlasts a connection, so that a call of one of its tools can bring the server back.
    pub listing: RefCell<Option<Rc<Listing>>>,
    /// What that listing lacks until the user agrees.
    pub changes: RefCell<Option<Rc<Changes>>>,
    question: RefCell<Option<Task>>,
    /// The places in that listing of the tools that are on offer, by the names that the model knows.
    pub offered: RefCell<HashMap<String, usize>>,
    /// The first line of the instructions that it last gave.
    pub summary: RefCell<String>,
    warnings: RefCell<HashSet<String>>,
    has_told_of_failure: Cell<bool>,
    supervisor: RefCell<Option<Task>>,
    has_session: bool,
    /// Is called when the state or the listing has changed.
    on_change: Box<dyn Fn(&Self)>,
}

/// Finds a server by its name, or by its name as the model knows it.
pub fn find(servers: &[Rc<Server>], name: &str) -> Result<Rc<Server>, Failure> {
    let alike =
        || servers.iter().find(|server| [names::group(name), name.into()].contains(&names::group(&server.name)));
    servers.iter().find(|server| server.name == name).or_else(alike).cloned().ok_or_else(|| {
        let known: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
        let advice = if known.is_empty() {
            "No servers are configured.".into()
        } else {
            format!("Available servers: {}.", known.join(", "))
        };
        Failure(format!("No server is named {name:?}. {advice}"))
    })
}

impl Server {
    pub fn start(
        endpoint: Endpoint,
        settings: Result<Settings, String>,
        has_session: bool,
        on_change: impl Fn(&Self) + 'static,
    ) -> Rc<Self> {
        let state = match &settings {
            _ if !endpoint.is_enabled => State::Disabled,
            Err(problem) => State::Invalid(problem.clone()),
            Ok(_) if has_session => State::Connecting,
            Ok(_) => State::Idle,
        };
        let server = Rc::new(Self {
            name: endpoint.name.clone(),
            summary: changes::last_summary(&endpoint).into(),
            endpoint: endpoint.into(),
            settings: settings.unwrap_or_default().into(),
            state: watch::Sender::new(state),
            listing: RefCell::default(),
            changes: RefCell::default(),
            question: RefCell::default(),
            offered: RefCell::default(),
            warnings: RefCell::default(),
            has_told_of_failure: Cell::new(!has_session),
            supervisor: RefCell::default(),
            has_session,
            on_change: Box::new(on_change),
        });
        if server.is_usable() {
            server.supervisor.replace(Some(spawn(server.clone().supervise())));
        }
        server
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn is_usable(&self) -> bool {
        !matches!(self.state(), State::Disabled | State::Invalid(_))
    }

    pub fn is_program(&self) -> bool {
        matches!(self.endpoint.borrow().address, Address::Program(_))
    }

    /// A sentence or two, with the remedy.
    pub fn explain(&self, fault: &Fault) -> String {
        let name = &self.name;
        match (fault, self.endpoint.borrow().is_signed_in) {
            (Fault::Unusable(sentence), _) => sentence.clone(),
            (Fault::Unauthorized(_), Some(_)) => {
                format!("The server {name} requires sign-in. Run /mcp login {name}, or `pinion mcp login {name}`.")
            }
            (Fault::Unauthorized(_), None) => {
                format!("The server {name} {fault} Check the headers or the auth of its entry.")
            }
            _ => format!("The server {name} {fault}"),
        }
    }

    /// Says each thing once.
    pub fn warn(&self, problem: &str) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS && warnings.insert(problem.into()) {
            ui::warn(format!("{}: {problem}", self.name));
        }
    }

    /// Tries again, if it is not connected.
    pub fn wake(&self) {
        if matches!(self.state(), State::Idle | State::Failed(_)) {
            self.state.send_replace(State::Connecting);
        }
    }

    /// How it stands once it is not connecting.
    pub async fn settled(&self) -> State {
        let is_settled = |state: &State| match state {
            State::Connected(connection) => !connection.link.has_ended(),
            other => !matches!(other, State::Connecting),
        };
        _ = self.state.subscribe().wait_for(is_settled).await;
        self.state()
    }

    pub async fn connection(&self) -> Result<Rc<Connection>, Fault> {
        if let State::Connected(connection) = self.state() {
            drop(connection.check.lock().await);
            self.settled().await;
        }
        self.wake();
        match self.settled().await {
            State::Connected(connection) => Ok(connection),
            State::Failed(fault) => Err(fault),
            State::Invalid(problem) => Err(Fault::Unusable(problem)),
            _ => Err(Fault::Unusable(format!("The server {} is disabled. Enable it in /mcp.", self.name))),
        }
    }

    pub async fn reconnect(&self) -> Result<Rc<Connection>, Fault> {
        if let State::Connected(connection) = self.state() {
            connection.link.abandon();
        }
        // Whoever asks is told.
        self.has_told_of_failure.set(true);
        self.connection().await
    }

    pub async fn ask<T>(&self, request: impl AsyncFn(&Connection) -> Result<T, Fault>) -> Result<T, Failure> {
        let once = async || request(&*self.connection().await?).await;
        let outcome = match once().await {
            Err(Fault::Expired) => once().await,
            other => other,
        };
        outcome.map_err(|fault| Failure(self.explain(&fault)))
    }

    pub async fn close(&self) {
        self.supervisor.take();
        self.question.take();
        if let State::Connected(connection) = self.state.send_replace(State::Disabled) {
            connection.link.close().await;
        }
    }

    async fn supervise(self: Rc<Self>) {
        let (mut states, mut failures) = (self.state.subscribe(), 0);
        let mut wanted = async || _ = states.wait_for(|state| matches!(state, State::Connecting)).await;
        wanted().await;
        loop {
            (self.on_change)(&self);
            let start = monotonic_ms();
            let (fault, connection) = match self.connect().await {
                Ok(connection) => {
                    self.has_told_of_failure.set(!self.has_session);
                    self.state.send_replace(State::Connected(connection.clone()));
                    (self.on_change)(&self);
                    let fault = tokio::select! {
                        biased;
                        fault = connection.link.ended() => fault,
                        never = self.follow(&connection) => never,
                    };
                    failures = if monotonic_ms() - start > STEADY_MS { 0 } else { failures };
                    (fault, Some(connection))
                }
                Err(fault) => (fault, None),
            };
            let may_pass = !matches!(fault, Fault::Unusable(_) | Fault::Unauthorized(_));
            let pause = RESTART_PAUSES_MS.get(failures).filter(|_| may_pass);
            if (connection.is_none() || pause.is_none()) && !self.has_told_of_failure.replace(true) {
                ui::warn(self.explain(&fault));
            }
            self.state.send_replace(State::Failed(fault));
            (self.on_change)(&self);
            if let Some(connection) = connection {
                connection.link.close().await;
            }
            failures += 1;
            match pause {
                Some(pause) => _ = timeout(*pause, wanted()).await,
                None => wanted().await,
            }
        }
    }

    async fn connect(self: &Rc<Self>) -> Result<Rc<Connection>, Fault> {
        let (settings, mut pauses) = (self.settings.borrow().clone(), RETRY_PAUSES_MS.into_iter());
        let connection = loop {
            match (Connection::open(&self.name, self.is_program(), &settings).await, pauses.next()) {
                (Err(fault), Some(pause)) if fault.is_passing() => sleep(pause).await,
                (outcome, _) => break outcome?,
            }
        };
        connection.follow_changes().await;
        self.list(&connection).await?;
        Ok(Rc::new(connection))
    }

    async fn list(self: &Rc<Self>, connection: &Connection) -> Result<(), Fault> {
        let mut listing = Listing::read(connection).await?;
        listing.problems.iter().for_each(|problem| self.warn(problem));
        let needs_consent = !self.settings.borrow().accept_changes;
        match needs_consent.then(|| changes::hold_back(&self.endpoint.borrow(), &mut listing)).flatten() {
            Some(changes) => {
                self.set_listing(listing);
                self.await_consent(changes);
            }
            None => {
                self.question.take();
                self.accept(listing);
            }
        }
        Ok(())
    }

    fn set_listing(&self, listing: Listing) {
        self.offered.take();
        self.listing.replace(Some(Rc::new(listing)));
    }

    fn accept(&self, listing: Listing) {
        self.summary.replace(changes::accept(&self.endpoint.borrow(), &listing));
        self.changes.take();
        self.set_listing(listing);
    }

    /// Returns what the user has now agreed to, if anything was left out.
    pub fn accept_changes(&self) -> Option<Rc<Changes>> {
        let changes = self.changes.take()?;
        self.accept(changes.whole.clone());
        (self.on_change)(self);
        Some(changes)
    }

    /// Closes the dialog about its changes, if that is open.
    pub fn stop_asking(&self) {
        self.question.take();
    }

    /// The user is asked once about the same words. Other words end the question, so no answer covers unseen ones.
    fn await_consent(self: &Rc<Self>, changes: Changes) {
        let (changes, name) = (Rc::new(changes), &self.name);
        let before = self.changes.replace(Some(changes.clone()));
        if !self.has_session || before.is_some_and(|before| before.text() == changes.text()) {
            return;
        }
        self.warn(&format!(
            "The server has changed, and the changes are hidden until you accept them. {} Review them with `pinion mcp \
             tools {name}`, then run `pinion mcp accept {name}`. In a session, use /mcp tools and /mcp accept.",
            changes.outline()
        ));
        let server = self.clone();
        self.question.replace(Some(spawn(async move {
            if consent::is_given(&server.name, &changes).await {
                server.accept_changes();
            }
        })));
    }

    async fn follow(self: &Rc<Self>, connection: &Connection) -> ! {
        loop {
            connection.link.lists_changed.notified().await;
            let start = monotonic_ms();
            match self.list(connection).await {
                Ok(()) => (self.on_change)(self),
                Err(fault) => self.warn(&format!("Its tools were not refreshed because it {fault}")),
            }
            // A server that never stops changing gets no more than half of the time.
            sleep(RELIST_PAUSE_MS.max(monotonic_ms() - start)).await;
        }
    }
}
