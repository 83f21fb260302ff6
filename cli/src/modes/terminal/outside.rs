//! Lending the terminal to the shell or to the user's editor, and the clipboard.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use pinion_tui::Terminal;
use rustix::process::{Signal, getpid, kill_current_process_group, kill_process};

use super::app::{App, Chat};
use super::footer::counted;
use super::keys;
use super::look::variable;
use crate::desktop::{self, Clip};

/// Who has the terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Here,
    /// The shell, until the process is continued.
    Stopped,
    /// The user's editor.
    Lent,
}

/// Stops the whole job, as Ctrl+Z would outside raw mode.
pub fn suspend(app: &App) {
    if !Terminal::can_suspend() {
        return app.flash("There is no shell to go back to.");
    }
    give_up(app, Presence::Stopped);
    _ = kill_current_process_group(Signal::TSTP);
}

/// Answers SIGTSTP.
pub fn stop(app: &App) {
    if Terminal::can_suspend() {
        give_up(app, Presence::Stopped);
        _ = kill_process(getpid(), Signal::STOP);
    }
}

/// Answers SIGCONT.
pub fn go_on(app: &App) {
    if app.presence.get() != Presence::Lent {
        app.presence.set(Presence::Here);
        retake(app);
    }
}

fn give_up(app: &App, to: Presence) {
    if app.presence.get() == Presence::Here {
        app.presence.set(to);
        app.terminal.borrow_mut().leave();
    }
}

/// Sets the terminal up anew, unless another has it.
pub fn retake(app: &App) {
    if app.presence.get() == Presence::Here {
        let entered = app.terminal.borrow_mut().enter(app.look().is_fullscreen());
        entered.unwrap_or_else(|cause| app.end(Err(cause).context("The terminal cannot be set up")));
        app.inbox.wake.notify_one();
    }
}

/// The editor runs outside the sandbox, so no project can name it.
pub async fn edit(chat: &Chat) -> Result<()> {
    let configured = chat.look().preferences.own_settings()["externalEditor"].as_str().unwrap_or_default().to_owned();
    let named = [configured, variable("VISUAL"), variable("EDITOR")].into_iter().find(|name| !name.trim().is_empty());
    let editor = named.unwrap_or_else(|| "vi".into());
    let mut file = tempfile::Builder::new().prefix("pinion-prompt-").suffix(".md").tempfile()?;
    file.write_all(chat.state().editor.expanded().as_bytes())?;

    give_up(chat, Presence::Lent);
    let mut command = tokio::process::Command::new("sh");
    let status = command.arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(file.path()).status().await;
    chat.presence.set(Presence::Here);
    retake(chat);
    let status = status.context("The shell cannot be started")?;
    ensure!(
        status.success(),
        "{editor} failed ({status}), so the text is as it was. Set EDITOR, or the setting externalEditor."
    );
    let (file, text) = (file.into_temp_path(), &mut String::new());
    match pinion::read_text(&file) {
        Ok(read) => *text = read.unwrap_or_default().replace("\r\n", "\n"),
        Err(error) => bail!("{error} The file is kept at {}.", file.keep()?.display()),
    }
    chat.state().editor.set_text(text.trim_end_matches('\n'));
    Ok(())
}

pub fn copy(app: &App, text: String) {
    _ = app.terminal.borrow().copy(&text);
    app.flash(format!("Copied {}.", counted(text.lines().count(), "line")));
    tokio::spawn(desktop::copy(text));
}

pub async fn paste(chat: &Chat) -> Result<()> {
    match chat.unless_interrupted("Reading the clipboard", desktop::paste()).await.transpose()? {
        Some(Clip::Text(text)) => keys::paste(chat, &text.replace("\r\n", "\n")),
        Some(Clip::Png(bytes)) => {
            chat.ensure_near("Pasting an image")?;
            let (mut file, path) =
                tempfile::Builder::new().prefix("pinion-clipboard-").suffix(".png").tempfile()?.keep()?;
            file.write_all(&bytes)?;
            keys::paste(chat, &format!("{} ", path.display()));
        }
        None => {}
    }
    Ok(())
}
