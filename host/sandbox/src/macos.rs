//! Confines commands on macOS, which has no namespaces. The functions are the counterparts of those for Linux.

use std::ffi::{CStr, CString, c_char, c_int};
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;

use crate::connection::Sandbox;
use crate::plan::{Isolation, Plan};
use crate::policy::extensions::Proxy;
use crate::wire::SandboxSetup;
use crate::{Policy, seatbelt};

const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(250);

pub fn enter_namespaces(_: &SandboxSetup) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn prepare(_: &SandboxSetup) -> io::Result<Option<OwnedFd>> {
    Ok(None)
}

/// Runs in a supervisor, and confines it for good. Returns a sentence for each part of the plan that does not hold.
#[allow(unsafe_code)]
pub fn confine(plan: &Plan) -> io::Result<Vec<String>> {
    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let (profile, mut error) = (CString::new(seatbelt::profile(plan))?, std::ptr::null_mut());
    // SAFETY: the profile is a C string, and `error` outlives the call.
    if unsafe { sandbox_init(profile.as_ptr(), 0, &mut error) } != 0 {
        // SAFETY: a failed call that has set `error` has pointed it at a C string.
        let cause = if error.is_null() { c"" } else { unsafe { CStr::from_ptr(error) } };
        return Err(io::Error::other(format!("Seatbelt failed: {cause:?}")));
    }
    Ok(vec!["On macOS, a command that leaves its process group can outlive pinion.".into()])
}

/// Runs in the host, and serves the proxy on the machine's loopback, which commands share, until the sandbox ends.
pub async fn serve_sandbox(
    sandbox: &Arc<Sandbox>,
    _: &Arc<Policy>,
    proxy: Option<Arc<dyn Proxy>>,
    _: bool,
    _: Option<OwnedFd>,
) -> io::Result<(Isolation, Option<u16>)> {
    let Some(proxy) = proxy else { return Ok((Isolation::None, None)) };
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (port, owner) = (listener.local_addr()?.port(), Arc::downgrade(sandbox));
    sandbox.spawn(async move {
        loop {
            proxy.ready().await;
            match listener.accept().await {
                Ok((client, _)) => _ = owner.upgrade().map(|sandbox| sandbox.spawn(proxy.clone().serve(client))),
                Err(_) => tokio::time::sleep(ACCEPT_RETRY_DELAY).await,
            }
        }
    });
    Ok((Isolation::Intercepted, Some(port)))
}
