//! Runs a `!` command that the user has typed, with their own rights and a terminal of its own.
//!
//! This process runs the command, here or through its own connection to the session's remote, so no client of a server
//! can leave the sandbox this way. The session is only fed the output.

mod attachment;
mod output;

use std::time::Duration;

use anyhow::{Context, Result};
use pinion::machine::{LocalShell, Shell, ShellLine};
use pinion_rpc::Command;
use pinion_rpc::answer::Answer;
use tokio::time::{MissedTickBehavior, interval};

use crate::session::{Session, answer};
use crate::state::{Holder, Ui};
use attachment::Attachment;
use output::Output;

const TICK: Duration = Duration::from_millis(100);
const READ_BYTES: usize = 64 << 10;
/// Ctrl+], as in telnet.
const DETACH_KEY: u8 = 0x1d;
const BANNER: &str = "\x1b[2m(ctrl+] returns to pinion)\x1b[m\r\n";

/// Runs `line`. Unless it `is_typed` by the user on the session's own machine, it runs in the sandbox.
pub async fn run(ui: &Ui, session: &Session, line: &str, is_private: bool, is_typed: bool) -> Result<()> {
    if line.is_empty() {
        ui.activity.flash("Type a shell command after the !");
        return Ok(());
    }
    let Some(turn) = session.take_turn().await else { return Ok(()) };
    let feed_key = (is_typed && session.is_local()).then(|| uuid::Uuid::new_v4().to_string());
    let (command, exclude_from_context) = (line.to_owned(), Some(is_private));
    let running =
        session.command(Command::Bash { command, exclude_from_context, quiet: Some(true), feed_key: feed_key.clone() });
    if let Some(key) = feed_key {
        let line = line.to_owned();
        // This task outlives the answer if the command moves to the background.
        session.spawn(async move |ui, session| run_here(ui, &Feed { session, key }, &line).await);
    }
    let finishing = async {
        // What is typed next has to find the command running.
        session.refresh().await?;
        drop(turn);
        running.await
    };
    Ok(ui.activity.during("Running your command", finishing).await.map(drop)?)
}

struct Feed<'a> {
    session: &'a Session,
    key: String,
}

impl Feed<'_> {
    /// Returns whether the session wants the command to run.
    async fn send(&self, output: String, exit_code: Option<i32>, is_finished: bool) -> Result<bool> {
        let command = Command::FeedBash { feed_key: self.key.clone(), output, exit_code, is_finished };
        Ok(answer!(self.session.command(command), Answer::FeedBash { is_wanted } => is_wanted))
    }
}

async fn run_here(ui: &Ui, feed: &Feed<'_>, line: &str) -> Result<()> {
    const CANNOT_RUN: i32 = 127;
    if !feed.send(String::new(), None, false).await? {
        return Ok(());
    }
    match start(ui, feed.session, line).await {
        Ok(mut program) => {
            let followed = follow(ui, feed, &mut *program).await;
            program.stop().await;
            followed
        }
        Err(error) => feed.send(format!("{error:#}\n"), Some(CANNOT_RUN), true).await.map(drop),
    }
}

async fn start(ui: &Ui, session: &Session, line: &str) -> Result<Box<dyn Shell>> {
    let (options, size) = (ui.settings.options(), *ui.screen.size.borrow());
    let line =
        ShellLine::new(line, ui.settings.config().preferences.own_settings(), session.tools_folder().as_ref(), size);
    if session.has_tools_here() {
        return Ok(Box::new(LocalShell::start(line)?));
    }
    let remote = tokio::task::spawn_blocking(move || options.remote()).await??;
    Ok(remote.context("Nothing was run: the session's remote is not known here")?.shell(line).await?)
}

/// The terminal while the program has it.
struct Lent<'a> {
    ui: &'a Ui,
    attachment: Option<Attachment>,
}

impl<'a> Lent<'a> {
    fn new(ui: &'a Ui, program: &dyn Shell, output: &Output) -> Result<Self> {
        ui.screen.lend(Holder::Program);
        let mut lent = Self { ui, attachment: None };
        let attachment = lent.attachment.insert(Attachment::new()?);
        attachment.show(&[BANNER.as_bytes(), &output.replay()].concat());
        program.redraw();
        Ok(lent)
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.attachment = None;
        if !self.ui.events.is_closed() {
            self.ui.screen.take_back();
        }
    }
}

/// Passes the output on until nothing of the program is left, or the session stops it.
async fn follow(ui: &Ui, feed: &Feed<'_>, program: &mut dyn Shell) -> Result<()> {
    let (mut output, mut state, mut ticks) = (Output::default(), program.state(), interval(TICK));
    let (mut lent, mut was_lent, mut quiet_ticks) = (None::<Lent>, false, 0);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let (mut is_due, mut wants_terminal) = (false, false);
        let attachment = lent.as_mut().and_then(|lent| lent.attachment.as_mut());
        let is_attached = attachment.is_some();
        tokio::select! {
            data = program.next() => {
                lent.iter().flat_map(|lent| &lent.attachment).for_each(|attachment| attachment.show(&data));
                output.push(&data);
                (quiet_ticks, is_due) = (0, data.is_empty() || output.waiting() >= READ_BYTES);
            }
            Some(typed) = async { Some(attachment?.typed().await) }, if is_attached => {
                let keys = typed?;
                match keys.contains(&DETACH_KEY) {
                    true => lent = None,
                    false => program.type_in(&keys).await,
                }
            }
            () = ui.activity.attach.notified(), if state.exit_code.is_none() => wants_terminal = true,
            _ = ticks.tick() => {
                (quiet_ticks, is_due) = (quiet_ticks + 1, true);
                program.resize(ui.screen.terminal.borrow().size());
                let is_interactive = program.state().reads_keys || output.is_full_screen() || quiet_ticks > 2 && output.is_prompt();
                // Keys that were meant for the editor or a dialog must not land in the program.
                let is_free = ui.dialogs.is_empty() && !ui.dialogs.is_typing();
                wants_terminal = is_interactive && !was_lent && is_free && ui.conversation.get().transcript.runs_users_command();
            }
        }
        state = program.state();
        if state.exit_code.is_some() {
            lent = None;
        } else if wants_terminal && ui.screen.is_ours() {
            (lent, was_lent) = (Some(Lent::new(ui, program, &output)?), true);
        }
        // The exit is reported after the output that came before it.
        let (is_finished, is_quiet) = (is_due && state.is_finished, quiet_ticks > 1);
        let exit_code = state.exit_code.filter(|_| is_finished || is_quiet || state.exited_long_ago);
        if is_due && !feed.send(output.take(is_finished || is_quiet), exit_code, is_finished).await? {
            return Ok(());
        }
    }
}
