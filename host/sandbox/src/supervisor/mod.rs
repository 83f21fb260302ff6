//! The other side of a launcher: the code that runs when the executable is started as a supervisor.
//!
//! It forks once. The parent, the *keeper*, cleans up if the child is killed. The child is the sandbox's *first
//! process*: it holds the namespaces, and runs no command. For each set of rules it forks a *supervisor*, which
//! confines itself and forks a *shepherd* for each command. All have one thread and never reach `main`.

mod descendants;
mod keeper;
mod serve;
mod shepherd;
mod signals;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{getegid, geteuid, getgid, getuid};
use serde::de::DeserializeOwned;

#[cfg(target_os = "linux")]
use crate::linux as os;
use crate::network::git_ssh;
#[cfg(not(target_os = "linux"))]
use crate::seatbelt as os;
use crate::wire::{self, Greeting, Order, SandboxSetup, Setup};

// SAFETY: the loader calls each pointer in this section before `main`, and this is one to a C function.
#[allow(unsafe_code)]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = take_over;

extern "C" fn take_over() {
    if let Ok(arguments) = std::env::var(git_ssh::MARKER) {
        let relayed = git_ssh::relay(&arguments).inspect_err(|error| eprintln!("{error}"));
        exit(if relayed.is_ok() { 0 } else { 255 })
    }
    if std::env::var_os(wire::MARKER).is_none() {
        return;
    }
    // A set-id program must not run commands for whoever sets a variable.
    let set_id = getuid() != geteuid() || getgid() != getegid();
    exit(i32::from(set_id || run().is_err()))
}

fn run() -> io::Result<()> {
    close_inherited()?;
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    rustix::process::setsid()?;
    signals::reset();

    let setup: SandboxSetup = read_message(&control)?;
    let entered = if setup.namespaces { os::enter_namespaces(&setup) } else { Ok(()) };
    let forked = entered.and_then(|()| keeper::fork());
    if let Ok(Some(first)) = forked {
        // The host must see the socket close when the first process dies.
        drop(control);
        keeper::watch(first);
    } else {
        let prepared = forked.and_then(|_| if setup.is_confined { os::prepare(&setup) } else { Ok(None) });
        if greet(&control, prepared.map(|calls| (Vec::new(), calls)))? {
            // However serving ends, the clean-up below must follow.
            let _ = serve_until_closed(control);
        }
    }
    // The kernel empties a pid namespace when its first process ends.
    if !setup.namespaces {
        descendants::kill_all();
    }
    Ok(())
}

/// Serves the host, and then gives the commands time to end by themselves.
fn serve_until_closed(control: UnixStream) -> io::Result<()> {
    // Every supervisor and shepherd inherits `closing`. So they all see this end shut, and it sees the last of them go.
    let (ours, closing) = UnixStream::pair()?;
    serve::serve(control, None, |order, descriptors| obey(order, descriptors, &closing))?;
    drop(closing);
    ours.shutdown(Shutdown::Write)?;
    let deadline = Instant::now() + wire::GRACE;
    loop {
        ours.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match (&ours).read(&mut [0]) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            ended => return ended.map(drop),
        }
    }
}

/// Runs in a child of the first process.
fn obey(order: u8, descriptors: Vec<OwnedFd>, closing: &UnixStream) -> io::Result<()> {
    let socket = UnixStream::from(descriptors.into_iter().next().ok_or(io::ErrorKind::InvalidData)?);
    let (family, kind, protocol) = match Order::ALL.get(usize::from(order)) {
        Some(Order::Supervisor) => return supervise(socket, closing),
        Some(Order::Tcp4Socket) => (AddressFamily::INET, SocketType::STREAM, None),
        Some(Order::Tcp6Socket) => (AddressFamily::INET6, SocketType::STREAM, None),
        #[cfg(target_os = "linux")]
        Some(Order::DiagnosticSocket) => {
            (AddressFamily::NETLINK, SocketType::DGRAM, Some(rustix::net::netlink::SOCK_DIAG))
        }
        _ => return Ok(()),
    };
    wire::send(&socket, 0, &[rustix::net::socket(family, kind, protocol)?.as_fd()])
}

fn supervise(control: UnixStream, closing: &UnixStream) -> io::Result<()> {
    let Setup { env, plan } = read_message(&control)?;
    let confined = plan.as_ref().map_or(Ok(Vec::new()), os::confine);
    if greet(&control, confined.map(|lapses| (lapses, None)))? {
        serve::serve(control, Some(closing), |_, descriptors| shepherd::run(descriptors, &env, closing))?;
    }
    Ok(())
}

fn read_message<T: DeserializeOwned>(socket: &UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::with_capacity(64 << 10, socket).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// Tells the host how the start went, and returns whether it went well.
fn greet(mut control: &UnixStream, outcome: io::Result<(Vec<String>, Option<OwnedFd>)>) -> io::Result<bool> {
    let attached = outcome.as_ref().ok().and_then(|(_, attached)| attached.as_ref());
    wire::send(control, 0, attached.map(AsFd::as_fd).as_slice())?;
    let greeting: Greeting = outcome.map(|(lapses, _)| lapses).map_err(|error| error.to_string());
    control.write_all(&wire::line(&greeting)).map(|()| greeting.is_ok())
}

/// An open file or socket keeps working under any confinement.
#[allow(unsafe_code)]
fn close_inherited() -> io::Result<()> {
    let listing = std::fs::read_dir(if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" })?;
    let open: Vec<i32> = listing.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing in this crate owns a descriptor yet, and no other code will run in this
        // process. The listing's own is closed already, which only gives EBADF.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}

/// Skips exit handlers, which belong to a program that never ran.
#[allow(unsafe_code)]
fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}
