//! Joins this process's stdin and stdout to the daemon's socket.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::channel::CHUNK_BYTES;
use crate::protocol::{HELPER_FLAG, MARK, VERSION};

/// Starts a daemon, and relays to it.
pub(super) fn start() -> io::Result<()> {
    let own = std::env::current_exe()?;
    let mut private = tempfile::Builder::new();
    private.prefix("pinion-remote-").permissions(PermissionsExt::from_mode(0o700));
    // A socket's path has to be short, and a container may have no /tmp to write.
    let folder = private.tempdir_in("/tmp").or_else(|_| private.tempdir_in(own.ancestors().nth(2).unwrap_or(&own)))?;
    let socket = folder.path().join("socket");
    let mut daemon = Command::new(own);
    daemon.args([HELPER_FLAG, "daemon"]).arg(&socket).stdin(OwnedFd::from(UnixListener::bind(&socket)?));
    // The command holds the listener, which has to close if the daemon dies.
    { daemon }.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    _ = folder.keep();
    resume(&socket)
}

/// Relays to a daemon that is running, or says that it is gone.
pub(super) fn resume(socket: &Path) -> io::Result<()> {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let Ok(daemon) = UnixStream::connect(socket) else {
        remove_socket(socket);
        return output.write_all(format!("\n{MARK} gone\n").as_bytes());
    };
    output.write_all(format!("\n{MARK} ready {VERSION} {}\n", socket.display()).as_bytes())?;
    let (input, to_daemon) = (File::from(io::stdin().as_fd().try_clone_to_owned()?), daemon.try_clone()?);
    std::thread::spawn(move || {
        copy(input, &to_daemon);
        to_daemon.shutdown(Shutdown::Write)
    });
    copy(&daemon, output);
    Ok(())
}

pub(super) fn remove_socket(socket: &Path) {
    _ = std::fs::remove_file(socket).and_then(|()| std::fs::remove_dir(socket.with_file_name("")));
}

/// `io::copy` would splice, which holds a pipe's lock while it waits for the socket.
fn copy(mut from: impl Read, mut to: impl Write) {
    let mut chunk = vec![0; CHUNK_BYTES];
    while let Ok(length @ 1..) = from.read(&mut chunk)
        && to.write_all(&chunk[..length]).is_ok()
    {}
}
