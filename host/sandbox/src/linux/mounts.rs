//! Builds the commands' view of the file system, inside the new mount namespace.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use pinion_files::nofollow::{self, Dir};
use rustix::fs::{AtFlags, CWD, FileType, Mode, chmodat, fstat, mknodat, symlinkat};
use rustix::mount::{
    MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind, mount_change,
    move_mount, open_tree,
};

use super::DEVICES;
use crate::error::Context;
use crate::plan::{Plan, Rights};
use crate::wire::{Overlay, SandboxSetup};

/// A container gets these sockets from its host, so no table inside lists them.
const USUAL_SOCKETS: [&str; 2] = ["/var/run/docker.sock", "/run/dbus/system_bus_socket"];
const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
/// A device can be written on a read-only mount, and root owns the disks.
const SEALED: MountAttrFlags = READ_ONLY.union(MountAttrFlags::MOUNT_ATTR_NODEV);
const CLONE: OpenTreeFlags =
    OpenTreeFlags::OPEN_TREE_CLONE.union(OpenTreeFlags::OPEN_TREE_CLOEXEC).union(OpenTreeFlags::AT_RECURSIVE);
const SHARED: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

pub fn arrange(plan: &Plan, masks_sockets: bool) -> io::Result<()> {
    let root = Path::new("/");
    // Copies keep the flags they had when taken, so take them before the whole is sealed.
    let mut trees = Vec::new();
    for region in plan.regions.iter().filter(|region| *region.path != *root) {
        let flags = if region.rights == Rights::Write { MountAttrFlags::empty() } else { SEALED };
        let source = region.source.as_ref().unwrap_or(&region.path);
        trees.push((region, (region.rights != Rights::None).then(|| copy(source, flags))));
    }
    let devices = DEVICES.map(Path::new).into_iter().filter(|device| device.exists() && !device.is_symlink());
    let devices = devices.map(|device| Ok((copy(device, READ_ONLY)?, device))).collect::<io::Result<Vec<_>>>()?;
    if !plan.writable().any(|path| path == root) {
        restrict(&nofollow::handle(root)?, SEALED, libc::AT_RECURSIVE).context("read-only mounts")?;
    }
    let mut emptied = Vec::new();
    for (region, tree) in trees {
        match tree.map(|tree| place(&tree?, &region.path)) {
            None => emptied.push(empty(&region.path).context(region.path.display())?),
            Some(Err(error)) if !region.is_optional => return Err(error),
            Some(_) => {}
        }
    }
    for (link, target) in &plan.links {
        // It is there already if its folder is.
        let _ = nofollow::split(link).and_then(|(folder, name)| Ok(symlinkat(&**target, make_folder(folder)?, name)?));
    }
    emptied.iter().try_for_each(|folder| restrict(folder, SEALED, 0))?;
    devices.iter().try_for_each(|(tree, device)| attach(tree, device))?;
    for path in plan.hidden.iter().filter(|path| path.symlink_metadata().is_ok()) {
        mask(path)?;
    }
    for socket in masks_sockets.then(|| bound_sockets(plan)).into_iter().flatten() {
        // It may be gone by now, or lie in a folder that is masked already.
        let _ = mask(&socket);
    }
    own_terminals().context("mounting /dev/pts")?;
    pin(plan).context("pinning guarded paths")?;
    let mut flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    flags.set(MountFlags::RDONLY, !super::has_writable_proc(plan));
    mount("proc", "/proc", "proc", flags, None).context("mounting /proc")
}

fn make_folder(path: &Path) -> io::Result<Dir> {
    nofollow::make_folder(path, 0o755)
}

/// Covers a folder with an empty one, which stays writable until all has been mounted in it.
fn empty(path: &Path) -> io::Result<OwnedFd> {
    make_folder(path)?;
    mount("tmpfs", path, "tmpfs", MountFlags::NOSUID, c"mode=755")?;
    nofollow::handle(path)
}

/// Attaches a tree, and first makes its mount point if that lies in a folder of the sandbox's own.
fn place(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    if path.symlink_metadata().is_err() {
        let (folder, name) = nofollow::split(path)?;
        let made = match FileType::from_raw_mode(fstat(tree)?.st_mode) {
            FileType::Directory => make_folder(path).map(drop),
            _ => make_folder(folder).and_then(|it| Ok(mknodat(it, name, FileType::RegularFile, Mode::empty(), 0)?)),
        };
        made.context(format_args!("creating {}", path.display()))?;
    }
    attach(tree, path)
}

