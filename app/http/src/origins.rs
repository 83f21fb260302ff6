//! The names by which the server may be reached. Checking them keeps other sites' pages out, also after DNS rebinding.

use std::net::SocketAddr;

use pinion_serve::{Certificate, Error, Result};
use url::{Host, Url};

#[derive(Clone)]
pub struct Origins {
    pub address: SocketAddr,
    pub certificate: Option<Certificate>,
    /// The address of a tunnel or a proxy.
    pub public: Option<Url>,
}

/// Reads the address of a tunnel or a proxy.
pub fn public_url(text: &str) -> Result<Url> {
    let is_fit =
        |url: &Url| url.scheme() == "https" && url.as_str() == format!("{}/", url.origin().ascii_serialization());
    let example = "such as https://pinion.example.com";
    let unfit = || Error::Refused(format!("The public URL {text:?} must be an https address with no path, {example}."));
    Url::parse(text).ok().filter(is_fit).ok_or_else(unfit)
}

impl Origins {
    /// Returns the origin of the listener itself, by a name that its certificate has if it has one.
    pub fn own(&self) -> Option<String> {
        let (ip, port) = (self.address.ip(), self.address.port());
        match &self.certificate {
            None => Some(format!("http://{}", self.address)),
            Some(certificate) if certificate.is_for(&ip.to_string()) => Some(format!("https://{}", self.address)),
            Some(certificate) => Some(format!("https://{}:{port}", certificate.first_name()?)),
        }
    }

    /// Returns the origin for a link.
    pub fn for_links(&self) -> Result<String> {
        let nameless = || Error::Refused("The certificate has no name to put in a link. Pass --public-url.".into());
        self.public.as_ref().map(|url| url.origin().ascii_serialization()).or_else(|| self.own()).ok_or_else(nameless)
    }

    /// Returns whether another device can use a link.
    pub fn is_public(&self) -> bool {
        self.public.is_some() || self.certificate.is_some()
    }

    /// Checks a request's headers. Returns the origin that the client sees, or a sentence.
    pub fn check(&self, host: &str, origin: Option<&str>) -> std::result::Result<Url, String> {
        let scheme = if self.certificate.is_some() { "https" } else { "http" };
        let is_bare =
            |url: &Url| url.username().is_empty() && url.path() == "/" && !host.contains(['/', '?', '#', '@', '\\']);
        let parse = |scheme| Url::parse(&format!("{scheme}://{host}")).ok().filter(is_bare);
        let asked = parse("https").filter(|url| Some(url) == self.public.as_ref());
        let asked = asked.or_else(|| parse(scheme).filter(|url| self.is_own(url))).ok_or_else(|| {
            format!(
                "The server does not answer to the host {host:?}. For a tunnel or a proxy, name it with --public-url."
            )
        })?;
        let Some(origin) = origin else { return Ok(asked) };
        // A proxy may put the listener's own address in `Host`.
        let mut allowed = [asked].into_iter().chain(self.public.clone());
        allowed.find(|url| url.origin().ascii_serialization() == origin).ok_or_else(|| {
            format!(
                "A page from {origin:?} may not use this server. For a tunnel or a proxy, name it with --public-url."
            )
        })
    }

    /// The port is left open, since ssh can forward any other to it.
    fn is_own(&self, url: &Url) -> bool {
        match url.host() {
            Some(Host::Domain("localhost")) => true,
            Some(Host::Ipv4(ip)) if ip.is_loopback() => true,
            Some(Host::Ipv6(ip)) if ip.is_loopback() => true,
            _ => self
                .certificate
                .as_ref()
                .zip(url.host_str())
                .is_some_and(|(certificate, host)| certificate.is_for(host)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn tunnelled() -> Origins {
        let public = Some(public_url("https://Tunnel.example").unwrap());
        Origins { address: ([127, 0, 0, 1], 7000).into(), certificate: None, public }
    }

    #[test]
    fn only_the_servers_own_names_pass() {
        for (host, origin, seen) in [
            ("127.0.0.1:7000", None, Some("http://127.0.0.1:7000/")),
            ("LOCALHOST:9", Some("http://localhost:9"), Some("http://localhost:9/")),
            ("[::1]:7000", Some("http://[::1]:7000"), Some("http://[::1]:7000/")),
            ("tunnel.example", Some("https://tunnel.example"), Some("https://tunnel.example/")),
            ("localhost:7000", Some("https://tunnel.example"), Some("https://tunnel.example/")),
            ("127.0.0.1:7000", Some("http://127.0.0.1:3000"), None),
            ("127.0.0.1:7000", Some("null"), None),
            ("tunnel.example", Some("http://tunnel.example"), None),
            ("tunnel.example:8443", None, None),
            ("localhost.other.example", None, None),
            ("other.example@localhost", None, None),
            ("", None, None),
        ] {
            assert_eq!(tunnelled().check(host, origin).ok().as_ref().map(Url::as_str), seen, "{host} {origin:?}");
        }
        for unfit in
            ["http://tunnel.example", "https://tunnel.example/path", "https://me@tunnel.example", "tunnel.example"]
        {
            assert!(public_url(unfit).is_err(), "{unfit}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_strangers_name_passes_in_no_disguise(before in "(localhost|127\\.0\\.0\\.1|[.:@/#?\\\\%0])*", after in "(localhost|[.:@/#?\\\\%0])*") {
            let host = format!("{before}other.example{after}");
            prop_assert!(tunnelled().check(&host, None).is_err());
            let origin = format!("http://{host}");
            prop_assert!(tunnelled().check("localhost", Some(&origin)).is_err());
        }
    }
}
