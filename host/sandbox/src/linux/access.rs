//! The Landlock rules. Any Landlock domain also closes `/proc/<pid>/environ` of processes outside it.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus,
    Scope,
};

use super::DEVICES;
use crate::nofollow;
use crate::plan::Plan;

/// The newest ABI whose rights are all about files. The crate leaves out those that the kernel lacks.
const RIGHTS: ABI = ABI::V5;

/// The kernel's Landlock ABI, or 0 if it has none.
#[allow(unsafe_code)]
pub fn abi() -> u32 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call takes a null pointer, and only returns a number.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, VERSION) };
    version.try_into().unwrap_or(0)
}

pub fn restrict(plan: &Plan) -> io::Result<()> {
    // With namespaces a mount hides these, and reading needs no rules.
    let hidden: Vec<&Path> =
        plan.hidden.iter().map(|path| &**path).filter(|path| !plan.namespaces && !is_granted(plan, path)).collect();
    let mut handled = AccessFs::from_write(RIGHTS);
    let reading = match plan.readable {
        Some(_) => AccessFs::ReadFile | AccessFs::ReadDir,
        None if !hidden.is_empty() => AccessFs::ReadFile.into(),
        None => BitFlags::EMPTY,
    };
    handled |= reading;
    let mut ruleset = Ruleset::default()
        .handle_access(handled | AccessFs::ResolveUnix)
        .and_then(|ruleset| ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?.create())
        .map_err(io::Error::other)?;

    for boundary in plan.boundaries.iter().filter(|boundary| boundary.writable) {
        grant(&mut ruleset, &boundary.path, handled)?;
    }
    for device in DEVICES.iter().chain(&["/dev/ptmx", "/dev/pts"]) {
        if let Ok(device) = Path::new(device).canonicalize() {
            grant(&mut ruleset, &device, handled & AccessFs::from_file(RIGHTS))?;
        }
    }
    if super::has_writable_proc(plan) {
        grant(&mut ruleset, Path::new("/proc"), AccessFs::WriteFile | AccessFs::Truncate)?;
    }
    let everything = [Path::new("/").into()];
    for root in plan.readable.as_deref().unwrap_or(&everything).iter().filter(|_| !reading.is_empty()) {
        for path in all_but(root, &hidden) {
            grant(&mut ruleset, &path, reading)?;
        }
    }
    // Sockets that commands have made themselves need no rule.
    for socket in &plan.sockets {
        grant(&mut ruleset, socket, AccessFs::ResolveUnix.into())?;
    }
    match ruleset.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("the rules were not enforced")),
        _ => Ok(()),
    }
}

/// Whether a writable folder covers `path`. Rules only allow, so nothing can then be taken back.
pub fn is_granted(plan: &Plan, path: &Path) -> bool {
    plan.boundaries.iter().any(|boundary| boundary.writable && path.starts_with(&*boundary.path))
}

/// Every entry beside the way from `root` to each hidden path. Together they cover all else below it.
fn all_but(root: &Path, hidden: &[&Path]) -> Vec<PathBuf> {
    let way: BTreeSet<&Path> =
        hidden.iter().flat_map(|path| path.ancestors().skip(1)).filter(|folder| folder.starts_with(root)).collect();
    if way.is_empty() {
        return Vec::from_iter((!hidden.iter().any(|hidden| root.starts_with(hidden))).then(|| root.into()));
    }
    (way.iter().filter_map(|folder| folder.read_dir().ok()).flatten())
        .filter_map(|entry| Some(entry.ok()?.path()))
        .filter(|path| !way.contains(path.as_path()) && !hidden.iter().any(|hidden| path.starts_with(hidden)))
        .collect()
}

fn grant(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
    // A link, or an entry that has just gone, gets no rights. That errs on the safe side.
    if let Ok(handle) = nofollow::handle(path) {
        ruleset.add_rule(PathBeneath::new(handle, rights)).map_err(io::Error::other)?;
    }
    Ok(())
}
