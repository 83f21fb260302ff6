//! Runs a test as each kind of user, on each kind of kernel.
//!
//! On Linux, ids and seccomp filters belong to a thread and pass to its children. So a thread can
//! stand in for another machine, and the crate needs no switch for tests.

use std::process::{Command, Stdio};

use rustix::process::{Gid, Uid, geteuid};
use rustix::thread::{self, CapabilitySet};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

pub const NOBODY: u32 = 65534;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    Root,
    /// Root that needs a user namespace to mount anything.
    RootWithoutAdmin,
    Ordinary,
}

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub user: User,
    pub namespaces: bool,
    pub landlock: bool,
}

impl Machine {
    /// Every machine that can confine commands and that this one can stand in for.
    pub fn all() -> Vec<Machine> {
        let mut machines = Vec::new();
        for user in users() {
            let has_namespaces = Machine { user, namespaces: true, landlock: true }.run(async || can_unshare());
            for (namespaces, landlock) in [(true, true), (true, false), (false, true)] {
                if (has_namespaces || !namespaces) && (landlock_abi() >= 3 || !landlock) {
                    machines.push(Machine { user, namespaces, landlock });
                }
            }
        }
        assert!(!machines.is_empty(), "these tests need Landlock (Linux 6.2) or namespaces");
        machines
    }

    pub fn run<T: Send>(self, test: impl AsyncFnOnce() -> T + Send) -> T {
        println!("on {self:?}");
        let body = move || {
            self.enter();
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(test())
        };
        std::thread::scope(|scope| scope.spawn(body).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn enter(self) {
        match self.user {
            User::RootWithoutAdmin => thread::remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN).unwrap(),
            User::Ordinary if geteuid().is_root() => {
                let (uid, gid) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
                thread::set_thread_groups(&[]).unwrap();
                thread::set_thread_res_gid(gid, gid, gid).unwrap();
                thread::set_thread_res_uid(uid, uid, uid).unwrap();
            }
            _ => {}
        }
        if !self.namespaces {
            refuse(libc::SYS_unshare, libc::EPERM);
        }
        if !self.landlock {
            refuse(libc::SYS_landlock_create_ruleset, libc::ENOSYS);
        }
    }
}

pub fn on_every_machine(test: impl AsyncFn(Machine) + Sync) {
    for machine in Machine::all() {
        let test = &test;
        machine.run(async move || test(machine).await);
    }
}

pub fn users() -> Vec<User> {
    if geteuid().is_root() { vec![User::Root, User::RootWithoutAdmin, User::Ordinary] } else { vec![User::Ordinary] }
}

#[allow(unsafe_code)]
pub fn landlock_abi() -> i64 {
    // SAFETY: with the version flag the call takes a null pointer, and only returns a number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, 1) }
}

/// Asks util-linux, so that a fault in the crate cannot pass for a machine without namespaces.
fn can_unshare() -> bool {
    ["-mpf", "-Urmpf"].iter().any(|flags| {
        let status = Command::new("unshare").args([flags, "--mount-proc", "true"]).stderr(Stdio::null()).status();
        status.is_ok_and(|status| status.success())
    })
}

fn refuse(syscall: i64, errno: i32) {
    let (rules, arch) = ([(syscall, Vec::new())].into(), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(errno as u32), arch).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}
