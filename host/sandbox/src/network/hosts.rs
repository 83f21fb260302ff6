//! Hosts with their ports, and the patterns that stand for them.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::Url;

/// One port of one host. The check and the lookup read its name in the same way.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    /// The name, in lower case. An IPv6 address has its brackets.
    pub host: String,
    /// The TCP port.
    pub port: u16,
}

impl Endpoint {
    /// Returns `None` if `host` is neither a name nor an address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let host = url::Host::parse(host.trim_end_matches('.')).ok()?.to_string();
        (host.starts_with('[') || is_name(&host)).then_some(Self { host, port })
    }

    /// The server of a URL.
    pub fn of(url: &Url) -> Option<Self> {
        Self::new(url.host_str()?, url.port_or_known_default()?)
    }

    /// A port of the loopback.
    pub fn localhost(port: u16) -> Self {
        Self { host: "localhost".into(), port }
    }

    /// Whether the host is one of the names of the loopback.
    pub fn is_localhost(&self) -> bool {
        canonical(&self.host) == "localhost"
    }

    /// Whether both are the same server, whichever name of the loopback each uses.
    pub fn is(&self, other: &Self) -> bool {
        self.port == other.port && canonical(&self.host) == canonical(&other.host)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

fn canonical(host: &str) -> &str {
    if ["127.0.0.1", "[::1]"].contains(&host) { "localhost" } else { host }
}

/// Whether an address leads to this machine, or to a cloud's metadata service.
pub fn is_local_address(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_unspecified() || ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unspecified() || ip.is_unicast_link_local(),
    }
}

/// Whether a host is `localhost` or such an address, so that no lookup is needed to tell.
pub fn is_local_host(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(is_local_address)
}

/// `host:port`, where the host can be `*` or begin with `*.`, and the port can be `*`. With no port it is any.
#[derive(Clone, Debug, PartialEq)]
pub struct HostPattern {
    host: String,
    pub(super) port: Option<u16>,
}

impl HostPattern {
    pub(crate) fn allows(&self, endpoint: &Endpoint) -> bool {
        self.covers(&Self { host: endpoint.host.clone(), port: Some(endpoint.port) })
    }

    pub(super) fn is_for(&self, host: &str) -> bool {
        canonical(&self.host) == canonical(host)
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        let matches = |ending| other.host.ends_with(ending) && !is_local_host(&other.host);
        (self.is_for(&other.host) || self.host.strip_prefix('*').is_some_and(matches))
            && self.port.is_none_or(|port| other.port == Some(port))
    }
}

/// The patterns of each list that the other covers.
pub(super) fn intersect(ours: &[HostPattern], theirs: &[HostPattern]) -> Vec<HostPattern> {
    let is_within = |host: &HostPattern, list: &[HostPattern]| list.iter().any(|known| known.covers(host));
    let of_theirs = theirs.iter().filter(|host| is_within(host, ours) && !ours.contains(host));
    ours.iter().filter(|host| is_within(host, theirs)).chain(of_theirs).cloned().collect()
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (host, port) =
            text.trim().rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((text.trim(), "*"));
        let host = match host.strip_prefix("*.") {
            _ if host == "*" => Some(host.into()),
            Some(ending) => is_name(ending).then(|| host.trim_end_matches('.').to_ascii_lowercase()),
            None => Endpoint::new(host, 0).map(|endpoint| endpoint.host),
        };
        match (host, port, port.parse().ok()) {
            (Some(host), "*", port @ None) | (Some(host), _, port @ Some(_)) => Ok(Self { host, port }),
            _ => Err(format!(
                "{text:?} is not a valid host:port; use the form example.com:443, *.example.com:443 or localhost:*"
            )),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port.map_or("*".into(), |port| port.to_string()))
    }
}