/// The sockets that programs outside listen on now, less those that are allowed.
fn bound_sockets(plan: &Plan) -> BTreeSet<PathBuf> {
    // This is still the old `/proc`, and both processes are outside the new network namespace.
    let table = |process| std::fs::read_to_string(format!("/proc/{process}/net/unix")).unwrap_or_default();
    let table = [1, plan.host].map(table).concat();
    let named = table.lines().filter_map(|row| Some(&row[row.find(" /")? + 1..])).chain(USUAL_SOCKETS);
    let real = named.filter_map(|path| Path::new(path).canonicalize().ok());
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    real.filter(is_socket).filter(|path| !plan.sockets.iter().any(|allowed| path.starts_with(&**allowed))).collect()
}

fn mask(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return mount("tmpfs", path, "tmpfs", MountFlags::RDONLY, c"mode=0").context(path.display());
    }
    // A device on a `nodev` mount cannot be opened, so a reader gets an error and not an empty file.
    attach(&copy(Path::new("/dev/null"), SEALED)?, path)
}

/// Commands get ptys of their own, and cannot reach the user's.
fn own_terminals() -> io::Result<()> {
    if Path::new("/dev/pts").is_dir() && Path::new("/dev/ptmx").exists() {
        let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
        mount("devpts", "/dev/pts", "devpts", flags, c"newinstance,ptmxmode=0666,mode=0620")?;
        mount_bind("/dev/pts/ptmx", "/dev/ptmx")?;
    }
    Ok(())
}

/// Pins entries, which cannot be renamed or removed while they are mount points anywhere in the namespace.
///
/// Mounting on it in place would make renames across it fail. So this mounts on it in a second
/// copy of the tree, which the fresh `/proc` then covers.
fn pin(plan: &Plan) -> io::Result<()> {
    if plan.pinned.is_empty() {
        return Ok(());
    }
    let cover = Path::new("/proc");
    attach(&copy(Path::new("/"), SEALED)?, cover)?;
    for path in plan.pinned.iter().filter(|path| path.symlink_metadata().is_ok()) {
        let twin: PathBuf = cover.iter().chain(path.iter().skip(1)).collect();
        // Neither call follows a link, so a link is pinned itself.
        let entry = open_tree(CWD, &twin, CLONE | OpenTreeFlags::AT_SYMLINK_NOFOLLOW)?;
        move_mount(entry, "", CWD, &twin, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?;
    }
    Ok(())
}

/// A detached copy of the mounts at and below `path`, with `flags` added.
fn copy(path: &Path, flags: MountAttrFlags) -> io::Result<OwnedFd> {
    let copy = || {
        let tree = open_tree(nofollow::handle(path)?, "", CLONE | OpenTreeFlags::AT_EMPTY_PATH)?;
        restrict(&tree, flags, libc::AT_RECURSIVE).map(|()| tree)
    };
    copy().context(format_args!("copying the mount of {}", path.display()))
}

fn attach(tree: &OwnedFd, path: &Path) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    nofollow::handle(path)
        .and_then(|target| Ok(move_mount(tree, "", target, "", flags)?))
        .context(format_args!("mounting {}", path.display()))
}

/// Adds `flags` to a mount, and with `AT_RECURSIVE` to all below it. rustix has no `mount_setattr`.
#[allow(unsafe_code)]
fn restrict(tree: &OwnedFd, flags: MountAttrFlags, depth: libc::c_int) -> io::Result<()> {
    let change = libc::mount_attr { attr_set: flags.bits().into(), attr_clr: 0, propagation: 0, userns_fd: 0 };
    let how = libc::AT_EMPTY_PATH | depth;
    // SAFETY: the path is a C string, and the size is that of the struct, which outlives the call.
    let result = unsafe {
        libc::syscall(libc::SYS_mount_setattr, tree.as_raw_fd(), c"".as_ptr(), how, &change, size_of_val(&change))
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Makes the mounts that all of a sandbox's supervisors share.
pub fn prepare(setup: &SandboxSetup) -> io::Result<()> {
    // Nothing done here may show outside.
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).context("private mounts")?;
    if let Some(folder) = &setup.shared_memory {
        mount("tmpfs", &**folder, "tmpfs", SHARED, None).context("mounting shared memory")?;
    }
    for overlay in &setup.overlays {
        // Some file systems cannot hold an overlay's upper layer. Commands then start with an empty cache.
        mount_overlay(overlay)
            .or_else(|_| mount_bind(&*overlay.upper, &*overlay.merged))
            .context(overlay.lower.display())?;
    }
    Ok(())
}

fn mount_overlay(Overlay { lower, upper, work, merged }: &Overlay) -> io::Result<()> {
    // The options could not hold a path with a comma or a colon.
    let folders = [nofollow::folder(lower)?, nofollow::folder(upper)?, nofollow::folder(work)?];
    let [lower, upper, work] = folders.each_ref().map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()));
    let options = CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,index=off"))?;
    mount("overlay", &**merged, "overlay", SHARED, &*options)?;
    // The kernel gives its folder no permissions, and the user could then not delete their cache.
    let _ = chmodat(&folders[2], "work", Mode::RWXU, AtFlags::empty());
    Ok(())
}
