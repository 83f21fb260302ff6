//! Processes that end with their test.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

/// This only keeps a broken test from hanging.
const TIMEOUT: Duration = Duration::from_secs(600);

pub struct Process {
    child: Child,
    output: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let file = || output.as_file().try_clone().unwrap();
        Self { child: command.stdin(Stdio::null()).stdout(file()).stderr(file()).spawn().unwrap(), output }
    }

    /// Stdout and stderr so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path()).unwrap()).into()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for something that can only happen while this process runs.
    #[track_caller]
    pub fn run_until(&mut self, what: &str, mut condition: impl FnMut() -> bool) {
        wait_for(what, || self.has_ended() || condition());
        assert!(!self.has_ended(), "the process ended before {what}");
    }

    /// Waits for an exit with this code, and returns the output.
    #[track_caller]
    pub fn finish(mut self, code: i32) -> String {
        wait_for("a process to end", || self.has_ended());
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{}", self.output());
        self.output()
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- process {}\n{}", self.child.id(), self.output());
        }
    }
}

#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// How many processes have a command line that begins with this text, apart from the program's folder.
pub fn count_processes(command: &str) -> usize {
    let list = Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap();
    let matches = |line: &&str| {
        let program = line.split(' ').next().unwrap_or_default();
        line[program.rfind('/').map_or(0, |slash| slash + 1)..].starts_with(command)
    };
    String::from_utf8_lossy(&list.stdout).lines().filter(matches).count()
}
