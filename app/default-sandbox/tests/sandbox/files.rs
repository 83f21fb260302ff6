//! Reading and writing through checked paths.

use std::fs;
use std::io::{ErrorKind, read_to_string};
use std::os::unix::fs::PermissionsExt;

use pinion_default_sandbox::Mode;
use rustix::fs::{CWD, FileType, mknodat};
use rustix::mount::{MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_change, unmount};
use rustix::thread::UnshareFlags;

use crate::machine::{Machine, User};
use crate::world::World;

#[test]
fn a_write_keeps_links_and_the_mode() {
    let world = World::new();
    let file = world.home.join("project/file");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o751)).unwrap();
    fs::hard_link(&file, world.home.join("project/hard")).unwrap();
    world.link("project/soft", "file");
    for content in ["longer than the original", "short", "equal", ""] {
        world.policy().writable("soft").unwrap().write(content.as_bytes()).unwrap();
        assert_eq!(world.read("project/hard"), content);
    }
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn a_write_makes_folders_and_can_be_read_back() {
    let world = World::new();
    let policy = world.policy();
    policy.writable("a/b/c").unwrap().write(b"new").unwrap();
    assert_eq!(read_to_string(policy.readable("a/b/c").unwrap().open().unwrap()).unwrap(), "new");
    assert_eq!(read_to_string(policy.open_real(&world.home.join("project/a/b/c")).unwrap()).unwrap(), "new");
    assert!(!read_to_string(policy.readable("/proc/cpuinfo").unwrap().open().unwrap()).unwrap().is_empty());
    assert_eq!(policy.readable("a/missing").unwrap().open().unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn only_regular_files_open() {
    let world = World::in_mode(Mode::Off);
    mknodat(CWD, world.home.join("project/fifo"), FileType::Fifo, 0o600.into(), 0).unwrap();
    let policy = world.policy();
    for (path, kind) in [
        ("fifo", ErrorKind::InvalidInput),
        ("/dev/null", ErrorKind::InvalidInput),
        (".", ErrorKind::IsADirectory),
        ("/..", ErrorKind::IsADirectory),
    ] {
        assert_eq!(policy.readable(path).unwrap().open().unwrap_err().kind(), kind, "{path}");
        assert_eq!(policy.writable(path).unwrap().write(b"x").unwrap_err().kind(), kind, "{path}");
    }
}

#[test]
fn a_link_swapped_in_after_the_check_is_not_followed() {
    // The targets lie inside the workspace, so staying beneath it would not be enough.
    for (path, link, target) in [
        ("swap", "swap", ".config/agent/auth.json"),
        ("swap/auth.json", "swap", ".config/agent"),
        ("swap/agent/auth.json", "swap", ".config"),
    ] {
        let world = World::at_home();
        let policy = world.policy();
        let (readable, writable) = (policy.readable(path).unwrap(), policy.writable(path).unwrap());
        world.link(link, target);
        assert!(readable.open().is_err() && writable.write(b"x").is_err(), "{path}");
        assert!(policy.open_real(readable.path()).is_err(), "{path}");
        assert_eq!(world.read(path), "planted-key");
    }
}

#[test]
#[allow(unsafe_code)]
fn a_full_disk_leaves_the_old_content() {
    let Some(machine) = Machine::all().into_iter().find(|m| m.user == User::Root && m.namespaces) else {
        return eprintln!("skipped: mounting a small disk needs root");
    };
    machine.run(async || {
        let world = World::new();
        // SAFETY: the descriptor table stays shared.
        if unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }.is_err() {
            return eprintln!("skipped: root may not mount here");
        }
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).unwrap();
        mount("tmpfs", &world.config.workspace, "tmpfs", MountFlags::empty(), c"size=256k").unwrap();
        world.write("project/small", "original");
        world.write("project/sparse", "original");
        let sparse = fs::File::options().write(true).open(world.home.join("project/sparse")).unwrap();
        sparse.set_len(1 << 20).unwrap();

        for name in ["small", "sparse", "new"] {
            let content = || fs::read(world.config.workspace.join(name)).ok();
            let before = content();
            let error = world.policy().writable(name).unwrap().write(&vec![b'x'; 1 << 20]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::StorageFull);
            assert!(content() == before, "{name} changed");
        }
        unmount(&world.config.workspace, UnmountFlags::DETACH).unwrap();
    });
}
