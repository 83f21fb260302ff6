//! The terminal interface.
//!
//! One loop reads keys, takes in what the session and plugins have sent, and draws. All else is a flow: a task on the
//! same thread that awaits the session or a dialog, and changes the state that the next frame shows.
//!
//! It knows the session only through RPC's commands and records, so it is the same for one that is served.

mod actions;
mod activity;
mod app;
mod commands;
mod dialog;
mod footer;
mod greeting;
mod inbox;
mod keys;
mod link;
mod look;
mod menu;
mod opening;
mod outside;
mod pace;
mod plugin_ui;
mod prompt;
mod records;
mod screen;
mod settings;
mod transcript;
mod welcome;

use std::io::IsTerminal;
use std::pin::pin;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use app::App;
pub use opening::{Served, Start};
use outside::Presence;
use pace::Pace;
use pinion::Options;
use pinion_tui::{Input, Keyboard};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until, timeout};

use crate::signals;

const HANGUP_EXIT: u8 = 129;
const INTERRUPT_EXIT: u8 = 130;
const QUIT_EXIT: u8 = 131;
/// A run stops within moments, and has its history to put in order then.
const STOP_WAIT: Duration = Duration::from_secs(1);
const ATTACH_WAIT: Duration = Duration::from_secs(1);

/// Whether a person is at both ends.
pub fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub async fn run(options: Options, start: Start) -> Result<ExitCode> {
    ensure!(look::variable("TERM") != "dumb", "TERM is dumb, so nothing can be drawn here. Use -p, or set TERM.");
    let ending = [Signal::TERM, Signal::HUP, Signal::USR1, Signal::USR2, Signal::ALARM];
    let stop = signals::listen_for(&ending.map(|signal| SignalKind::from_raw(signal.as_raw())))?;
    let mut interrupts = signal(SignalKind::interrupt())?;
    let app = App::open(options, &start)?;
    let whole = async {
        opening::begin(&app, start);
        // What was typed ahead needs a session to land in.
        tokio::task::yield_now().await;
        let mut status = app.status.subscribe();
        if app.chat().is_none() && app.dialogs.is_empty() && !app.has_ended() {
            _ = timeout(ATTACH_WAIT, status.changed()).await;
        }
        let ending = serve(&app, &stop, &mut interrupts).await;
        stop_work(&app).await;
        // A terminal that is gone cannot be told anything.
        _ = screen::take_leave(&app);
        if let Some(chat) = app.chat() {
            tokio::select! {
                closed = chat.link.close() => closed?,
                _ = interrupts.recv() => {}
            }
        }
        ending
    };
    tokio::task::LocalSet::new().run_until(whole).await
}

async fn serve(app: &Rc<App>, stop: &signals::Stop, interrupts: &mut tokio::signal::unix::Signal) -> Result<ExitCode> {
    let listen = |which: Signal| signal(SignalKind::from_raw(which.as_raw()));
    let (mut resizes, mut quits) = (listen(Signal::WINCH)?, listen(Signal::QUIT)?);
    let (mut suspensions, mut resumptions) = (listen(Signal::TSTP)?, listen(Signal::CONT)?);
    let (mut keyboard, mut stopped) = (Keyboard::new().context("The terminal cannot be read")?, stop.subscribe());
    let (mut pace, mut timer) = (Pace::new(), pin!(sleep_until(Instant::now())));
    loop {
        if let Some(ending) = app.ending.take() {
            return ending;
        }
        let presence = app.presence.get();
        let due = pace.due().filter(|_| presence == Presence::Here);
        if let Some(due) = due.filter(|due| *due != timer.deadline()) {
            timer.as_mut().reset(due);
        }
        tokio::select! {
            biased;
            code = stopped.wait_for(Option::is_some) => return Ok(code?.unwrap_or_default().into()),
            // These two reach all of the foreground group, and were meant for the user's editor if that is open.
            _ = interrupts.recv() => if presence == Presence::Here { app.end(Ok(INTERRUPT_EXIT.into())) },
            _ = quits.recv() => if presence == Presence::Here { app.end(Ok(QUIT_EXIT.into())) },
            _ = suspensions.recv() => outside::stop(app),
            _ = resumptions.recv() => outside::go_on(app),
            _ = resizes.recv() => app.inbox.wake.notify_one(),
            () = &mut timer, if due.is_some() => {
                let began = Instant::now();
                inbox::deliver(app);
                let Ok(next_change) = screen::draw(app) else { return Ok(HANGUP_EXIT.into()) };
                pace.drew(began, next_change);
            }
            input = keyboard.next(), if presence == Presence::Here => {
                let Ok(input) = input else { return Ok(HANGUP_EXIT.into()) };
                pace.hurry(input == Input::Answered);
                inbox::deliver(app);
                keys::route(app, input);
                // A dialog that this key asks for has to be open for the next one.
                tokio::task::yield_now().await;
            }
            // While a frame is on its way, what comes can wait for it.
            () = app.inbox.wake.notified(), if !pace.is_owed() || presence != Presence::Here => {
                inbox::deliver(app);
                pace.owe();
            }
        }
    }
}

async fn stop_work(app: &Rc<App>) {
    if let Some(chat) = app.chat().filter(|chat| !chat.link.is_served()) {
        let stopped = async {
            _ = chat.interrupt().await;
            while app.state().activity.has_work() {
                tokio::time::sleep(Duration::from_millis(2)).await;
                inbox::deliver(app);
            }
        };
        _ = timeout(STOP_WAIT, stopped).await;
    }
    inbox::deliver(app);
    app.inbox.close();
}
