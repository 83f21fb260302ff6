//! The supervisor's event loop.

use std::ffi::OsString;
use std::io::{self, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{WaitOptions, wait};

use super::job::Job;
use super::signals;
use crate::wire;

/// Returns when the host has closed `control`, or has died.
pub fn serve(control: &UnixStream, env: &[(OsString, OsString)]) -> io::Result<()> {
    let mut exits = signals::child_exits()?;
    let mut jobs: Vec<Job> = Vec::new();
    loop {
        let sources = [control.as_fd(), exits.as_fd()].into_iter().chain(jobs.iter().map(Job::channel));
        let mut polled: Vec<_> = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        retry_on_intr(|| poll(&mut polled, None))?;
        let ready: Vec<bool> = polled.iter().map(|source| !source.revents().is_empty()).collect();

        // Exits come first: whether a closed handle kills the group depends on them.
        if ready[1] {
            let _ = exits.read(&mut [0; 256]);
            reap(&mut jobs);
        }
        let mut has_input = ready[2..].iter();
        jobs.retain_mut(|job| has_input.next() != Some(&true) || job.read(env));
        if ready[0] {
            let Some(descriptors) = receive(control)? else { return Ok(()) };
            jobs.extend(Job::new(descriptors));
        }
    }
}

/// Collects commands, and the orphans that they left.
fn reap(jobs: &mut [Job]) {
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
        let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
        for job in jobs.iter_mut() {
            job.reaped(pid, code.unwrap_or(1));
        }
    }
}

/// One command's descriptors, or None at the end of the stream.
fn receive(control: &UnixStream) -> io::Result<Option<Vec<OwnedFd>>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(wire::MAX_DESCRIPTORS))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let received =
        retry_on_intr(|| recvmsg(control, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty()))?;
    let mut descriptors = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    for descriptor in &descriptors {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    Ok((received.bytes > 0).then_some(descriptors))
}
