//! Confines the supervisor on macOS, with a profile made from the same plan. Where rules overlap, the later wins.

use std::path::Path;

use crate::plan::{Isolation, Plan, Rights};

/// Services that programs cannot do without. The others include ways to start a program outside, and the keychain.
const SERVICES: [&str; 8] = [
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.system.notification_center",
    "com.apple.system.logger",
    "com.apple.bsd.dirhelper",
    "com.apple.trustd.agent",
    "com.apple.SystemConfiguration.configd",
    "com.apple.SystemConfiguration.DNSConfiguration",
];

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm file-read-metadata system-socket)
(allow signal process-info* (target same-sandbox))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
"#;

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

pub(crate) fn profile(plan: &Plan) -> String {
    let mut rules: Vec<_> =
        SERVICES.iter().map(|name| format!("(allow mach-lookup (global-name \"{name}\"))")).collect();
    let below = |rule: &str, path: &Path| format!("({rule} (subpath {}))", quoted(path));
    match &plan.readable {
        None => rules.push("(allow file-read*)".into()),
        Some(roots) => {
            rules.push("(allow file-read* (literal \"/\"))".into());
            rules.extend(roots.iter().map(|root| below("allow file-read*", root)));
        }
    }
    for region in &plan.regions {
        let verdicts: &[&str] = match region.rights {
            Rights::None => &["deny file-read-data file-write*"],
            Rights::Read => &["allow file-read*", "deny file-write*"],
            Rights::Write => &["allow file-read* file-write*"],
        };
        rules.extend(verdicts.iter().map(|rule| below(rule, &region.path)));
    }
    rules.extend(plan.pinned.iter().map(|path| format!("(deny file-write-unlink (literal {}))", quoted(path))));
    rules.extend(plan.hidden.iter().map(|path| below("deny file-read* file-write*", path)));

    // No rule can tell a socket that a command made from another's, so those in the workspace count as its own.
    let sockets = plan.sockets.iter().chain([&plan.workspace, &plan.temp]);
    rules.extend(sockets.map(|path| below("allow network-bind network-inbound network-outbound", path)));
    if plan.network != Isolation::None {
        rules.push("(allow network-bind network-inbound (local ip \"localhost:*\"))".into());
        rules.push("(allow network-outbound (remote ip \"localhost:*\"))".into());
    } else {
        rules.push("(allow network-bind network-inbound (local ip))".into());
        rules.push("(allow network-outbound (remote ip) (literal \"/private/var/run/mDNSResponder\"))".into());
    }
    format!("{BASE}{}\n", rules.join("\n"))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn enter_namespaces(_: &crate::wire::SandboxSetup) -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn prepare(_: &crate::wire::SandboxSetup) -> std::io::Result<Option<std::os::fd::OwnedFd>> {
    Ok(None)
}

/// Commands share the machine's loopback, so the proxy listens there.
#[cfg(not(target_os = "linux"))]
pub(crate) async fn attend(
    sandbox: &std::sync::Arc<crate::connection::Sandbox>,
    _: &std::sync::Arc<crate::Policy>,
    proxy: Option<std::sync::Arc<crate::network::Proxy>>,
    _: bool,
    _: Option<std::os::fd::OwnedFd>,
) -> std::io::Result<(Isolation, Option<u16>)> {
    let Some(proxy) = proxy else { return Ok((Isolation::None, None)) };
    let listener = tokio::net::TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    sandbox.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(proxy.clone().serve(client));
        }
    });
    Ok((Isolation::Intercepted, Some(port)))
}

#[cfg(not(target_os = "linux"))]
#[allow(unsafe_code)]
pub(crate) fn confine(plan: &Plan) -> std::io::Result<Vec<String>> {
    use std::ffi::{CStr, CString, c_char, c_int};
    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let (profile, mut error) = (CString::new(profile(plan))?, std::ptr::null_mut());
    // SAFETY: the profile is a C string, and on a failure the call points `error` at another.
    if unsafe { sandbox_init(profile.as_ptr(), 0, &mut error) } != 0 {
        // SAFETY: as above.
        return Err(std::io::Error::other(format!("Seatbelt failed: {:?}", unsafe { CStr::from_ptr(error) })));
    }
    let mut lapses = vec!["On macOS, a command that leaves its process group can outlive pinion.".to_owned()];
    lapses.extend((plan.network != Isolation::None).then(|| "Commands can reach this machine's own servers.".into()));
    Ok(lapses)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use crate::plan::{Isolation, Plan};
    use crate::{Mode, Policy, PolicyConfig};

    fn rules(mode: Mode) -> Vec<String> {
        let root = tempfile::tempdir_in("/var/tmp").unwrap();
        let home = root.path().canonicalize().unwrap();
        let workspace = home.join("a \"b\\");
        [workspace.join(".git/hooks"), home.join(".ssh")].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        [".git/config", ".git/HEAD", ".env"].iter().for_each(|file| fs::write(workspace.join(file), "").unwrap());
        let (hidden, variables) = (vec![".env".into()], [("TMPDIR".into(), home.join("temp").into())].into());
        let config =
            PolicyConfig { mode, workspace, home: Some(home.clone()), hidden, variables, ..Default::default() };
        let policy = Policy::new(config).unwrap();
        let plan = Plan::prepare(&policy, &policy.layout(), (false, Isolation::Intercepted), &[]).unwrap();
        super::profile(&plan).replace(home.to_str().unwrap(), "~").lines().map(Into::into).collect()
    }

    #[test]
    fn a_profile_follows_the_policy_with_each_exception_after_its_rule() {
        let in_order = [
            "(deny default)",
            "(allow file-read*)",
            r#"(deny file-read-data file-write* (subpath "~"))"#,
            r#"(allow file-read* file-write* (subpath "~/a \"b\\"))"#,
            r#"(deny file-write* (subpath "~/a \"b\\/.git/config"))"#,
            r#"(deny file-write* (subpath "~/a \"b\\/.git/hooks"))"#,
            r#"(deny file-write-unlink (literal "~/a \"b\\/.git"))"#,
            r#"(deny file-read* file-write* (subpath "~/a \"b\\/.env"))"#,
            r#"(allow network-outbound (remote ip "localhost:*"))"#,
        ];
        let found = |mode| Vec::from_iter(rules(mode).into_iter().filter(|rule| in_order.contains(&rule.as_str())));
        assert_eq!(found(Mode::Workspace), in_order);
        assert_eq!(found(Mode::ReadOnly), [0, 1, 2, 7, 8].map(|index| in_order[index]));
        assert_eq!(found(Mode::Strict), [0, 2, 3, 4, 5, 6, 7, 8].map(|index| in_order[index]));
    }
}
