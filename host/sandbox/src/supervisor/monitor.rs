//! The parent of one command at a time. It adopts what the command orphans, so it can end all of that, whatever
//! session it has moved to, and nothing of another command's.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::iter;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, wait};

use super::serve::Parent;
use super::{descendants, signals};
use crate::wire::{self, Report, Request};

const STOP_POLL_INTERVAL: Duration = Duration::from_millis(5);

type Variables = [(OsString, OsString)];

/// Runs one command after another. `closing` becomes readable when the sandbox is about to end.
pub fn serve(first: Vec<OwnedFd>, parent: &Parent, env: &Variables, closing: &UnixStream) -> io::Result<()> {
    let exits = signals::child_exits()?;
    let mut commands = iter::once(first).chain(iter::from_fn(|| parent.next_message()));
    commands.try_for_each(|descriptors| run(descriptors, env, closing, &exits))
}

/// Returns when nothing of the command is left.
fn run(descriptors: Vec<OwnedFd>, env: &Variables, closing: &UnixStream, mut exits: &UnixStream) -> io::Result<()> {
    let mut descriptors = descriptors.into_iter();
    let mut next = || descriptors.next().ok_or(io::ErrorKind::InvalidData);
    let channel = UnixStream::from(next()?);
    let streams = [next()?.into(), next()?.into(), next().map_or_else(|_| Stdio::null(), Stdio::from)];
    // If the host has let go, the next read shows it.
    let report = |report: Report| _ = (&channel).write_all(&wire::line(&report));
    let mut request = Vec::new();
    BufReader::new(&channel).read_until(b'\n', &mut request)?;
    let request = serde_json::from_slice(&request)?;

    report(Report::Accepted);
    let mut running = Some(spawn(&request, streams, env).inspect_err(|error| report(explain(error, &request, env)))?);
    report(Report::Started);
    let (mut is_held, mut was_terminated) = (true, false);
    loop {
        let sources = [is_held.then(|| channel.as_fd()), Some(closing.as_fd()), Some(exits.as_fd())];
        let [has_message, is_closing, _] = signals::ready(sources)?;
        let _ = exits.read(&mut [0; 256]);
        // Exits come first: whether a closed handle ends the command depends on them.
        let has_children = reap(&mut running, |code| report(Report::Exited(code)));
        if !has_children {
            return Ok(());
        }
        let mut message = [wire::KILL];
        if has_message {
            is_held = matches!((&channel).read(&mut message), Ok(1));
        }
        if message == [wire::TERMINATE] {
            running.iter().for_each(|group| _ = kill_process_group(*group, Signal::TERM));
            was_terminated = true;
        } else if is_closing || (has_message && (running.is_some() || is_held)) {
            // Whoever sent SIGTERM has done the waiting too.
            let grace = if was_terminated && is_held { Duration::ZERO } else { wire::GRACE_PERIOD };
            stop(running, grace).into_iter().for_each(|code| report(Report::Exited(code)));
            return Ok(());
        }
    }
}

/// Collects the children that have ended, and returns whether any is left. `exited` is given the leader's exit code.
fn reap(leader: &mut Option<Pid>, mut exited: impl FnMut(i32)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if leader.take_if(|leader| *leader == pid).is_some() => {
                exited(status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)).unwrap_or(1));
            }
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Sends SIGTERM, so that programs remove their lock files, and kills what is left after `grace`.
/// Returns the leader's exit code, if it was still running.
fn stop(mut leader: Option<Pid>, grace: Duration) -> Option<i32> {
    let (deadline, mut asked) = (Instant::now() + grace, HashSet::new());
    let (mut group, mut code) = (leader, leader.map(|_| 128 + libc::SIGKILL));
    while Instant::now() < deadline {
        // Each death can leave more children to adopt.
        descendants::terminate(group, &mut asked);
        std::thread::sleep(STOP_POLL_INTERVAL);
        let has_children = reap(&mut leader, |exited| code = Some(exited));
        // A system without adoption shows the leader's children only as members of its group.
        group = group.filter(|group| test_kill_process_group(*group).is_ok());
        if !has_children && group.is_none() {
            return code;
        }
    }
    group.iter().for_each(|group| _ = kill_process_group(*group, Signal::KILL));
    descendants::kill_all();
    code
}

#[allow(unsafe_code)]
fn spawn(request: &Request, [stdout, stderr, stdin]: [Stdio; 3], env: &Variables) -> io::Result<Pid> {
    let mut command = Command::new(&request.program);
    command
        .args(&request.args)
        .env_clear()
        .envs(env.iter().map(|(name, value)| (name, value)))
        .envs(request.env.iter().map(|(name, value)| (name, value)))
        .current_dir(&*request.cwd)
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr);
    // SAFETY: the closure makes one system call, and a monitor has no other thread.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    Ok(Pid::from_child(&command.spawn()?))
}

/// Says why a command did not start. One errno stands for several causes, so this checks which it was.
fn explain(error: &io::Error, request: &Request, env: &Variables) -> Report {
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

fn is_on_path(request: &Request, env: &Variables) -> bool {
    let own = request.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| OsStr::new(value));
    let path = own.or_else(|| env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value.as_os_str()));
    std::env::split_paths(path.unwrap_or_default()).any(|dir| request.cwd.join(dir).join(&request.program).is_file())
}
