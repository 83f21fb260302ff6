//! Changes a file that has to stay the same file.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use rustix::process::{Pid, WaitOptions, setsid, waitpid};

/// Sets the content of an open file. If that fails, the old content is put back.
///
/// A child process in a session of its own does the writing, so that it is finished even if this process is killed.
/// Only a loss of power or a kill of both can stop it halfway. The caller sees to it that there is one writer.
pub fn overwrite(file: &File, data: &[u8]) -> io::Result<()> {
    overwrite_then(file, data, || {})
}

/// `finally` runs once the file is whole again, in the child too. It must not allocate or take a lock.
pub(crate) fn overwrite_then(mut file: &File, data: &[u8], finally: impl Fn()) -> io::Result<()> {
    let mut old = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut old)?;
    // A full disk shows here, before any byte has changed.
    #[cfg(target_os = "linux")]
    if let Err(cause @ (rustix::io::Errno::NOSPC | rustix::io::Errno::DQUOT)) =
        rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, data.len() as u64)
    {
        finally();
        return Err(cause.into());
    }
    let work = || {
        let written = fill(file, data);
        if written.is_ok() || fill(file, &old).is_ok() {
            finally();
        }
        written
    };
    in_detached_child(&work).unwrap_or_else(work)
}

fn fill(file: &File, data: &[u8]) -> io::Result<()> {
    file.write_all_at(data, 0)?;
    file.set_len(data.len() as u64)?;
    file.sync_data()
}

/// `None` if no child could be started, or if it died before it had an outcome.
#[allow(unsafe_code)]
fn in_detached_child(work: &dyn Fn() -> io::Result<()>) -> Option<io::Result<()>> {
    let (mut reader, mut writer) = io::pipe().ok()?;
    // SAFETY: the child only makes system calls on descriptors and memory that it has already, and leaves by `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        _ = setsid();
        let code = work().map_or_else(|cause| cause.raw_os_error().unwrap_or(libc::EIO), |()| 0);
        _ = writer.write_all(&code.to_ne_bytes());
        // SAFETY: this runs none of the parent's destructors or exit handlers.
        unsafe { libc::_exit(0) }
    }
    let child = Pid::from_raw(child.max(0))?;
    drop(writer);
    let mut code = [0; 4];
    let told = reader.read_exact(&mut code);
    _ = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
    told.ok().map(|()| match i32::from_ne_bytes(code) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    })
}
