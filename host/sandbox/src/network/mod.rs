//! Which hosts can be reached.

pub(crate) mod proxy;

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// The `sandbox.network` setting.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Setting")]
pub enum Network {
    /// Any.
    #[default]
    On,
    /// These, through the proxy.
    Only(Vec<HostPattern>),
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
                Err(format!("the network cannot be {word:?}; use \"on\", \"off\" or a list of host:port"))
            }
            Setting::Hosts(hosts) => hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>().map(Self::Only),
        }
    }
}

impl Network {
    /// None.
    pub fn off() -> Self {
        Self::Only(Vec::new())
    }

    /// Whether this host and port can be reached.
    pub fn allows(&self, host: &str, port: u16) -> bool {
        self.covers(&HostPattern::exact(host, port))
    }

    fn covers(&self, wanted: &HostPattern) -> bool {
        match self {
            Self::On => true,
            Self::Only(hosts) => hosts.iter().any(|host| host.covers(wanted)),
        }
    }

    /// Whether the host is listed by its own name, and not through a wildcard.
    fn names(&self, host: &str, port: u16) -> bool {
        let wanted = HostPattern::exact(host, port);
        matches!(self, Self::Only(hosts) if hosts.iter().any(|listed| listed.host == wanted.host && listed.covers(&wanted)))
    }

    /// What both allow.
    pub fn intersect(&self, other: &Self) -> Self {
        let (Self::Only(ours), Self::Only(theirs)) = (self, other) else {
            return if *self == Self::On { other } else { self }.clone();
        };
        let ours_within = ours.iter().filter(|host| other.covers(host));
        Self::Only(
            ours_within
                .chain(theirs.iter().filter(|host| self.covers(host) && !ours.contains(host)))
                .cloned()
                .collect(),
        )
    }
}

/// `host:port`, where the host can be `*` or begin with `*.`, and the port can be `*`. With no port it is any.
#[derive(Clone, Debug, PartialEq)]
pub struct HostPattern {
    host: String,
    port: Option<u16>,
}

impl HostPattern {
    fn exact(host: &str, port: u16) -> Self {
        Self { host: normal(host), port: Some(port) }
    }

    fn covers(&self, other: &Self) -> bool {
        let host =
            self.host == other.host || self.host.strip_prefix('*').is_some_and(|ending| other.host.ends_with(ending));
        host && self.port.is_none_or(|port| other.port == Some(port))
    }
}

fn normal(host: &str) -> String {
    host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, port) =
            text.trim().rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((text.trim(), "*"));
        let name = host.strip_prefix("*.").unwrap_or(host);
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let is_address = host.starts_with('[') && normal(host).parse::<std::net::Ipv6Addr>().is_ok();
        match (port, port.parse().ok()) {
            ("*", port @ None) | (_, port @ Some(_)) if is_name || is_address || host == "*" => {
                Ok(Self { host: normal(host), port })
            }
            _ => Err(format!(
                "{text:?} is no host:port; write it like example.com:443, *.example.com:443 or localhost:*"
            )),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let port = self.port.map_or("*".into(), |port| port.to_string());
        if self.host.contains(':') { write!(f, "[{}]:{port}", self.host) } else { write!(f, "{}:{port}", self.host) }
    }
}
