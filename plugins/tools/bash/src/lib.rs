//! The `bash` tool.

mod capture;
mod full_copy;
mod shell;
mod tail;
mod watch;

use pinion_sdk::process::{self, Child, Event};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};

use capture::Capture;
use watch::{End, Job};

const MANIFEST: &str = include_str!("../plugin.json");

#[derive(serde::Deserialize)]
struct Bash {
    command: String,
    timeout: Option<f64>,
}

impl Tool for Bash {
    fn run(self, call: &Call) -> Result<Output> {
        if self.timeout.is_some_and(|seconds| seconds <= 0.0) {
            return Err(Failure::new("The timeout must be more than 0 seconds. Leave it out for no limit."));
        }
        let mut job = Running { child: shell::spawn(&self.command)?, capture: Capture::default(), call };
        let end = watch::watch(&mut job, self.timeout.map(|seconds| (seconds * 1000.0).ceil() as u64));
        let mut report = job.capture.report();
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
        let Some(status) = status else { return Ok(report.into_output()) };
        let confinement = looks_refused(&report.text).then(process::confinement).flatten();
        report.note(&status);
        if let Some(confinement) = confinement {
            report.note(&confinement);
        }
        Ok(report.into_output().failed())
    }
}

/// The sandbox's refusals reach a command as ordinary errors, which each language spells in its own case.
fn looks_refused(output: &str) -> bool {
    let output = output.to_ascii_lowercase();
    ["permission denied", "read-only file system", "operation not permitted"].iter().any(|sign| output.contains(sign))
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

    #[test]
    fn refusals_are_known_in_any_case() {
        assert!(looks_refused("touch: cannot touch '/etc/x': Read-only file system"));
        assert!(looks_refused("Error: EACCES: permission denied, open '/etc/x'"));
        assert!(!looks_refused("cat: x: No such file or directory"));
    }
}
