//! Reads keys and signals, applies events, and draws.

use std::io::IsTerminal;
use std::pin::pin;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pinion::Options;
use pinion_console::messages::short_id;
use pinion_console::signals::{self, Stop};
use pinion_text::counted;
use pinion_widgets::{Input, Keyboard};
use rustix::process::{Signal, getpid, kill_process};
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::time::{Instant, sleep_until, timeout};

use crate::config::{Overrides, variable};
use crate::session::Session;
use crate::startup::{SessionSlot, Start};
use crate::state::{Ui, UiEvent};
use crate::{input, logins, startup, view};

const HANGUP_EXIT: u8 = 129;
const INTERRUPT_EXIT: u8 = 130;
const QUIT_EXIT: u8 = 131;
/// A run stops within moments, and then has to put its history in order.
const STOP_TIMEOUT: Duration = Duration::from_secs(1);
const ATTACH_TIMEOUT: Duration = Duration::from_secs(1);
const AFTER_KEY: Duration = Duration::from_millis(8);
/// This is less than the pause between the pieces of a fast reply, so each is drawn when it comes.
const AFTER_CHANGE: Duration = Duration::from_millis(30);
/// An animation waits this long after a frame, so that keys get their turn and the next frame may serve it too.
const ANIMATION_DELAY: Duration = Duration::from_millis(50);
/// The terminal's answers choose the colours, so the first frame waits this long for them.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(40);
/// A slow frame is followed by a pause this many times as long, so that drawing cannot starve the agent.
const REST_FACTOR: u32 = 4;

/// Returns whether both stdin and stdout are a terminal.
pub fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// Runs the interface until the user quits or a signal ends it.
pub async fn run(options: Options, overrides: Overrides, start: Start) -> Result<ExitCode> {
    ensure!(
        variable("TERM") != "dumb",
        "TERM is dumb, so the interface cannot be drawn. Use `pinion -p`, or set TERM."
    );
    let ending = [Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2, Signal::ALARM];
    let stop =
        signals::listen_for(&ending.map(|signal| SignalKind::from_raw(signal.as_raw())), pinion_widgets::restore)?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let (ui, slot) = (Rc::new(Ui::open(options, overrides)?), SessionSlot::default());
    let whole = async {
        let mut opened = slot.subscribe();
        tokio::task::spawn_local(logins::answer_prompts(ui.clone()));
        let starting = tokio::task::spawn_local(startup::run(ui.clone(), start, slot.clone()));
        // What was typed ahead needs a session to land in.
        tokio::task::yield_now().await;
        if ui.dialogs.is_empty() && !starting.is_finished() {
            _ = timeout(ATTACH_TIMEOUT, opened.wait_for(Option::is_some)).await;
        }
        let ending = serve(&ui, &slot, &stop, &mut interrupts).await;
        let session = slot.borrow().clone();
        stop_work(&ui, session.as_deref()).await;
        let hint = session.as_ref().and_then(|session| resume_hint(session, &ui.settings.options()));
        let jobs = session.as_ref().filter(|it| !it.is_served()).map_or(0, |session| session.status().running_jobs);
        let stopped = (jobs > 0).then(|| format!("Stopped {}.", counted(jobs, "background job")));
        let hint = stopped.into_iter().chain(hint).reduce(|stopped, hint| format!("{stopped}\n{hint}"));
        // A terminal that is gone cannot be told anything.
        _ = view::print_on_exit(&ui, session.is_some(), hint);
        if let Some(session) = session {
            tokio::select! {
                closed = session.connection.close() => closed?,
                _ = interrupts.recv() => {}
            }
        }
        ending
    };
    let ending = tokio::task::LocalSet::new().run_until(whole).await;
    pinion::remote::set_prompter(None);
    ending
}

