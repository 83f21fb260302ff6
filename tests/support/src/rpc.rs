//! A client for `--mode rpc` and `--mode acp`.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::world::TIMEOUT;

/// A running pinion, which is killed when this is dropped.
pub struct Rpc {
    /// Its process.
    pub agent: Child,
    /// Every record that was read.
    pub seen: Vec<Value>,
    lines: Receiver<String>,
}

impl Rpc {
    /// Adds the mode to `command`, and starts it.
    pub fn start(command: &mut Command) -> Self {
        Self::spawn(command.args(["--mode", "rpc"]).stderr(Stdio::inherit()))
    }

    /// Starts it as it is. Its output is read only as far as it is asked for.
    pub fn spawn(command: &mut Command) -> Self {
        let (mut agent, (sender, lines)) = (command.stdin(Stdio::piped()).spawn().unwrap(), mpsc::sync_channel(0));
        let stdout = BufReader::new(agent.stdout.take().unwrap());
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { agent, seen: Vec::new(), lines }
    }

    /// Writes one line.
    pub fn send(&mut self, record: impl Display) {
        self.agent.stdin.as_mut().unwrap().write_all(format!("{record}\n").as_bytes()).unwrap();
    }

    /// The next line, unparsed.
    pub fn line(&mut self) -> Result<String, String> {
        self.lines
            .recv_timeout(*TIMEOUT)
            .map_err(|cause| format!("{cause}; the last record was {:?}", self.seen.last()))
    }

    /// The place in [`seen`](Self::seen) of the first such record from `start` on.
    pub fn find(&mut self, mut start: usize, is_it: impl Fn(&Value) -> bool) -> Result<usize, String> {
        while !self.seen.get(start).is_some_and(&is_it) {
            if start < self.seen.len() {
                start += 1;
            } else {
                let line = self.line()?;
                self.seen.push(serde_json::from_str(&line).unwrap_or_else(|_| panic!("this is no JSON: {line}")));
            }
        }
        Ok(start)
    }

    /// The next record whose `field` has this value.
    pub fn next(&mut self, field: &str, value: &str) -> Value {
        let found = self.find(self.seen.len(), |record| record[field] == value);
        self.seen[found.unwrap_or_else(|problem| panic!("no record had the {field} {value}: {problem}"))].clone()
    }

    /// Ends the input, reads the rest, and returns the exit code.
    pub fn hang_up(&mut self) -> Option<i32> {
        self.agent.stdin = None;
        _ = self.find(self.seen.len(), |_| false);
        crate::wait_for("the exit", || self.agent.try_wait().unwrap().is_some());
        self.agent.wait().unwrap().code()
    }

    /// Sends a command, and returns its response.
    pub fn ask(&mut self, command: Value) -> Value {
        self.send(command);
        self.next("type", "response")
    }

    /// Runs a prompt, and returns the messages that it added.
    pub fn prompt(&mut self, message: &str) -> Value {
        self.send(json!({"type": "prompt", "message": message}));
        let added = self.next("type", "agent_end")["messages"].take();
        self.next("type", "agent_settled");
        added
    }

    /// Waits for a notice that holds `words`, and returns its text.
    pub fn notice(&mut self, words: &str) -> String {
        let mut texts =
            std::iter::repeat_with(|| self.next("method", "notify")["message"].as_str().unwrap().to_owned());
        texts.find(|text| text.contains(words)).unwrap()
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        _ = self.agent.kill();
        _ = self.agent.wait();
    }
}
