//! The other side of a launcher: the code that runs when the executable is started as a supervisor.
//!
//! It forks once. The parent, the *keeper*, stays outside the confinement and cleans up if the
//! supervisor is killed. The child confines itself and serves the host until the host is gone.
//! Both have one thread and never reach `main`.

mod descendants;
mod job;
mod keeper;
mod serve;
mod signals;

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::process::{getegid, geteuid, getgid, getuid};

#[cfg(target_os = "linux")]
use crate::linux as os;
use crate::wire::{self, Greeting, Setup};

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
    let setup: Setup = serde_json::from_str(&line)?;
    let namespaces = setup.plan.as_ref().is_some_and(|plan| plan.namespaces);

    let forked = if namespaces { os::enter_namespaces() } else { Ok(()) }.and_then(|()| keeper::fork());
    if let Ok(Some(supervisor)) = forked {
        // The host must see the socket close when the supervisor dies.
        drop(control);
        keeper::watch(supervisor);
    } else {
        let confined = forked.and_then(|_| setup.plan.as_ref().map_or(Ok(Vec::new()), os::confine));
        let greeting: Greeting = confined.map_err(|error| error.to_string());
        control.write_all(&wire::line(&greeting))?;
        if greeting.is_ok() {
            // However serving ends, the clean-up below must follow.
            let _ = serve::serve(&control, &setup.env);
        }
    }
    // The kernel empties a pid namespace when its first process ends.
    if !namespaces {
        descendants::kill_all();
    }
    Ok(())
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

#[cfg(not(target_os = "linux"))]
mod os {
    use std::io;

    pub fn enter_namespaces() -> io::Result<()> {
        Ok(())
    }

    pub fn confine(_: &crate::plan::Plan) -> io::Result<Vec<String>> {
        Err(io::Error::other("it needs Linux, with Landlock or namespaces"))
    }
}
