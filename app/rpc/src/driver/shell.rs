//! The `bash` command.

use std::sync::{Arc, Mutex};

use pinion::agent::Progress;
use pinion::{AgentSession, ExternalCommand, ExternalStatus, Result, ShellCommand};
use serde_json::Value;
use tokio::sync::watch;

use super::Driver;
use crate::Record;
use crate::answer::Ran;

/// This is more than the tool keeps of a command that it does not cut short.
const MAX_KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Printed {
    start: String,
    /// The start of a character whose rest is on its way.
    unfinished: Vec<u8>,
}

impl Printed {
    fn add(&mut self, chunk: &[u8]) -> String {
        let mut bytes = [&self.unfinished, chunk].concat();
        let last = bytes.utf8_chunks().last().map(|last| last.invalid()).unwrap_or_default();
        let is_unfinished = str::from_utf8(last).is_err_and(|cause| cause.error_len().is_none());
        self.unfinished = bytes.split_off(bytes.len() - if is_unfinished { last.len() } else { 0 });
        let delta = String::from_utf8_lossy(&bytes).into_owned();
        if self.start.len() < MAX_KEPT_BYTES {
            self.start += &delta;
        }
        delta
    }
}

impl Driver {
    pub fn open_feed(&self, key: String) -> Arc<ExternalCommand> {
        let (feed, command) = self.session().external_command();
        self.feeds.borrow_mut().insert(key, feed.into());
        command.into()
    }

    /// Returns whether the client is to keep its command running.
    pub async fn feed(&self, key: &str, output: String, status: ExternalStatus) -> bool {
        let Some(feed) = self.feeds.borrow().get(key).cloned() else { return false };
        let is_wanted = feed.send(output, status).await;
        if !is_wanted {
            self.feeds.borrow_mut().remove(key);
        }
        is_wanted
    }

    /// `streamed_as` is the id that its output goes out under, if that is wanted.
    pub async fn run_shell(
        &self,
        session: &AgentSession,
        streamed_as: Option<Option<Value>>,
        command: ShellCommand,
        mut aborted: watch::Receiver<()>,
    ) -> Result<Ran> {
        let (printed, progress) = (Arc::<Mutex<Printed>>::default(), Progress::default());
        let (shared, sink, mut updates) = (printed.clone(), self.dialogs.sink.clone(), progress.updates());
        let output = Arc::new(move |chunk: &[u8]| {
            let delta = shared.lock().unwrap().add(chunk);
            if let Some(id) = streamed_as.clone() {
                sink.record(Record::BashExecutionUpdate { id, delta });
            }
        });
        let shell_id = self.shells_begun.replace(self.shells_begun.get() + 1);
        self.send_to_screens(|| Record::ShellStart {
            shell_id,
            command: command.command.clone(),
            exclude_from_context: command.exclude_from_context,
        });
        let command = ShellCommand { progress, output: Some(output), ..command };
        let mut running = std::pin::pin!(session.run_shell(command, async { _ = aborted.changed().await }));
        let ran = loop {
            tokio::select! {
                ran = &mut running => break ran,
                Ok(()) = updates.changed() => {
                    self.send_to_screens(|| Record::ShellUpdate { shell_id, output: updates.borrow().clone() });
                }
            }
        };
        self.send_to_screens(|| Record::ShellEnd { shell_id, execution: ran.as_ref().ok().cloned() });
        let ran = ran?;
        // The saved text has notes for the model. A client wants only what was printed, if the command got to run.
        let is_whole = !ran.truncated && (ran.exit_code.is_some() || ran.cancelled);
        let is_lost = ran.truncated && ran.full_output_path.is_none();
        Ok(Ran {
            output: if is_whole { std::mem::take(&mut printed.lock().unwrap().start) } else { ran.output },
            exit_code: ran.exit_code,
            cancelled: ran.cancelled,
            truncated: ran.truncated,
            full_output_path: ran.full_output_path,
            full_output_error: is_lost.then(|| "It could not be saved. The end of the output says why.".into()),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_deltas_are_the_same_text_however_the_output_is_cut() {
        let bytes = b"a\xf0\x9f\x98\x80 \xff\xe2\x82 \xc3\xa9.";
        for size in 1..bytes.len() {
            let mut printed = super::Printed::default();
            let deltas: String = bytes.chunks(size).map(|chunk| printed.add(chunk)).collect();
            assert_eq!(deltas, String::from_utf8_lossy(bytes));
        }
    }
}
