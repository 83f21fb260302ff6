//! Turns a script's grants into the settings of a sandbox.

use std::path::PathBuf;

use pinion_config::SandboxSettings;
use pinion_runtime::{Capabilities, Capability, Right};
use pinion_sandbox::{HostPattern, Network, Policy};

/// What a script's processes may touch besides its private folder and the system's programs.
pub(crate) struct Granted {
    pub settings: SandboxSettings,
    pub readable: Vec<PathBuf>,
    pub writes_workspace: bool,
}

impl Default for Granted {
    fn default() -> Self {
        let settings = SandboxSettings { network: Network::off(), ..SandboxSettings::default() };
        Self { settings, readable: Vec::new(), writes_workspace: false }
    }
}

impl Granted {
    /// Gives no more than the same grants reach through the host's imports.
    pub fn of(held: &Capabilities, session: &Policy, users: &SandboxSettings) -> Self {
        let mut granted = Self::default();
        (granted.settings.network, granted.settings.deny_read) = (network(held, session), users.deny_read.clone());
        for Capability { right, value } in held.0.iter().filter(|it| matches!(it.right, Right::Read | Right::Write)) {
            for place in places(value, session) {
                let is_writable = *right == Right::Write && session.writable_real(&place).is_ok();
                if is_writable && place == session.workspace() {
                    granted.writes_workspace = !session.mode().is_read_only();
                } else if is_writable {
                    granted.settings.allow_write.push(place.to_string_lossy().into());
                }
                granted.readable.push(place);
            }
        }
        granted
    }
}

fn places(value: &str, session: &Policy) -> Vec<PathBuf> {
    let (workspace, temp) = (session.workspace().to_owned(), session.temp_dir().to_owned());
    match value {
        "workspace" => vec![workspace],
        "temp" => vec![temp],
        "any" => [workspace, temp].into_iter().chain(session.allowed_writes().iter().cloned()).collect(),
        // A project could make a relative path a link to anywhere.
        path => Vec::from_iter(
            session.resolve(path).ok().filter(|real| path.starts_with(['/', '~']) || real.starts_with(&workspace)),
        ),
    }
}

fn network(held: &Capabilities, session: &Policy) -> Network {
    let hosts: Vec<HostPattern> = match (held.covers(&Capability::new(Right::Http, "*")), session.network()) {
        (true, Network::Proxied { listed, .. }) if session.limits_plugins() => listed,
        (true, _) => return Network::On,
        (false, _) => held.0.iter().filter(|it| it.right == Right::Http).filter_map(|it| host(it, session)).collect(),
    };
    Network::Proxied { listed: hosts.clone(), limit: Some(hosts) }
}

fn host(origin: &Capability, session: &Policy) -> Option<HostPattern> {
    let url = url::Url::parse(&origin.value).ok()?;
    let (host, port) = (url.host_str()?, url.port_or_known_default()?);
    // A URL's host can hold a star, which a pattern would take for any name.
    let is_allowed = !host.contains('*') && (!session.limits_plugins() || session.reaches_host(host, port));
    format!("{host}:{port}").parse().ok().filter(|_| is_allowed)
}
