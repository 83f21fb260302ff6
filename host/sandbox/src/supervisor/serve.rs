//! The event loop of a sandbox's init process and of a supervisor. Each gives every message of the host's to a child.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::process::{Signal, WaitOptions, getpid, kill_process, wait};

use super::{descendants, signals};
use crate::wire;

/// A child's end of a socket to its parent. A child that takes another message saves a fork.
pub struct Parent(UnixStream);

impl Parent {
    /// Waits for the descriptors of another message. Returns `None` once the parent has a younger child, or is ending.
    pub fn next_message(&self) -> Option<Vec<OwnedFd>> {
        (&self.0).write_all(&[0]).ok()?;
        Some(wire::receive(&self.0).ok()??.1)
    }
}

/// Passes a message on to a child if that is waiting for one, and returns whether it was.
fn pass_on(mut child: &UnixStream, byte: u8, descriptors: &[OwnedFd]) -> bool {
    let descriptors: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
    matches!(child.read(&mut [0]), Ok(1)) && wire::send(child, byte, &descriptors).is_ok()
}

/// Returns when the host has closed `control` or has died. A supervisor passes `closing`, which becomes readable when
/// the sandbox is about to end. It stops serving then too, and waits for its children.
///
/// If a child is killed, a command may have got away from its monitor. Then this process ends as if it were killed
/// too, and so the whole sandbox does.
pub fn serve(
    control: UnixStream,
    closing: Option<&UnixStream>,
    work: impl Fn(u8, Vec<OwnedFd>, Parent) -> io::Result<()>,
) -> io::Result<()> {
    let (mut control, mut changes, mut children) = (Some(control), signals::child_exits()?, HashSet::new());
    let outlasts_host = closing.is_some();
    let mut youngest: Option<UnixStream> = None;
    while control.is_some() || (outlasts_host && !children.is_empty()) {
        youngest = youngest.filter(|_| control.is_some());
        let sources = [control.as_ref(), closing.filter(|_| control.is_some()), Some(&changes)];
        let [has_message, is_closing, has_changes] = signals::ready(sources.map(|it| it.map(AsFd::as_fd)))?;
        control = control.filter(|_| !is_closing);
        if has_changes {
            let _ = changes.read(&mut [0; 256]);
        }
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if status.stopped() {
                let _ = children.contains(&pid).then(|| kill_process(pid, Signal::CONT));
            } else if children.remove(&pid) && status.signaled() {
                return if outlasts_host { Ok(kill_process(getpid(), Signal::KILL)?) } else { Ok(()) };
            }
        }
        let Some(open) = control.as_ref().filter(|_| has_message) else { continue };
        let Some((byte, descriptors)) = wire::receive(open)? else {
            control = None;
            continue;
        };
        if youngest.as_ref().is_some_and(|child| pass_on(child, byte, &descriptors)) {
            continue;
        }
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        youngest = Some(ours);
        match descendants::fork() {
            Ok(None) => {
                drop((control, youngest));
                super::exit(i32::from(work(byte, descriptors, Parent(theirs)).is_err()))
            }
            Ok(Some(child)) => _ = children.insert(child),
            // The host sees the message's socket close.
            Err(_) => {}
        }
    }
    Ok(())
}
