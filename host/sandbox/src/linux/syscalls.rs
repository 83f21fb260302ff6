//! The seccomp filter, which refuses the requests that put input into a terminal.

use std::error::Error;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// On x86-64 the x32 ABI has a second number for it.
const IOCTL: &[libc::c_long] =
    if cfg!(target_arch = "x86_64") { &[libc::SYS_ioctl, 0x4000_0000 + 514] } else { &[libc::SYS_ioctl] };

// The types of these constants differ between C libraries and word sizes.
#[allow(clippy::unnecessary_cast)]
pub fn filter() -> Result<(), Box<dyn Error>> {
    let mut requests = Vec::new();
    for request in [libc::TIOCSTI, libc::TIOCLINUX] {
        // The kernel ignores the argument's upper half, so the filter must too.
        let is_request = SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, request as u64)?;
        requests.push(SeccompRule::new(vec![is_request])?);
    }
    let rules = IOCTL.iter().map(|&number| (number as i64, requests.clone())).collect();
    let refuse = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
