//! The other side of a launcher: the code that runs when the executable is started as a supervisor.
//!
//! It forks once. The parent, the *watchdog*, cleans up if the child is killed. The child is the sandbox's *init
//! process*: it holds the namespaces, and runs no command. For each set of rules it forks a *supervisor*, which
//! confines itself and has a *monitor* for each running command. All have one thread and never reach `main`.

mod descendants;
mod monitor;
mod serve;
mod signals;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Pid, Signal, WaitOptions, getegid, geteuid, getgid, getuid, kill_process, wait};
use serde::de::DeserializeOwned;

#[cfg(target_os = "linux")]
use crate::linux as os;
#[cfg(not(target_os = "linux"))]
use crate::macos as os;
use crate::wire::{self, InitRequest, SandboxSetup, Setup, StartResult};

// SAFETY: the loader calls each pointer in this section before `main`, and this is one to a C function.
#[allow(unsafe_code)]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = take_over;

extern "C" fn take_over() {
    if std::env::var_os(wire::SUPERVISOR_VARIABLE).is_none() {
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
    let forked = entered.and_then(|()| descendants::fork());
    if let Ok(Some(init)) = forked {
        // The host must see the socket close when the init process dies.
        drop(control);
        watch(init);
    } else {
        let prepared = forked.and_then(|_| if setup.is_confined { os::prepare(&setup) } else { Ok(None) });
        if report_start(&control, prepared.map(|calls| (Vec::new(), calls)))? {
            // However serving ends, the clean-up below must follow.
            let _ = serve_until_closed(control);
        }
    }
    // The kernel empties a pid namespace when its init process ends.
    if !setup.namespaces {
        descendants::kill_all();
    }
    Ok(())
}

/// Serves the host, and then gives the commands time to end by themselves.
fn serve_until_closed(control: UnixStream) -> io::Result<()> {
    // Every supervisor and monitor inherits `closing`. So they all see this end shut, and it sees the last of them go.
    let (ours, closing) = UnixStream::pair()?;
    serve::serve(control, None, |request, descriptors, _| handle_request(request, descriptors, &closing))?;
    drop(closing);
    ours.shutdown(Shutdown::Write)?;
    let deadline = Instant::now() + wire::GRACE_PERIOD;
    loop {
        ours.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match (&ours).read(&mut [0]) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            ended => return ended.map(drop),
        }
    }
}

/// Runs in a child of the init process.
fn handle_request(request: u8, descriptors: Vec<OwnedFd>, closing: &UnixStream) -> io::Result<()> {
    let socket = UnixStream::from(descriptors.into_iter().next().ok_or(io::ErrorKind::InvalidData)?);
    let (family, kind, protocol) = match InitRequest::from_repr(request.into()) {
        Some(InitRequest::Supervisor) => return supervise(socket, closing),
        Some(InitRequest::Tcp4Socket) => (AddressFamily::INET, SocketType::STREAM, None),
        Some(InitRequest::Tcp6Socket) => (AddressFamily::INET6, SocketType::STREAM, None),
        #[cfg(target_os = "linux")]
        Some(InitRequest::DiagnosticSocket) => {
            (AddressFamily::NETLINK, SocketType::DGRAM, Some(rustix::net::netlink::SOCK_DIAG))
        }
        _ => return Ok(()),
    };
    wire::send(&socket, 0, &[rustix::net::socket(family, kind, protocol)?.as_fd()])
}

fn supervise(control: UnixStream, closing: &UnixStream) -> io::Result<()> {
    let Setup { env, plan } = read_message(&control)?;
    let confined = plan.as_ref().map_or(Ok(Vec::new()), os::confine);
    if report_start(&control, confined.map(|warnings| (warnings, None)))? {
        serve::serve(control, Some(closing), |_, first, parent| monitor::serve(first, &parent, &env, closing))?;
    }
    Ok(())
}

fn read_message<T: DeserializeOwned>(socket: &UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::with_capacity(64 << 10, socket).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// Tells the host how the start went, and returns whether it went well.
fn report_start(mut control: &UnixStream, outcome: io::Result<(Vec<String>, Option<OwnedFd>)>) -> io::Result<bool> {
    let attached = outcome.as_ref().ok().and_then(|(_, attached)| attached.as_ref());
    wire::send(control, 0, attached.map(AsFd::as_fd).as_slice())?;
    let result: StartResult = outcome.map(|(warnings, _)| warnings).map_err(|error| error.to_string());
    control.write_all(&wire::line(&result)).map(|()| result.is_ok())
}

/// Closes all but the standard streams, because an open file or socket keeps working under any confinement.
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

/// Exits without running the exit handlers, which belong to a program that never ran.
#[allow(unsafe_code)]
fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Runs in the watchdog until the init process has ended. Without a pid namespace, a command can stop or kill that.
fn watch(init: Pid) {
    // A signal sent to both processes must leave one to clean up.
    signals::survive(&[libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]);
    loop {
        match wait(WaitOptions::UNTRACED) {
            Ok(Some((pid, status))) if pid == init && status.stopped() => _ = kill_process(init, Signal::CONT),
            Ok(Some((pid, _))) if pid == init => return,
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}
