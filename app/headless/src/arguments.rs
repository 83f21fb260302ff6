//! Gathers the prompts from the arguments, attached files and piped input.

use std::io::{IsTerminal, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pinion::AgentSession;
use pinion_console::report;

use crate::Prompt;

/// This is far more than any model's context holds.
const MAX_STDIN_BYTES: u64 = 32 << 20;
const PIPE_HINT_DELAY: Duration = Duration::from_secs(2);

/// Returns the prompts in order. Attached files and piped input go with the first.
pub async fn prompts(session: &AgentSession, arguments: &[String]) -> Result<Vec<Prompt>> {
    let (files, messages): (Vec<_>, Vec<_>) = arguments.iter().partition(|argument| attached_path(argument).is_some());
    let mut attached = Vec::new();
    for path in files.into_iter().filter_map(|argument| attached_path(argument)) {
        attached.extend(session.attachment(path).await?);
    }
    let mut messages = messages.into_iter().filter(|message| !message.trim().is_empty());
    let (piped, first) = (piped().await?, messages.next().cloned().unwrap_or_default());
    let first = Prompt::with_attached(session, &piped, &first, attached)?;
    if matches!(&first, Prompt::Typed(typed) if typed.message.is_empty()) {
        return Ok(Vec::new());
    }
    Ok([first].into_iter().chain(messages.map(|message| Prompt::text(message))).collect())
}

/// Returns the file that an argument attaches. A sentence that begins with `@` is a prompt, unless a file has that
/// name.
fn attached_path(argument: &str) -> Option<&Path> {
    let path = Path::new(argument.strip_prefix('@').filter(|path| !path.is_empty())?);
    (!argument.contains(char::is_whitespace) || path.exists() || path.starts_with("~")).then_some(path)
}

async fn piped() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return Ok(String::new());
    }
    let mut reading = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let read = match tokio::time::timeout(PIPE_HINT_DELAY, &mut reading).await {
        Ok(read) => read,
        Err(_) => {
            report("Waiting for piped input to end. If there is none, run with </dev/null.");
            reading.await
        }
    };
    let bytes = read?.context("Cannot read piped input")?;
    let limit = MAX_STDIN_BYTES >> 20;
    ensure!(
        bytes.len() as u64 <= MAX_STDIN_BYTES,
        "Piped input is over {limit} MiB. Save it to a file and mention the path in the prompt."
    );
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}
