//! The `bash` tool.

mod capture;
mod full_copy;
mod shown_files;
mod tail;
mod watch;

use pinion_sdk::fs;
use pinion_sdk::process::{self, Child, Event, Opening};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool, shell};

use capture::{Capture, Report};
use watch::{End, Job};

const MANIFEST: &str = include_str!("../plugin.json");

#[derive(serde::Deserialize)]
struct Bash {
    command: String,
    timeout: Option<f64>,
    ask: Option<String>,
}

/// Git goes on, and reports success, after it has said one of these.
const GIT_LEFT_UNDONE: [&str; 5] = [
    "error: could not write config file",
    "error: could not lock config file",
    "error: unable to unlink old",
    "error: unable to create file",
    "warning: unable to unlink",
];
/// A pipeline or a script can hide a failure. These words mean little else than the sandbox.
const SURE_SIGNS: [&str; 2] = [": Read-only file system", "EROFS: "];

impl Bash {
    /// Returns the command, and whether it runs in the sandbox.
    fn start(&self) -> Result<(Child, bool)> {
        let ask = self.ask.as_deref().map(str::trim).filter(|ask| !ask.is_empty());
        match ask.map(|ask| ask.split_once(':').unwrap_or((ask, ""))) {
            None => {}
            Some(("unconfined", "")) => return Ok((shell::start(&self.command, process::spawn_unconfined)?, false)),
            // The host asks the user about any path that a plugin is refused.
            Some(("read", path)) => _ = fs::stat(path.trim())?,
            Some(("write", path)) => process::widen_sandbox(&Opening::Write(path.trim().into()))?,
            Some(("host", host)) => process::widen_sandbox(&Opening::Host(host.trim().into()))?,
            Some(_) => {
                return Err(Failure::new(
                    "Omit ask, or set it to unconfined, read:PATH, write:PATH or host:HOST:PORT.",
                ));
            }
        }
        Ok((shell::start(&self.command, process::spawn)?, true))
    }
}

impl Tool for Bash {
    fn run(self, call: &Call) -> Result<Output> {
        if self.timeout.is_some_and(|seconds| seconds <= 0.0) {
            return Err(Failure::new("The timeout must be more than 0 seconds. Omit it for no limit."));
        }
        let (child, is_confined) = self.start()?;
        let mut job = Running { child, capture: Capture::new(call.is_nested), call };
        let started = job.now();
        let end = watch::watch(&mut job, self.timeout.map(|seconds| (seconds * 1000.0).ceil() as u64));
        if is_confined && matches!(end, End::Exited { code: 0, .. }) {
            // The host takes each file that this tool opens for one that the model has seen.
            shown_files::of(&self.command, &fs::workspace()).into_iter().for_each(|file| _ = fs::open(file));
        }
        let report = job.capture.report();
        let value = match end {
            End::Exited { code, .. } => job.capture.value(code, job.now() - started),
            End::TimedOut => None,
        };
        Ok(value.into_iter().fold(self.explain(report, end, is_confined, call), Output::with_value))
    }
}

impl Bash {
    fn explain(&self, mut report: Report, end: End, is_confined: bool, call: &Call) -> Output {
        let status = match end {
            End::Exited { code, still_printing } => {
                if still_printing {
                    report.note("A background process is still printing. To keep its output, redirect it to a file.");
                }
                report.details.extend((code != 0).then(|| ("exitCode".into(), code.into())));
                (code != 0).then(|| format!("The command exited with code {code}."))
            }
            End::TimedOut => {
                Some(format!("The command timed out after {} s and was killed.", self.timeout.unwrap_or_default()))
            }
        };
        let is_half_done =
            is_confined && report.text.lines().any(|line| GIT_LEFT_UNDONE.iter().any(|words| line.starts_with(words)));
        let status = status.or_else(|| {
            is_half_done.then(|| "The git command only partly succeeded. Check `git status` before you commit.".into())
        });
        let Some(status) = status else {
            let was_refused = is_confined && SURE_SIGNS.iter().any(|sign| report.text.contains(sign));
            was_refused.then(shell::refusal).flatten().iter().for_each(|refusal| report.note(refusal));
            return report.into_output();
        };
        let refusal = shell::likely_refusal(&report.text).filter(|_| is_confined);
        // A command of the user's own has no id, and is saved with its code.
        if !call.id.is_empty() || !report.details.contains_key("exitCode") {
            report.note(&status);
        }
        if let Some(refusal) = refusal {
            let offer =
                " To ask them now, call again with ask set to read:PATH, write:PATH, host:HOST:PORT or unconfined.";
            report.note(&(refusal + if !call.id.is_empty() && pinion_sdk::ui::is_interactive() { offer } else { "" }));
        }
        report.into_output().failed()
    }
}

struct Running<'a> {
    child: Child,
    capture: Capture,
    call: &'a Call,
}

impl Job for Running<'_> {
    fn now(&self) -> u64 {
        pinion_sdk::clock::monotonic_ms()
    }

    fn next(&mut self, wait: Option<u64>) -> Event {
        self.child.next(wait)
    }

    fn keep(&mut self, output: &[u8]) {
        self.capture.push(output);
    }

    fn show(&mut self) {
        self.call.progress(self.capture.report().into_progress());
    }

    fn kill(&mut self) {
        self.child.kill();
    }
}

pinion_sdk::plugin! { manifest: MANIFEST, tool: Bash }

#[cfg(test)]
mod tests {
    use pinion_sdk::tool::limits::{MAX_BYTES, MAX_LINES};

    use super::*;

    #[test]
    fn the_manifest_quotes_the_limits() {
        assert!(MANIFEST.contains(&format!("last {MAX_LINES} lines or {} KB", MAX_BYTES / 1024)));
    }
}
