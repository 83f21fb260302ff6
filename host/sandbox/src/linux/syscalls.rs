//! The seccomp filter, which refuses what would get round the other rules.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::plan::Isolation;

/// On x86-64 the x32 ABI has a second number for each call.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = 514;
const X32_SENDS: [i64; 2] = [518, 538];

// The types of these constants differ between C libraries and word sizes.
#[allow(clippy::unnecessary_cast)]
pub fn filter(network: Isolation) -> Result<(), Box<dyn Error>> {
    // The kernel ignores these arguments' upper halves, so the filter must too.
    let argument =
        |index, operation, value: u64| SeccompCondition::new(index, SeccompCmpArgLen::Dword, operation, value);
    let is = |index, value| SeccompRule::new(vec![argument(index, SeccompCmpOp::Eq, value)?]);
    let typing = vec![is(1, libc::TIOCSTI as u64)?, is(1, libc::TIOCLINUX as u64)?];
    let is_not = |index, value: i32| argument(index, SeccompCmpOp::Ne, value as u64);
    let has_bit = |index, bit| argument(index, SeccompCmpOp::MaskedEq(bit), bit);
    let other_than =
        |families: &[i32]| SeccompRule::new(families.iter().map(|it| is_not(0, *it)).collect::<Result<_, _>>()?);
    let mut rules = BTreeMap::from([(libc::SYS_ioctl as i64, typing.clone())]);
    let sockets = match network {
        // No network namespace holds the way to a virtual machine's host.
        Isolation::None | Isolation::Namespace => vec![is(0, libc::AF_VSOCK as u64)?],
        Isolation::NoSockets => vec![other_than(&[libc::AF_UNIX, libc::AF_NETLINK])?],
        Isolation::Intercepted => {
            // Only plain TCP has to call `connect` before it sends, unless it is told to open fast.
            let mut sockets = vec![other_than(&[libc::AF_UNIX, libc::AF_NETLINK, libc::AF_INET, libc::AF_INET6])?];
            for family in [libc::AF_INET, libc::AF_INET6] {
                let family = argument(0, SeccompCmpOp::Eq, family as u64)?;
                sockets.push(SeccompRule::new(vec![family.clone(), is_not(2, 0)?, is_not(2, libc::IPPROTO_TCP)?])?);
                for bit in [2, 4, 8] {
                    sockets.push(SeccompRule::new(vec![family.clone(), has_bit(1, bit)?])?);
                }
            }
            let fast = libc::MSG_FASTOPEN as u64;
            for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
                rules.insert(call as i64, vec![SeccompRule::new(vec![has_bit(flags, fast)?])?]);
            }
            sockets
        }
    };
    rules.insert(libc::SYS_socket as i64, sockets);
    // A ring opens sockets by itself, and the keyrings hold the user's tickets and passphrases.
    let refused = [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    rules.extend(refused.map(|call| (call as i64, Vec::new())));
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rules)| (X32 + call, rules)));
        rules.insert(X32 + X32_IOCTL, typing);
        // The host is not asked about these.
        let unasked = [libc::SYS_socket as i64, libc::SYS_connect as i64].into_iter().chain(X32_SENDS);
        rules.extend(unasked.filter(|_| network == Isolation::Intercepted).map(|call| (X32 + call, Vec::new())));
    }
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
