//! Where a remote workspace is, as the user names it.

use std::collections::BTreeMap;
use std::path::Path;

use pinion_config::NamedRemote;
use pinion_error::{Error, Result};
use serde::{Deserialize, Serialize};

const FORMS: &str = "HOST:PATH, container:NAME:PATH, pod:NAME:PATH, or a name from the setting remotes";
const MAX_NAME_BYTES: usize = 200;

/// The way to a shell on the other machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Transport {
    Ssh(String),
    Container(String),
    Pod(String),
    /// A throwaway container of this image, with the workspace mounted.
    Image(String),
    Command(String),
}

/// A folder on another machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// The machine's name in messages and in the footer.
    pub(crate) name: String,
    pub(crate) transport: Transport,
    /// A relative path starts where the shell does.
    pub(crate) path: String,
}

impl Address {
    /// Parses the value of `--remote`. `named` is the user's setting `remotes`.
    pub fn parse(text: &str, named: &BTreeMap<String, NamedRemote>) -> Result<Self> {
        let (name, path) = text.split_once(':').map_or((text, None), |(name, path)| (name, Some(path)));
        let address = match named.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            None => return Self::parse_plain(text),
            Some((_, NamedRemote::Address(text))) => Self::parse_plain(text)?,
            Some((name, NamedRemote::Via { via, path })) => Self::new(name, Transport::Command(via.clone()), path)?,
        };
        Ok(Self { path: path.filter(|path| !path.is_empty()).map_or(address.path, Into::into), ..address })
    }

    fn parse_plain(text: &str) -> Result<Self> {
        let unfit = || Error::Invalid(format!("{text:?} is not a valid remote. Use {FORMS}."));
        // The colons of an IPv6 address are in brackets.
        let bracketed =
            text.find("]:").filter(|end| text.find('[').is_some_and(|at| !text[..at].contains(':') && at < *end));
        let end = bracketed.map(|end| end + 1).or(text.find(':')).ok_or_else(unfit)?;
        let (host, path) = (&text[..end], &text[end + 1..]);
        let transport: fn(String) -> Transport = match &*host.to_ascii_lowercase() {
            "container" => Transport::Container,
            "pod" => Transport::Pod,
            _ if path.starts_with("//") => return Err(unfit()),
            _ => return Self::new(host, Transport::Ssh(checked(&host.replace(['[', ']'], ""))?.into()), path),
        };
        let (name, path) = path.split_once(':').unwrap_or((path, ""));
        Self::new(&format!("{}:{}", host.to_ascii_lowercase(), checked(name)?), transport(name.into()), path)
    }

    /// The folder `[NAME:]PATH` on the machine where `command` starts a shell.
    pub fn via(command: &str, place: &str) -> Result<Self> {
        let named = place.split_once(':').filter(|(name, _)| !name.contains('/'));
        let (name, path) = named.unwrap_or(("", place));
        if command.trim().is_empty() {
            return Err(Error::Invalid(
                "The command of the remote is empty. Give one that starts a shell there.".into(),
            ));
        }
        Self::new(if name.is_empty() { "remote" } else { name }, Transport::Command(command.into()), path)
    }

    /// A folder of this machine, as a throwaway container of `image` has it. `workspace` is a real path.
    pub fn image(image: &str, workspace: &Path) -> Result<Self> {
        let last = checked(image)?.rsplit('/').next().unwrap_or(image);
        let name = format!("image:{}", last.split('@').next().unwrap_or(last));
        Self::new(&name, Transport::Image(image.into()), &workspace.to_string_lossy())
    }

    fn new(name: &str, transport: Transport, path: &str) -> Result<Self> {
        Ok(Self { name: checked(name)?.into(), transport, path: path.into() })
    }
}

/// A name becomes an argument of another program, which must not take it for an option.
fn checked(name: &str) -> Result<&str> {
    let is_odd = |c: char| c.is_whitespace() || c.is_control();
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with('-') && !name.contains(is_odd) {
        return Ok(name);
    }
    Err(Error::Invalid(format!(
        "{name:?} is not a valid name for a host, a container or an image. Use up to {MAX_NAME_BYTES} bytes, with no \
         blank and no leading `-`."
    )))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Transport::*;
    use super::*;

    #[test]
    fn each_form_gives_its_transport_and_its_path() {
        let named = serde_json::json!({"gpu": "me@box:~/work", "vm": {"via": "limactl shell x", "path": "/src"}});
        let named = serde_json::from_value(named).unwrap();
        for (text, name, transport, path) in [
            ("box:/a:b", "box", Ssh("box".into()), "/a:b"),
            ("box:", "box", Ssh("box".into()), ""),
            ("me@[::1]:app", "me@[::1]", Ssh("me@::1".into()), "app"),
            ("box:app/[id]:x", "box", Ssh("box".into()), "app/[id]:x"),
            ("Container:dev:/src", "container:dev", Container("dev".into()), "/src"),
            ("pod:team/api", "pod:team/api", Pod("team/api".into()), ""),
            ("GPU", "me@box", Ssh("me@box".into()), "~/work"),
            ("gpu:other", "me@box", Ssh("me@box".into()), "other"),
            ("vm", "vm", Command("limactl shell x".into()), "/src"),
        ] {
            let expected = Address { name: name.into(), transport, path: path.into() };
            assert_eq!(Address::parse(text, &named).unwrap(), expected);
        }
        for text in ["box", ":/a", "-oProxyCommand=x:/a", "pod::/a", "container:-x:/a", "ssh://box/a", "a b:/c"] {
            assert!(Address::parse(text, &named).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_name_passes_for_an_option(text in "(pod|container|[-:/@ é\\[\\]a]){0,10}") {
            if let Ok(Address { transport: Ssh(name) | Container(name) | Pod(name), .. }) = Address::parse_plain(&text) {
                prop_assert!(!name.is_empty() && !name.starts_with('-') && !name.contains(' '));
            }
        }
    }
}
