//! Writes a plan as a profile for Seatbelt, the sandbox of macOS. Where rules overlap, the later wins.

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
        // The loopback is the user's own, so all but the listed ports are reached through the proxy.
        let ports = plan.local_ports.iter().map(|port| port.map_or("*".into(), |port| port.to_string()));
        rules.extend(ports.map(|port| format!("(allow network-outbound (remote tcp \"localhost:{port}\"))")));
    } else {
        rules.push("(allow network-bind network-inbound (local ip))".into());
        rules.push("(allow network-outbound (remote ip) (literal \"/private/var/run/mDNSResponder\"))".into());
    }
    format!("{BASE}{}\n", rules.join("\n"))
}

#[cfg(test)]
mod tests;