async fn serve(ui: &Ui, slot: &SessionSlot, stop: &Stop, interrupts: &mut unix::Signal) -> Result<ExitCode> {
    let listen = |which: Signal| signal(SignalKind::from_raw(which.as_raw()));
    let (mut resizes, mut quits) = (listen(Signal::WINCH)?, listen(Signal::QUIT)?);
    let (mut suspensions, mut resumptions) = (listen(Signal::TSTP)?, listen(Signal::CONT)?);
    let (mut keyboard, mut stopped) = (Keyboard::new().context("Cannot read from the terminal")?, stop.subscribe());
    let mut frames = FrameTimer { last: None, requested: Some(Instant::now() + ANSWER_TIMEOUT), animation: None };
    let mut timer = pin!(sleep_until(Instant::now()));
    loop {
        if let Some(ending) = ui.events.take_exit() {
            return ending;
        }
        let (is_ours, session) = (ui.screen.is_ours(), || slot.borrow().clone());
        let due = frames.due().filter(|_| is_ours);
        // The timer is another thread's, and waking that costs as much as a small frame.
        let is_overdue = due.is_some_and(|due| due <= Instant::now());
        if let Some(due) = due.filter(|due| !is_overdue && *due != timer.deadline()) {
            timer.as_mut().reset(due);
        }
        tokio::select! {
            biased;
            code = stopped.wait_for(Option::is_some) => return Ok(code?.unwrap_or_default().into()),
            // These two reach all of the foreground group, and are meant for the user's editor if that is open.
            _ = interrupts.recv() => if is_ours { ui.events.exit(Ok(INTERRUPT_EXIT.into())) },
            _ = quits.recv() => if is_ours { ui.events.exit(Ok(QUIT_EXIT.into())) },
            _ = suspensions.recv() => drop(ui.screen.suspend(|| _ = kill_process(getpid(), Signal::STOP))),
            _ = resumptions.recv() => ui.screen.resume(),
            _ = resizes.recv() => ui.events.request_frame(),
            () = async { if !is_overdue { timer.as_mut().await } }, if due.is_some() => {
                // A task may have lent the terminal since this wait began.
                if !ui.screen.is_ours() {
                    continue;
                }
                let began = Instant::now();
                apply_events(ui, session().as_deref());
                session().inspect(|session| input::tell_changes(ui, session));
                let Ok(next_change) = view::draw(ui, session().as_deref()) else { return Ok(HANGUP_EXIT.into()) };
                frames.record_frame(began, next_change);
            }
            input = ui.screen.while_ours(keyboard.next()), if is_ours => {
                let Ok(input) = input else { return Ok(HANGUP_EXIT.into()) };
                frames.request_for_input(input == Input::Answered);
                apply_events(ui, session().as_deref());
                input::route(ui, session().as_deref(), input);
                // A dialog that this key asks for has to be open for the next one.
                tokio::task::yield_now().await;
            }
            // While a frame is on its way, new events can wait for it.
            () = ui.events.wake.notified(), if frames.requested.is_none() || !is_ours => {
                apply_events(ui, session().as_deref());
                frames.request();
            }
        }
    }
}

fn apply_events(ui: &Ui, session: Option<&Session>) {
    if let Some(session) = session {
        return session.apply_events();
    }
    // All but notes wait until a session is open.
    for event in ui.events.take(|event| matches!(event, UiEvent::Item(_))) {
        if let UiEvent::Item(item) = event {
            ui.conversation.edit_quietly().transcript.push(item);
        }
    }
}

async fn stop_work(ui: &Ui, session: Option<&Session>) {
    if let Some(session) = session.filter(|session| !session.is_served()) {
        let stopped = async {
            _ = session.interrupt().await;
            while ui.activity.progress.get().has_work() {
                tokio::time::sleep(Duration::from_millis(2)).await;
                session.apply_events();
            }
        };
        _ = timeout(STOP_TIMEOUT, stopped).await;
    }
    apply_events(ui, session);
    ui.events.close();
}

/// Returns the command that opens the session again, if it is saved.
fn resume_hint(session: &Session, options: &Options) -> Option<String> {
    let status = Some(session.status()).filter(|status| status.is_saved)?;
    let (lead, command) = match (session.is_served(), status.is_running) {
        (true, true) => ("Still running. To reattach", "attach"),
        (true, false) => ("To resume", "attach"),
        (false, _) => ("To resume", "--session"),
    };
    let id = short_id(&status.session_id);
    let found = || options.sessions().and_then(|all| all.find(id));
    let name =
        if session.is_served() || found().is_ok_and(|found| found == status.location) { id } else { &status.location };
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    let word = if is_plain { name.into() } else { format!("'{}'", name.replace('\'', r"'\''")) };
    Some(format!("{lead}: pinion {command} {word}"))
}

/// Decides when the next frame is due. An idle screen has none.
struct FrameTimer {
    /// When the last frame ended, and how long it took.
    last: Option<(Instant, Duration)>,
    requested: Option<Instant>,
    /// When the screen changes by itself.
    animation: Option<Instant>,
}

impl FrameTimer {
    fn due(&self) -> Option<Instant> {
        self.requested.into_iter().chain(self.animation).min()
    }

    /// Asks for a frame, because something has changed.
    fn request(&mut self) {
        self.requested = self.requested.or(self.last.map(|(end, cost)| end + AFTER_CHANGE.max(cost * REST_FACTOR)));
    }

    /// Asks for a frame sooner, because there was input.
    fn request_for_input(&mut self, is_last_answer: bool) {
        let soon = self.last.map(|(end, _)| end + AFTER_KEY).or(is_last_answer.then(Instant::now));
        self.requested = self.requested.into_iter().chain(soon).min();
    }

    fn record_frame(&mut self, began: Instant, next_change: Option<Instant>) {
        let end = Instant::now();
        let animation = next_change.map(|at| at.max(end + ANIMATION_DELAY));
        *self = Self { last: Some((end, end - began)), requested: None, animation };
    }
}
