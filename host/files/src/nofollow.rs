//! Opens files without following any link, which a tree that commands can write needs.
//!
//! A real path had no link in it when it was checked, so a link that is there now was swapped in since. cap-std alone
//! would follow a link that stays beneath the folder, and protected or hidden paths can lie there. So a path is opened
//! one name at a time.

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::path::{Component, Path};
use std::time::{Duration, Instant};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
pub use cap_std::fs::Dir;
use cap_std::fs::{DirBuilder, DirBuilderExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{AtFlags, FileType, OFlags, Stat, fstat, statat};
use rustix::io::Errno;

/// pinion holds a lock for one write. Another program can hold one for good.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(1);
#[cfg(target_os = "linux")]
const NAME_ONLY: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const NAME_ONLY: OFlags = OFlags::RDONLY;

/// Splits a real path into its folder and its name.
pub fn split(real: &Path) -> io::Result<(&Path, &OsStr)> {
    real.parent().zip(real.file_name()).ok_or_else(|| Errno::ISDIR.into())
}

/// Opens a folder by its real path. The handle only names the folder; [`subfolder`] with `.` makes it readable.
pub fn folder(real: &Path) -> io::Result<Dir> {
    walk(real, None)
}

/// Opens a folder as [`folder`] does, and makes what is missing of it with the permissions `mode`.
pub fn make_folder(real: &Path, mode: u32) -> io::Result<Dir> {
    walk(real, Some(mode))
}

/// Makes a private folder below `root`, and removes a link or a file that a command has left in the way.
pub fn force_folder(root: &Path, real: &Path) -> io::Result<()> {
    make_folder(real, 0o700).map(drop).or_else(|_| {
        let ancestors: Vec<_> = real.ancestors().take_while(|path| path.starts_with(root)).collect();
        // The search goes from the outside in, so that it follows no link.
        let obstacle = ancestors.into_iter().rev().find(|path| !path.symlink_metadata().is_ok_and(|it| it.is_dir()));
        obstacle.into_iter().for_each(|path| _ = remove(path));
        make_folder(real, 0o700).map(drop)
    })
}

/// Opens the folder `name` in another, so that it can be listed and its mode can be changed.
pub fn subfolder(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    open_entry(parent, name, OFlags::DIRECTORY).map(Dir::from_std_file)
}

/// The status of the entry `name` itself, even if that is a link.
pub fn stat(folder: &Dir, name: &OsStr) -> io::Result<Stat> {
    Ok(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Whether a path exists, and has no link in it.
pub fn is_real(path: &Path) -> bool {
    let Ok((parent, name)) = split(path) else { return true };
    folder(parent).and_then(|folder| stat(&folder, name)).is_ok_and(|found| !file_type(&found).is_symlink())
}

/// Whether one system call can tell that the part of a path which exists has no link in it.
pub fn is_known_to_have_no_link(path: &Path) -> bool {
    matches!(open_at_once(path, NAME_ONLY), Ok(_) | Err(Errno::NOENT))
}

/// Opens the regular file `name`. Anything else is an error that says what it is, and a FIFO does not block.
pub fn open_in(folder: &Dir, name: &OsStr, access: OFlags) -> io::Result<(File, Stat)> {
    // Merely opening a device can act on it, so the kind is checked before. It is checked again in case of a swap.
    require_regular(stat(folder, name)?)?;
    let file = open_entry(folder, name, access | OFlags::NONBLOCK | OFlags::NOCTTY)?;
    require_regular(fstat(&file)?).map(|stat| (file, stat))
}

/// Opens a regular file by its real path, as [`open_in`] does.
pub fn open(real: &Path, access: OFlags) -> io::Result<File> {
    let (parent, name) = split(real)?;
    Ok(open_in(&folder(parent)?, name, access)?.0)
}

/// Opens a file to read as [`open`] does, in fewer calls. A listing must have just shown it to be a regular one.
pub fn open_listed(real: &Path) -> io::Result<(File, Stat)> {
    let file = match open_at_once(real, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY) {
        Ok(file) => File::from(file),
        Err(_) => open(real, OFlags::RDONLY)?,
    };
    require_regular(fstat(&file)?).map(|stat| (file, stat))
}

/// Reads the first `limit` bytes of the regular file `name`.
pub fn read_in(folder: &Dir, name: &OsStr, limit: u64) -> io::Result<Vec<u8>> {
    let (file, stat) = open_in(folder, name, OFlags::RDONLY)?;
    let mut content = Vec::with_capacity(limit.min(stat.st_size as u64) as usize);
    file.take(limit).read_to_end(&mut content).map(|_| content)
}

/// Reads the first `limit` bytes of a regular file by its real path.
pub fn read(real: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (parent, name) = split(real)?;
    read_in(&folder(parent)?, name, limit)
}

/// Deletes a file, a link or an empty folder by its real path.
pub fn remove(real: &Path) -> io::Result<()> {
    let (parent, name) = split(real)?;
    let folder = folder(parent)?;
    if file_type(&stat(&folder, name)?).is_dir() { folder.remove_dir(name) } else { folder.remove_file(name) }
}

/// Opens a handle that only names a file of any kind, for mounts and Landlock rules.
#[cfg(target_os = "linux")]
pub fn handle(real: &Path) -> io::Result<OwnedFd> {
    let Ok((parent, name)) = split(real) else { return Ok(folder(real)?.into_std_file().into()) };
    let handle = open_entry(&folder(parent)?, name, OFlags::PATH)?;
    if file_type(&fstat(&handle)?).is_symlink() { Err(Errno::LOOP.into()) } else { Ok(handle.into()) }
}

fn open_entry(folder: &Dir, name: &OsStr, flags: OFlags) -> io::Result<File> {
    debug_assert!(!name.as_encoded_bytes().contains(&b'/'), "a parent folder in the path is a symlink");
    let mut options = OpenOptions::new();
    options.read(!flags.contains(OFlags::WRONLY)).write(flags.intersects(OFlags::WRONLY | OFlags::RDWR));
    options.follow(FollowSymlinks::No).custom_flags(flags.bits() as i32);
    Ok(folder.open_with(name, &options)?.into_std())
}

fn walk(real: &Path, create: Option<u32>) -> io::Result<Dir> {
    if !real.is_absolute() || real.components().any(|part| part == Component::ParentDir) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "not a real path"));
    }
    match open_at_once(real, NAME_ONLY | OFlags::DIRECTORY) {
        Ok(folder) => return Ok(folder.into()),
        Err(Errno::NOENT) if create.is_none() => return Err(Errno::NOENT.into()),
        // The loop settles every other case.
        Err(_) => {}
    }
    let mut folder = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
    for name in real.iter().skip(1) {
        folder = match (folder.open_dir_nofollow(name), create) {
            (Err(cause), Some(mode)) if cause.kind() == ErrorKind::NotFound => {
                match folder.create_dir_with(name, DirBuilder::new().mode(mode)) {
                    Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(cause),
                    _ => folder.open_dir_nofollow(name)?,
                }
            }
            (opened, _) => opened?,
        };
    }
    Ok(folder)
}

