//! Runs the user's commands on a file, in the sandbox.

use pinion_sdk::clock::monotonic_ms;
use pinion_sdk::process::{self, Event};
use pinion_sdk::tool::plain_text::PlainText;
use pinion_sdk::tool::{Failure, Result, shell};

const PLACEHOLDER: &str = "{file}";
const DEFAULT_TIMEOUT_SECONDS: u32 = 30;
/// All of a hook's commands have to end within the default of `pluginLimits.hookMs`.
const MAX_TOTAL_MS: u64 = 240_000;
/// A daemon that the command has started holds the pipe open, so this long after the exit the output is complete.
const DRAIN_MS: u64 = 200;
/// A baseline has to fit in the scratch values, and one that was cut would make old findings look new.
const MAX_OUTPUT_BYTES: usize = 512 << 10;

pub struct Finished {
    pub output: String,
    pub succeeded: bool,
}

pub struct Runner {
    path: String,
    deadline: u64,
}

impl Runner {
    pub fn new(path: &str) -> Self {
        // Such a name would be taken for an option, or for a file of arguments.
        let path = if path.starts_with(['-', '+', '@']) { format!("./{path}") } else { path.into() };
        Self { path, deadline: monotonic_ms() + MAX_TOTAL_MS }
    }

    /// The command as a message names it.
    pub fn shown(&self, command: &str) -> String {
        command.replace(PLACEHOLDER, &self.path)
    }

    /// Tells the user, and gives `None`, if the command does not run to its end.
    pub fn run(&self, command: &str, timeout: Option<u32>) -> Option<Finished> {
        self.try_run(command, timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
            .map_or_else(|Failure(cause)| warn(&format!("Cannot run `{}`: {cause}", self.shown(command))), Some)
    }

    fn try_run(&self, command: &str, seconds: u32) -> Result<Finished> {
        // As a parameter, the name is not read as code even if the user has put quotes around the placeholder.
        let path = shlex::try_quote(&self.path).map_err(Failure::new)?;
        let script = format!("set -- {path}\n{}", command.replace(PLACEHOLDER, "\"$1\""));
        let child = shell::start(&script, process::spawn)?;
        let started = monotonic_ms();
        let mut deadline = self.deadline.min(started + u64::from(seconds) * 1000);
        let (mut output, mut code) = (Vec::new(), None);
        while let Some(left) = deadline.checked_sub(monotonic_ms()).filter(|left| *left > 0) {
            match child.next(Some(left)) {
                Event::Stdout(more) | Event::Stderr(more) => output.extend(more),
                Event::Exited(exit) => (code, deadline) = (Some(exit), monotonic_ms() + DRAIN_MS),
                Event::Finished | Event::Idle => break,
            }
            if output.len() > MAX_OUTPUT_BYTES {
                return Err(Failure(format!("It printed more than {} KiB.", MAX_OUTPUT_BYTES >> 10)));
            }
        }
        let output = String::from_utf8_lossy(&PlainText::of(&output)).into_owned();
        match code {
            // Dropping the child kills it.
            None => Err(Failure(format!("It timed out after {} s.", (monotonic_ms() - started + 500) / 1000))),
            // These are the shell's codes for a program that it cannot start.
            Some(126 | 127) => Err(Failure::new(output.lines().last().unwrap_or("The program was not found."))),
            Some(code) => Ok(Finished { output, succeeded: code == 0 }),
        }
    }
}

pub fn warn<T>(message: &str) -> Option<T> {
    pinion_sdk::ui::notify(message);
    None
}
