//! The seccomp filter, which refuses what would get round the other rules.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// On x86-64 the x32 ABI has a second number for each call.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = 514;

// The types of these constants differ between C libraries and word sizes.
#[allow(clippy::unnecessary_cast)]
pub fn filter(refuses_network: bool) -> Result<(), Box<dyn Error>> {
    // The kernel ignores these arguments' upper halves, so the filter must too.
    let argument =
        |index, operation, value: u64| SeccompCondition::new(index, SeccompCmpArgLen::Dword, operation, value);
    let is = |index, value| SeccompRule::new(vec![argument(index, SeccompCmpOp::Eq, value)?]);
    let typing = vec![is(1, libc::TIOCSTI as u64)?, is(1, libc::TIOCLINUX as u64)?];
    let sockets = if refuses_network {
        let is_not = |family| argument(0, SeccompCmpOp::Ne, family as u64);
        SeccompRule::new(vec![is_not(libc::AF_UNIX)?, is_not(libc::AF_NETLINK)?])?
    } else {
        // No network namespace holds the way to a virtual machine's host.
        is(0, libc::AF_VSOCK as u64)?
    };
    let mut rules =
        BTreeMap::from([(libc::SYS_ioctl as i64, typing.clone()), (libc::SYS_socket as i64, vec![sockets])]);
    // A ring opens sockets by itself, and the keyrings hold the user's tickets and passphrases.
    rules.extend(
        [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key]
            .map(|call| (call as i64, Vec::new())),
    );
    if cfg!(target_arch = "x86_64") {
        rules.extend(
            rules.clone().into_iter().map(|(call, rules)| (X32 + call, rules)).chain([(X32 + X32_IOCTL, typing)]),
        );
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
