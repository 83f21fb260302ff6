//! The Landlock rules. Any Landlock domain also closes `/proc/<pid>/environ` of processes outside it.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope,
};
use pinion_files::nofollow;

use super::DEVICES;
use crate::plan::{Isolation, Plan, Rights};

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

/// Keeps signals and abstract sockets inside a sandbox that has no namespaces. It is a layer of its own, which all
/// supervisors share, so that a command can stop a server that was started under earlier rules.
pub fn scope() -> io::Result<()> {
    // Any layer that does not allow it forbids moving a file between folders.
    let ruleset = Ruleset::default().handle_access(AccessFs::Refer);
    let ruleset = ruleset.and_then(|ruleset| ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?.create());
    let mut ruleset = ruleset.map_err(io::Error::other)?;
    grant(&mut ruleset, Path::new("/"), AccessFs::Refer.into())?;
    ruleset.restrict_self().map(drop).map_err(io::Error::other)
}

pub fn restrict(plan: &Plan) -> io::Result<()> {
    let with_rights = |rights| plan.regions.iter().filter(move |it| it.rights == rights).map(|it| &*it.path);
    // With namespaces a mount hides these, and reading needs no rules.
    let private: Vec<&Path> = with_rights(Rights::None).filter(|_| !plan.namespaces).collect();
    let secrets: Vec<&Path> = plan.hidden.iter().map(|path| &**path).filter(|_| !plan.namespaces).collect();
    let limits_reading = plan.readable.is_some() || !plan.namespaces;
    let reading = if limits_reading { AccessFs::ReadFile | AccessFs::ReadDir } else { BitFlags::EMPTY };
    let handled = AccessFs::from_write(RIGHTS) | reading;
    let mut ruleset = Ruleset::default().handle_access(handled | AccessFs::ResolveUnix).map_err(io::Error::other)?;
    if plan.network == Isolation::Intercepted {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp).map_err(io::Error::other)?;
    }
    if plan.namespaces && plan.network == Isolation::None {
        ruleset = ruleset.scope(Scope::AbstractUnixSocket).map_err(io::Error::other)?;
    }
    let mut ruleset = ruleset.create().map_err(io::Error::other)?;

    for path in plan.writable() {
        grant(&mut ruleset, path, handled)?;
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
    let roots =
        plan.readable.as_deref().unwrap_or(&everything).iter().map(|root| &**root).chain(with_rights(Rights::Read));
    for root in roots.filter(|root| limits_reading && !secrets.iter().any(|secret| root.starts_with(secret))) {
        let closed: Vec<_> =
            private.iter().chain(&secrets).copied().filter(|it| it.starts_with(root) && *it != root).collect();
        let way: BTreeSet<_> =
            closed.iter().flat_map(|it| it.ancestors().skip(1)).filter(|it| it.starts_with(root)).collect();
        // Rules only allow, so all that lies beside the way to a closed path gets one.
        let beside =
            way.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten().map(|entry| entry.path());
        let beside = beside.filter(|path| !way.contains(&**path) && !closed.iter().any(|it| path.starts_with(it)));
        for path in beside.chain(way.is_empty().then(|| root.into())) {
            grant(&mut ruleset, &path, reading)?;
        }
        for folder in way.iter().filter(|folder| !private.iter().any(|it| it.starts_with(folder))) {
            grant(&mut ruleset, folder, AccessFs::ReadDir.into())?;
        }
    }
    // Sockets that this supervisor's commands have made need no rule. Those of earlier ones are in the temp folder, but
    // without mounts a rule for that would forbid moving a file into it.
    for socket in plan.sockets.iter().chain(plan.namespaces.then_some(&plan.temp)) {
        grant(&mut ruleset, socket, AccessFs::ResolveUnix.into())?;
    }
    match ruleset.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("the rules were not enforced")),
        _ => Ok(()),
    }
}

fn grant(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
    // A link, or an entry that has just gone, gets no rights. That errs on the safe side.
    if let Ok(handle) = nofollow::handle(path) {
        ruleset.add_rule(PathBeneath::new(handle, rights)).map_err(io::Error::other)?;
    }
    Ok(())
}
