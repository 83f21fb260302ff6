//! Says what the confinement does not achieve, where it matters for this plan.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::process::geteuid;

use crate::error::TURN_OFF;
use crate::plan::{Isolation, Plan};

/// Lists the warnings. It has to run once confined, because it tests the workspace with the rights of commands.
pub fn find(plan: &Plan, landlock_abi: u32) -> Vec<String> {
    let mut warnings = Vec::new();
    if !plan.namespaces {
        let possible = without_namespaces(plan, landlock_abi);
        if !possible.is_empty() {
            warnings.push(format!("The sandbox has no namespaces here, so commands can {}.", possible.join("; ")));
        }
        if landlock_abi < 2 {
            warnings.push("This kernel's Landlock also forbids moving a file between folders.".into());
        }
    }
    if plan.network == Isolation::NoSockets {
        warnings.push("Commands have no network here, because pinion can neither create a network namespace nor intercept connections.".into());
    }
    if landlock_abi < super::SOCKETS_ABI && plan.network != Isolation::Intercepted {
        let which = if plan.namespaces {
            "that appear in a readable folder after the first command"
        } else {
            "such as Docker's and the SSH agent's"
        };
        warnings.push(format!("On this kernel, commands can reach Unix sockets outside the sandbox {which}."));
    }
    if geteuid().is_root()
        && access(&*plan.workspace, Access::WRITE_OK | Access::EXEC_OK) == Err(Errno::ACCESS)
        && !plan.workspace.metadata().is_ok_and(|found| found.uid() == 0)
    {
        warnings.push(format!(
            "Commands cannot write to {}: it belongs to another user, and the sandbox drops root privileges. Run \
             pinion as that user (with Docker, `--user`), or {TURN_OFF}.",
            plan.workspace.display()
        ));
    }
    warnings
}

fn without_namespaces(plan: &Plan, landlock_abi: u32) -> Vec<String> {
    // What commands plant in guarded paths is set aside afterwards, so that needs no warning.
    let hidden = plan.hidden.iter().map(|path| &**path).filter(|path| plan.writable().any(|it| path.starts_with(it)));
    let hidden: Vec<_> = hidden.map(Path::to_string_lossy).collect();
    let possible = [
        (!hidden.is_empty()).then(|| format!("read and change {}", hidden.join(", "))),
        geteuid().is_root().then(|| "change the permissions and times of root's files".into()),
        (landlock_abi < super::SCOPES_ABI).then(|| "signal your other processes".into()),
        (landlock_abi < 3).then(|| "truncate files outside the workspace".into()),
    ];
    possible.into_iter().flatten().collect()
}
