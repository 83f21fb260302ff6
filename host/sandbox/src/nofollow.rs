//! Opens real paths without following any link.
//!
//! A checked path had no links in it, so one that is there now was swapped in since. Staying
//! beneath the writable root would not be enough: protected and hidden paths can lie inside it.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Component, Path};

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, open, openat};
use rustix::io::Errno;

/// `O_PATH` also passes through folders that can be entered but not listed.
#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;

const FOLDER: OFlags = SEARCH.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Splits a real path into its folder and its name.
pub(crate) fn split(real: &Path) -> io::Result<(&Path, &OsStr)> {
    real.parent().zip(real.file_name()).ok_or_else(|| Errno::ISDIR.into())
}

/// Opens a folder.
pub(crate) fn folder(real: &Path) -> io::Result<OwnedFd> {
    walk(real, None)
}

/// Opens a folder, and makes what is missing of it with the permissions `mode`.
pub(crate) fn make_folder(real: &Path, mode: Mode) -> io::Result<OwnedFd> {
    walk(real, Some(mode))
}

/// Makes a folder below `root`, in which a command may have left a link or a file in the way.
pub(crate) fn make_own_folder(root: &Path, real: &Path) -> io::Result<()> {
    make_folder(real, Mode::RWXU).map(drop).or_else(|_| {
        let ways: Vec<_> = real.ancestors().take_while(|way| way.starts_with(root)).collect();
        // From the outside in, so that no link is followed.
        let obstacle = ways.into_iter().rev().find(|way| !way.symlink_metadata().is_ok_and(|found| found.is_dir()));
        obstacle.into_iter().for_each(|way| _ = std::fs::remove_file(way));
        make_folder(real, Mode::RWXU).map(drop)
    })
}

/// Whether a path exists, and has no link in it.
pub(crate) fn is_real(path: &Path) -> bool {
    let Ok((parent, name)) = split(path) else { return true };
    let found = folder(parent).and_then(|folder| Ok(rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?));
    found.is_ok_and(|found| !rustix::fs::FileType::from_raw_mode(found.st_mode).is_symlink())
}

/// A handle that only names a file or a folder, for mounts and Landlock rules.
#[cfg(target_os = "linux")]
pub(crate) fn handle(real: &Path) -> io::Result<OwnedFd> {
    let Ok((parent, name)) = split(real) else { return folder(real) };
    let handle = openat(folder(parent)?, name, FOLDER.difference(OFlags::DIRECTORY), Mode::empty())?;
    if rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode).is_symlink() {
        return Err(Errno::LOOP.into());
    }
    Ok(handle)
}

fn walk(real: &Path, create: Option<Mode>) -> io::Result<OwnedFd> {
    if !real.is_absolute() || real.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a real path"));
    }
    // One call where the kernel has it. The loop below settles every other case.
    #[cfg(target_os = "linux")]
    if let Ok(folder) =
        rustix::fs::openat2(rustix::fs::CWD, real, FOLDER, Mode::empty(), rustix::fs::ResolveFlags::NO_SYMLINKS)
    {
        return Ok(folder);
    }
    let mut folder = open("/", FOLDER, Mode::empty())?;
    for name in real.iter().skip(1) {
        folder = match (openat(&folder, name, FOLDER, Mode::empty()), create) {
            (Err(Errno::NOENT), Some(mode)) => match mkdirat(&folder, name, mode) {
                Ok(()) | Err(Errno::EXIST) => openat(&folder, name, FOLDER, Mode::empty())?,
                Err(error) => return Err(error.into()),
            },
            (opened, _) => opened?,
        };
    }
    Ok(folder)
}
