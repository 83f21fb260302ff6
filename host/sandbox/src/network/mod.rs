//! Which hosts can be reached.

mod hosts;

pub use hosts::{Endpoint, HostPattern, is_local_address, is_local_host};
use serde::Deserialize;

/// The `sandbox.network` setting.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Setting")]
pub enum Network {
    /// Commands use this machine's network as it is.
    On,
    /// Commands have a network of their own, and the proxy is the only way out.
    Proxied {
        /// The hosts that commands can send anything to.
        listed: Vec<HostPattern>,
        /// If there is a limit, no host outside it is downloaded or asked about.
        limit: Option<Vec<HostPattern>>,
    },
}

impl Default for Network {
    fn default() -> Self {
        Self::listing(Vec::new())
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected \"on\", \"off\" or a list of host:port")]
enum Setting {
    Word(String),
    Hosts(Vec<String>),
}

impl TryFrom<Setting> for Network {
    type Error = String;

    fn try_from(setting: Setting) -> Result<Self, String> {
        match setting {
            Setting::Word(word) if word.eq_ignore_ascii_case("on") => Ok(Self::On),
            Setting::Word(word) if word.eq_ignore_ascii_case("off") => Ok(Self::off()),
            Setting::Word(word) => {
                Err(format!("invalid network value {word:?}; use \"on\", \"off\" or a list of host:port"))
            }
            Setting::Hosts(hosts) if hosts.is_empty() => Ok(Self::off()),
            Setting::Hosts(hosts) => hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>().map(Self::listing),
        }
    }
}

impl Network {
    /// The setting that allows no host at all.
    pub fn off() -> Self {
        Self::Proxied { listed: Vec::new(), limit: Some(Vec::new()) }
    }

    /// The setting that allows downloads and these hosts.
    pub fn listing(listed: Vec<HostPattern>) -> Self {
        Self::Proxied { listed, limit: None }
    }

    /// Whether the setting lets commands send anything to this host and port.
    pub fn allows(&self, host: &str, port: u16) -> bool {
        Endpoint::new(host, port).is_some_and(|endpoint| self.lists(&endpoint))
    }

    pub(crate) fn lists(&self, endpoint: &Endpoint) -> bool {
        match self {
            Self::On => true,
            Self::Proxied { listed, .. } => listed.iter().any(|host| host.allows(endpoint)),
        }
    }

    /// Whether the host is listed by its own name, and not through a wildcard.
    pub fn names(&self, host: &str) -> bool {
        matches!(self, Self::Proxied { listed, .. } if listed.iter().any(|listed| listed.is_for(host)))
    }

    /// The listed ports of the loopback. `None` stands for all of them.
    pub fn local_ports(&self) -> Vec<Option<u16>> {
        let Self::Proxied { listed, .. } = self else { return Vec::new() };
        listed.iter().filter(|host| host.is_for("localhost")).map(|host| host.port).collect()
    }

    /// Whether the setting is `"off"`, or a project has narrowed it to a list.
    pub fn is_limited(&self) -> bool {
        matches!(self, Self::Proxied { limit: Some(_), .. })
    }

    /// Whether the limit, if there is one, allows downloads from this server.
    pub fn is_within_limit(&self, endpoint: &Endpoint) -> bool {
        !matches!(self, Self::Proxied { limit: Some(limit), .. } if !limit.iter().any(|host| host.allows(endpoint)))
    }

    /// What is left when a project asks for `project`, and whether that asks for more than this allows.
    pub fn narrowed(&self, project: &Self) -> (Self, bool) {
        let Self::Proxied { listed: wanted, .. } = project else { return (self.clone(), *self != Self::On) };
        let Self::Proxied { listed, limit } = self else {
            return (Self::Proxied { listed: wanted.clone(), limit: Some(wanted.clone()) }, false);
        };
        let loosens = wanted.iter().any(|host| !listed.iter().any(|known| known.covers(host)));
        let limit = limit.as_ref().map_or_else(|| wanted.clone(), |limit| hosts::intersect(limit, wanted));
        (Self::Proxied { listed: hosts::intersect(listed, wanted), limit: Some(limit) }, loosens)
    }
}
