//! Random trees of folders and links, with the kernel as the judge of where a path leads.

use std::fs;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use pinion_default_sandbox::Error;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rustix::fs::{Mode, OFlags};

use crate::world::World;

/// Deep enough that no path climbs out of the world.
const BASE: &str = "1/2/3/4/5/6/7/8/9/10/11/12/13/14/15/16";

fn path() -> impl Strategy<Value = String> {
    let name = select(&["in", "in", "out", "guard", "file", "new", "x", "y", "..", "..", ".", ""][..]);
    vec(name, 1..4).prop_map(|names| format!("./{}", names.join("/")))
}

/// Each is a place, a target, and whether the target is made absolute.
fn links() -> impl Strategy<Value = Vec<(&'static str, String, bool)>> {
    vec((select(&["x", "y", "in/x", "in/y", "in/in/x", "out/x", "in/guard/y"][..]), path(), any::<bool>()), 0..5)
}

/// The workspace is `in`, and `in/guard` is protected.
fn plant(links: &[(&str, String, bool)]) -> World {
    let mut world = World::new();
    let base = world.home.join(BASE);
    for folder in [".", "in", "in/in", "in/guard", "out"] {
        world.write(&format!("{BASE}/{folder}/file"), "original");
    }
    for (place, target, absolute) in links {
        let _ = std::os::unix::fs::symlink(if *absolute { base.join(target) } else { target.into() }, base.join(place));
    }
    world.config.workspace = base.join("in");
    world.config.protected = vec![base.join("in/guard")];
    world
}

fn kernel_opens(path: &Path, flags: OFlags) -> std::io::Result<PathBuf> {
    let file = rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::RWXU)?;
    fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn resolving_agrees_with_the_kernel(links in links(), paths in vec(path(), 30)) {
        let world = plant(&links);
        let policy = world.policy();
        for path in paths {
            match (policy.resolve(&path), kernel_opens(&policy.workspace().join(&path), OFlags::PATH)) {
                (Ok(ours), Ok(theirs)) => prop_assert_eq!(ours, theirs),
                (Err(ours), Err(theirs)) => prop_assert_eq!(ours.raw_os_error(), theirs.raw_os_error()),
                (Ok(ours), Err(theirs)) => {
                    prop_assert_eq!(theirs.raw_os_error(), Some(libc::ENOENT), "{}", path);
                    prop_assert!(ours.symlink_metadata().is_err(), "{}", path);
                }
                (Err(ours), Ok(_)) => prop_assert!(false, "{}: {}", path, ours),
            }
        }
    }

    #[test]
    fn a_write_is_allowed_exactly_when_it_lands_in_the_workspace(links in links(), paths in vec(path(), 30)) {
        let world = plant(&links);
        let policy = world.policy();
        let workspace = policy.workspace();
        for (number, path) in paths.iter().enumerate() {
            let checked = policy.writable(path);
            let Ok(landed) = kernel_opens(&workspace.join(path), OFlags::WRONLY | OFlags::CREATE) else { continue };
            if landed.starts_with(workspace) && !landed.starts_with(workspace.join("guard")) {
                checked.unwrap().write(number.to_string().as_bytes()).unwrap();
                prop_assert_eq!(fs::read_to_string(landed).unwrap(), number.to_string());
            } else {
                prop_assert!(matches!(checked, Err(Error::Refused(_) | Error::NeedsPermission { .. })), "{} leads to {:?}", path, landed);
            }
        }
    }
}
