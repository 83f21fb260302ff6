//! The system calls that change files, and which file each is about.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use Effect::{Creates, Frees, Writes};
use Target::{At, Descriptor, Path};
use libc::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// It needs an inode.
    Creates,
    /// It can need space.
    Writes,
    /// It needs neither.
    Frees,
}

/// Which argument names the file.
#[derive(Clone, Copy)]
enum Target {
    Descriptor(usize),
    Path(usize),
    /// A folder's descriptor, which a path follows.
    At(usize),
}

const CALLS: &[(c_long, Effect, Target)] = &[
    (SYS_openat, Creates, At(0)),
    (SYS_mkdirat, Creates, At(0)),
    (SYS_symlinkat, Creates, At(1)),
    (SYS_write, Writes, Descriptor(0)),
    (SYS_writev, Writes, Descriptor(0)),
    (SYS_pwrite64, Writes, Descriptor(0)),
    (SYS_pwritev, Writes, Descriptor(0)),
    (SYS_copy_file_range, Writes, Descriptor(2)),
    (SYS_splice, Writes, Descriptor(2)),
    (SYS_fallocate, Writes, Descriptor(0)),
    (SYS_fsync, Writes, Descriptor(0)),
    (SYS_fdatasync, Writes, Descriptor(0)),
    (SYS_syncfs, Writes, Descriptor(0)),
    (SYS_fsetxattr, Writes, Descriptor(0)),
    (SYS_linkat, Writes, At(2)),
    (SYS_renameat2, Writes, At(2)),
    (SYS_ftruncate, Frees, Descriptor(0)),
    (SYS_fchmod, Frees, Descriptor(0)),
    (SYS_fchmodat, Frees, At(0)),
    (SYS_utimensat, Frees, At(0)),
    (SYS_unlinkat, Frees, At(0)),
];
/// Later architectures have only the calls above.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Effect, Target)] = &[
    (SYS_open, Creates, Path(0)),
    (SYS_mkdir, Creates, Path(0)),
    (SYS_symlink, Creates, Path(1)),
    (SYS_sendfile, Writes, Descriptor(0)),
    (SYS_link, Writes, Path(1)),
    (SYS_rename, Writes, Path(1)),
    (SYS_renameat, Writes, At(2)),
    (SYS_chmod, Frees, Path(0)),
    (SYS_unlink, Frees, Path(0)),
    (SYS_rmdir, Frees, Path(0)),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Effect, Target)] = &[(SYS_renameat, Writes, At(2))];

pub fn numbers() -> impl Iterator<Item = c_long> {
    CALLS.iter().chain(OLDER_CALLS).map(|(number, ..)| *number)
}

#[derive(Debug)]
pub struct Call {
    pub number: c_long,
    pub effect: Effect,
    pub path: PathBuf,
}

impl Call {
    /// `None` if it will change nothing.
    pub fn of(request: &seccomp_notif) -> Option<Self> {
        let (thread, number, arguments) = (request.pid, c_long::from(request.data.nr), request.data.args);
        let &(_, mut effect, target) = CALLS.iter().chain(OLDER_CALLS).find(|(known, ..)| *known == number)?;
        let flags = match number {
            self::SYS_openat => Some(arguments[2] as c_int),
            #[cfg(target_arch = "x86_64")]
            self::SYS_open => Some(arguments[1] as c_int),
            _ => None,
        };
        let has = |flag| flags.is_some_and(|flags| flags & flag == flag);
        if flags.is_some() && !(has(O_CREAT) || has(O_TRUNC) || has(O_TMPFILE)) {
            return None;
        }
        let open_file = |descriptor: u64| match descriptor as c_int {
            AT_FDCWD => fs::read_link(format!("/proc/{thread}/cwd")).ok(),
            descriptor => fs::read_link(format!("/proc/{thread}/fd/{descriptor}")).ok(),
        };
        let path = match target {
            Descriptor(index) => open_file(arguments[index])?,
            Path(index) => open_file(AT_FDCWD as u64)?.join(text_at(thread, arguments[index])),
            At(index) => open_file(arguments[index])?.join(text_at(thread, arguments[index + 1])),
        };
        match (effect, path.symlink_metadata().is_ok()) {
            (Creates, true) if has(O_TRUNC) => effect = Frees,
            (Creates, true) if !has(O_TMPFILE) => return None,
            (Frees, false) if !matches!(target, Descriptor(_)) => return None,
            _ => {}
        }
        Some(Self { number, effect, path })
    }
}

/// Empty for a null pointer.
fn text_at(thread: u32, address: u64) -> PathBuf {
    let mut bytes = [0; PATH_MAX as usize];
    _ = File::open(format!("/proc/{thread}/mem")).and_then(|memory| memory.read_at(&mut bytes, address));
    OsStr::from_bytes(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into()
}
