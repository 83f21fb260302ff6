//! One command as the supervisor sees it, from its request until the host lets go.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use crate::wire::{self, Report, Request};

pub struct Job {
    channel: UnixStream,
    state: State,
}

enum State {
    /// The request is read piece by piece, so that a long one holds up no other job.
    Receiving(Vec<u8>, Streams),
    Running(Pid),
    /// The command has exited, but its group has members left.
    Lingering(Pid),
    Over,
}

struct Streams {
    stdout: OwnedFd,
    stderr: OwnedFd,
    stdin: Option<OwnedFd>,
}

impl Job {
    pub fn new(descriptors: Vec<OwnedFd>) -> Option<Job> {
        let mut descriptors = descriptors.into_iter();
        let channel = descriptors.next()?.into();
        let streams = Streams { stdout: descriptors.next()?, stderr: descriptors.next()?, stdin: descriptors.next() };
        Some(Job { channel, state: State::Receiving(Vec::new(), streams) })
    }

    pub fn channel(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }

    /// Acts on input from the host. Returns false when the host has let go.
    pub fn read(&mut self, env: &[(OsString, OsString)]) -> bool {
        let mut buffer = [0; 16 * 1024];
        let Ok(count @ 1..) = self.channel.read(&mut buffer) else { return false };
        self.state = match std::mem::replace(&mut self.state, State::Over) {
            State::Receiving(mut request, streams) => {
                request.extend_from_slice(&buffer[..count]);
                if request.ends_with(b"\n") {
                    let Ok(request) = serde_json::from_slice(&request) else { return false };
                    self.start(&request, streams, env)
                } else {
                    State::Receiving(request, streams)
                }
            }
            state @ (State::Running(group) | State::Lingering(group)) => {
                let _ = kill_process_group(group, Signal::KILL);
                state
            }
            State::Over => State::Over,
        };
        true
    }

    /// Takes note that some child of the supervisor has ended.
    pub fn reaped(&mut self, pid: Pid, code: i32) {
        if matches!(self.state, State::Running(leader) if leader == pid) {
            self.report(Report::Exited(code));
            self.state = State::Lingering(pid);
        }
        // The id of an empty group can be given to another, which a late kill must not hit.
        if matches!(self.state, State::Lingering(group) if test_kill_process_group(group).is_err()) {
            self.state = State::Over;
        }
    }

    fn start(&self, request: &Request, streams: Streams, env: &[(OsString, OsString)]) -> State {
        self.report(Report::Accepted);
        let (report, state) = match spawn(request, streams, env) {
            Ok(pid) => (Report::Started, State::Running(pid)),
            Err(error) => (explain(&error, request, env), State::Over),
        };
        self.report(report);
        state
    }

    fn report(&self, report: Report) {
        // If the host has let go, the next read shows it.
        let _ = (&self.channel).write_all(&wire::line(&report));
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let State::Running(group) = self.state {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

#[allow(unsafe_code)]
fn spawn(request: &Request, streams: Streams, env: &[(OsString, OsString)]) -> io::Result<Pid> {
    let mut command = Command::new(&request.program);
    command
        .args(&request.args)
        .env_clear()
        .envs(env.iter().map(|(name, value)| (name, value)))
        .envs(request.env.iter().map(|(name, value)| (name, value)))
        .current_dir(&*request.cwd)
        .stdin(streams.stdin.map_or_else(Stdio::null, Stdio::from))
        .stdout(streams.stdout)
        .stderr(streams.stderr);
    // SAFETY: the closure makes one system call, and the supervisor has no other thread.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    Ok(Pid::from_child(&command.spawn()?))
}

/// One errno stands for several causes, so look at which it was.
fn explain(error: &io::Error, request: &Request, env: &[(OsString, OsString)]) -> Report {
    let program = &request.program;
    let (errno, message) = match (request.cwd.join(".").metadata(), error.raw_os_error()) {
        (Err(cause), _) => (Some(libc::ENOTDIR), format!("cannot enter {}: {cause}", request.cwd.display())),
        // A folder on PATH that cannot be entered gives EACCES.
        (_, Some(libc::ENOENT | libc::EACCES)) if !program.contains('/') && !is_on_path(request, env) => {
            (Some(libc::ENOENT), format!("`{program}` was not found on PATH"))
        }
        (_, errno @ Some(libc::E2BIG)) => {
            let size: usize = request.args.iter().map(String::len).sum();
            (errno, format!("the command is too long for the system ({size} bytes); put the long text in a file"))
        }
        (_, errno) => (errno, error.to_string()),
    };
    Report::Failed { errno, message }
}

fn is_on_path(request: &Request, env: &[(OsString, OsString)]) -> bool {
    let own = request.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| OsStr::new(value));
    let path = own.or_else(|| env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value.as_os_str()));
    std::env::split_paths(path.unwrap_or_default()).any(|dir| request.cwd.join(dir).join(&request.program).is_file())
}
