//! A client for `--mode rpc`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// A running pinion, which is killed when this is dropped.
pub struct Rpc {
    agent: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Rpc {
    /// Adds the mode to `command`, and starts it.
    pub fn start(command: &mut Command) -> Self {
        let mut agent = command.args(["--mode", "rpc"]).stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        Self { lines: BufReader::new(agent.stdout.take().unwrap()).lines(), agent }
    }

    /// Writes one record.
    pub fn send(&mut self, command: Value) {
        writeln!(self.agent.stdin.as_mut().unwrap(), "{command}").unwrap();
    }

    /// The next record whose `field` has this value.
    pub fn next(&mut self, field: &str, value: &str) -> Value {
        let mut records = self.lines.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        records.find(|record| record[field] == value).unwrap_or_else(|| panic!("no record had the {field} {value}"))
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
