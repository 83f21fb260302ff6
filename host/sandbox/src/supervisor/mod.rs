//! The other side of a launcher: the code that runs when the executable is started as a supervisor.
//!
//! It forks once. The parent, the *keeper*, stays outside the confinement and cleans up if the
//! supervisor is killed. The child confines itself and serves the host until the host is gone.
//! It forks a *shepherd* for each command. All have one thread and never reach `main`.

mod descendants;
mod keeper;
mod serve;
mod shepherd;
mod signals;

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::process::{getegid, geteuid, getgid, getuid};

#[cfg(target_os = "linux")]
use crate::linux as os;
#[cfg(not(target_os = "linux"))]
use crate::seatbelt as os;
use crate::wire::{self, Greeting, Ready, Setup};

// SAFETY: the loader calls each pointer in this section before `main`, and this is one to a C function.
#[allow(unsafe_code)]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = take_over;

extern "C" fn take_over() {
    if std::env::var_os(wire::MARKER).is_none() {
        return;
    }
    // A set-id program must not run commands for whoever sets a variable.
    let set_id = getuid() != geteuid() || getgid() != getegid();
    exit(i32::from(set_id || run().is_err()))
}

fn run() -> io::Result<()> {
    close_inherited()?;
    let mut control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    rustix::process::setsid()?;
    signals::reset();

    let mut line = String::new();
    BufReader::new(&control).read_line(&mut line)?;
    let mut setup: Setup = serde_json::from_str(&line)?;
    let namespaces = setup.plan.as_ref().is_some_and(|plan| plan.namespaces);

    let forked =
        setup.plan.iter().filter(|_| namespaces).try_for_each(os::enter_namespaces).and_then(|()| keeper::fork());
    if let Ok(Some(supervisor)) = forked {
        // The host must see the socket close when the supervisor dies.
        drop(control);
        keeper::watch(supervisor);
    } else {
        let mut attached = Vec::new();
        let greeting: Greeting =
            forked.and_then(|_| confine(&mut setup, &mut attached)).map_err(|error| error.to_string());
        wire::send(&control, &attached.iter().map(AsFd::as_fd).collect::<Vec<_>>())?;
        drop(attached);
        control.write_all(&wire::line(&greeting))?;
        if greeting.is_ok() {
            // However serving ends, the clean-up below must follow.
            let _ = serve::serve(control, &setup.env);
        }
    }
    // The kernel empties a pid namespace when its first process ends.
    if !namespaces {
        descendants::kill_all();
    }
    Ok(())
}

fn confine(Setup { env, plan }: &mut Setup, attached: &mut Vec<OwnedFd>) -> io::Result<Ready> {
    let Some(plan) = plan else { return Ok(Ready::default()) };
    let proxy =
        (plan.closed_network && plan.namespaces).then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).transpose()?;
    let address = proxy.as_ref().map(TcpListener::local_addr).transpose()?;
    if let Some(url) = address.map(|address| format!("http://{address}")) {
        // Servers that commands start are inside, and need no proxy.
        let variables = [
            ("HTTP_PROXY", &*url),
            ("HTTPS_PROXY", &url),
            ("ALL_PROXY", &url),
            ("NO_PROXY", "localhost,127.0.0.1,::1"),
        ];
        env.extend(
            variables
                .iter()
                .flat_map(|(name, value)| [(name.into(), value.into()), (name.to_lowercase().into(), value.into())]),
        );
        env.push(("NODE_USE_ENV_PROXY".into(), "1".into()));
    }
    let (lapses, renames) = os::confine(plan)?;
    let ready = Ready { lapses, has_proxy: proxy.is_some(), has_renames: renames.is_some() };
    attached.extend(proxy.map(OwnedFd::from).into_iter().chain(renames));
    Ok(ready)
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
