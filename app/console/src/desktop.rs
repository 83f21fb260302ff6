//! The browser and the clipboard, through the desktop's own programs.

use std::process::Stdio;

use anyhow::{Context, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

/// The desktop's programs. Each field is a command line, with blanks between its words.
struct Programs {
    open: &'static str,
    copy: &'static str,
    paste_text: &'static str,
    paste_png: &'static str,
}

/// Returns `None` without a desktop, where an opener would start a text browser in this terminal.
fn programs() -> Option<Programs> {
    let has = |name| std::env::var_os(name).is_some();
    let [open, copy, paste_text, paste_png] = match () {
        () if cfg!(target_os = "macos") => ["open", "pbcopy", "pbpaste", "pngpaste -"],
        () if has("WAYLAND_DISPLAY") => ["xdg-open", "wl-copy", "wl-paste -n -t text", "wl-paste -t image/png"],
        () if has("DISPLAY") => ["xdg-open", "xclip -se c", "xclip -se c -o", "xclip -se c -o -t image/png"],
        () => return None,
    };
    Some(Programs { open, copy, paste_text, paste_png })
}

fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// Opens a page, if there is a browser.
pub fn open(url: &str) {
    _ = programs().map(|programs| command(programs.open).arg(url).spawn());
}

/// Puts text on the clipboard, if there is one.
pub async fn copy(text: String) -> Option<()> {
    let mut child = command(programs()?.copy).stdin(Stdio::piped()).spawn().ok()?;
    child.stdin.take()?.write_all(text.as_bytes()).await.ok()
}

/// What the clipboard holds.
pub enum Clip {
    /// Text.
    Text(String),
    /// An image, as PNG.
    Png(Vec<u8>),
}

/// Reads the clipboard.
pub async fn paste() -> Result<Clip> {
    let programs =
        programs().context("No clipboard is available. Use your terminal's paste shortcut, or enter a file path.")?;
    let read =
        async |line| command(line).stdout(Stdio::piped()).kill_on_drop(true).output().await.map(|output| output.stdout);
    if let Some(image) = read(programs.paste_png).await.ok().filter(|bytes| bytes.starts_with(b"\x89PNG")) {
        return Ok(Clip::Png(image));
    }
    let failed = || format!("Cannot run `{}`. Install it, or use your terminal's paste shortcut", programs.paste_text);
    Ok(Clip::Text(String::from_utf8_lossy(&read(programs.paste_text).await.with_context(failed)?).into()))
}