/// Linux can walk a whole path in one call, and fails at the first link.
fn open_at_once(path: &Path, flags: OFlags) -> rustix::io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, Mode, ResolveFlags, openat2};
        openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    }
    #[cfg(not(target_os = "linux"))]
    {
        _ = (path, flags);
        Err(Errno::NOSYS)
    }
}

fn file_type(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

fn require_regular(stat: Stat) -> io::Result<Stat> {
    let (kind, what) = match file_type(&stat) {
        FileType::RegularFile => return Ok(stat),
        FileType::Directory => (ErrorKind::IsADirectory, "a directory"),
        FileType::Symlink => (ErrorKind::InvalidInput, "a symbolic link"),
        FileType::Fifo => (ErrorKind::InvalidInput, "a named pipe"),
        FileType::Socket => (ErrorKind::InvalidInput, "a socket"),
        _ => (ErrorKind::InvalidInput, "a device"),
    };
    Err(io::Error::new(kind, format!("it is {what}, not a regular file")))
}

/// Locks an open file, and says whether `name` still leads to it. The last holder may have replaced it.
pub(crate) fn lock_named(file: &File, folder: &Dir, name: &OsStr) -> io::Result<bool> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    // Any other error comes from a file system without locks, which still has to hold files.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if Instant::now() > deadline {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "it is locked by another process"));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    let (opened, named) = (fstat(file)?, stat(folder, name));
    Ok(named.is_ok_and(|named| (named.st_dev, named.st_ino) == (opened.st_dev, opened.st_ino)))
}
