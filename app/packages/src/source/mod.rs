//! Where a package comes from. A source never shows its credentials.

mod image;
mod repository;

use std::fmt;
use std::path::{Path, PathBuf};

pub(crate) use image::{DOCKER_HUB, Image, registry_name};
use pinion_runtime::is_loopback;
pub(crate) use repository::Repository;
use url::Url;

use crate::error::fail;
use crate::{Error, Result};

/// What code hosts use to name a file. Any other query may be a token or a signature.
const PUBLIC_PARAMETERS: [&str; 9] = ["dl", "download", "inline", "job", "raw", "ref", "ref_type", "v", "version"];

#[derive(Clone)]
pub(crate) enum Source {
    /// The path is absolute, and real if it exists.
    Local(PathBuf),
    Download(Address),
    Git(Repository),
    Oci(Image),
    Npm(NpmPackage),
}

impl Source {
    /// Parses a source. A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() || text.contains(char::is_control) {
            fail!("The source must be a file, a folder or a URL, on a single line.");
        }
        if let Some(package) = text.strip_prefix("npm:") {
            return NpmPackage::parse(package).map(Self::Npm);
        }
        if let Some(reference) = text.strip_prefix("oci://") {
            let forms = "Use oci://registry/name:tag or oci://registry/name@sha256:DIGEST, with no credentials.";
            let malformed = || Error::new(format!("Invalid OCI reference. {forms}"));
            return Image::parse(reference).map(Self::Oci).ok_or_else(malformed);
        }
        if let Some(location) = text.strip_prefix("git:").filter(|rest| !rest.starts_with("//")) {
            return Repository::parse(location).map(Self::Git);
        }
        if text.starts_with(['/', '.']) || !(text.contains("://") || repository::scp_parts(text).is_some()) {
            return Ok(Self::local(&base.join(text)));
        }
        match Url::parse(text).ok().filter(|url| is_wasm(url.path())) {
            Some(url) if url.scheme() == "file" => {
                let remote = |()| Error::new("A file:// URL cannot have a host. Use file:///path.");
                url.to_file_path().map(|path| Self::local(&path)).map_err(remote)
            }
            Some(url) if url.scheme().starts_with("http") => Address::new(url).map(Self::Download),
            _ => Repository::parse(text.strip_prefix("git+").unwrap_or(text)).map(Self::Git),
        }
    }

    fn local(path: &Path) -> Self {
        Self::Local(path.canonicalize().unwrap_or_else(|_| path.components().collect()))
    }

    /// The part of the source that is the same for every version of a package.
    pub fn origin(&self) -> String {
        match self {
            Self::Local(_) => self.to_string(),
            Self::Download(address) => address.shown[..url::Position::AfterPath].into(),
            Self::Git(repository) => format!("git:{}", repository.identity),
            Self::Oci(image) => format!("oci://{}/{}", image.registry, image.name),
            Self::Npm(package) => format!("npm:{}", package.name),
        }
    }

    /// The source as a project's lock file has it, which has to serve in another clone.
    pub fn shared(&self, workspace: &Path) -> String {
        match self {
            Self::Local(path) if let Ok(inside) = path.strip_prefix(workspace) => format!("./{}", inside.display()),
            _ => self.to_string(),
        }
    }

    /// Whether [`Display`](fmt::Display) leaves something out.
    pub fn has_credentials(&self) -> bool {
        match self {
            Self::Download(address) => address.full != address.shown,
            Self::Git(repository) => repository.full != repository.shown,
            Self::Local(_) | Self::Oci(_) | Self::Npm(_) => false,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::Download(address) => address.shown.fmt(f),
            Self::Git(repository) => repository.fmt(f),
            Self::Oci(image) => image.fmt(f),
            Self::Npm(package) => package.fmt(f),
        }
    }
}

pub(crate) fn is_wasm(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("wasm"))
}

/// A URL, with and without its credentials.
#[derive(Clone)]
pub(crate) struct Address {
    pub full: Url,
    pub shown: Url,
}

impl Address {
    pub fn new(mut full: Url) -> Result<Self> {
        full.set_fragment(None);
        let mut shown = full.clone();
        // These fail only for a URL that cannot hold credentials.
        _ = shown.set_password(None);
        if shown.scheme() != "ssh" {
            _ = shown.set_username("");
        }
        if full.query_pairs().any(|(name, _)| !PUBLIC_PARAMETERS.contains(&&*name)) {
            shown.set_query(None);
        }
        if !is_protected(&full) {
            fail!("{shown} is insecure. Use https or ssh; plain http is only allowed for localhost.");
        }
        Ok(Self { full, shown })
    }
}

/// Whether nobody on the network can change what it gives.
pub(crate) fn is_protected(url: &Url) -> bool {
    match url.scheme() {
        "https" | "ssh" | "file" => true,
        "http" | "git" => is_loopback(url),
        _ => false,
    }
}

/// A package in an npm registry.
#[derive(Clone)]
pub(crate) struct NpmPackage {
    /// The name becomes a path, and a part of a URL.
    pub name: String,
    /// A version, a range or a tag.
    pub range: Option<String>,
}

impl NpmPackage {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, range) = match text.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            Some((name, range)) => (name, Some(range.to_owned()).filter(|range| !range.is_empty())),
            None => (text, None),
        };
        let is_word = |word: &str| {
            !word.is_empty()
                && !word.starts_with('.')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c))
        };
        let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        if !scoped.map_or(is_word(name), |(scope, rest)| is_word(scope) && is_word(rest)) {
            fail!("Invalid npm package name. Use npm:NAME[@VERSION] or npm:@SCOPE/NAME[@VERSION].");
        }
        Ok(Self { name: name.into(), range })
    }
}

impl fmt::Display for NpmPackage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "npm:{}", self.name)?;
        self.range.iter().try_for_each(|range| write!(f, "@{range}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Source> {
        Source::parse(text, Path::new("/no/base"))
    }

    #[test]
    fn each_form_is_saved_without_credentials_and_reads_back() {
        let pinned = format!("oci://r.test/a/b@sha256:{}", "0".repeat(64));
        let cases = [
            ("./a/b.wasm", "/no/base/a/b.wasm", "/no/base/a/b.wasm"),
            ("file:///no/a%20b.wasm", "/no/a b.wasm", "/no/a b.wasm"),
            ("https://me:pw@h.test/a.wasm?token=t#x", "https://h.test/a.wasm", "https://h.test/a.wasm"),
            ("https://h.test/a.WASM?raw=true", "https://h.test/a.WASM?raw=true", "https://h.test/a.WASM"),
            ("http://[::1]:8/a.wasm", "http://[::1]:8/a.wasm", "http://[::1]:8/a.wasm"),
            ("git:h.test/me/tools@v1", "git:https://h.test/me/tools@v1", "git:h.test/me/tools"),
            ("git:me:pw@h.test/me/tools", "git:https://h.test/me/tools", "git:h.test/me/tools"),
            ("https://tok@h.test/me/tools.git@fix/a", "git:https://h.test/me/tools.git@fix/a", "git:h.test/me/tools"),
            ("git+https://h.test/@me/tools/#v1", "git:https://h.test/@me/tools/@v1", "git:h.test/@me/tools"),
            ("git@h.test:me/tools.git@v1", "git:git@h.test:me/tools.git@v1", "git:h.test/me/tools"),
            ("git:git@h.test:tools", "git:git@h.test:tools", "git:h.test/tools"),
            ("ssh://git:pw@h.test:22/tools", "git:ssh://git@h.test:22/tools", "git:h.test:22/tools"),
            ("file:///no/tools@main", "git:file:///no/tools@main", "git:/no/tools"),
            ("oci://r.test:5000/a/b", "oci://r.test:5000/a/b:latest", "oci://r.test:5000/a/b"),
            ("npm:@a/b@^1.2", "npm:@a/b@^1.2", "npm:@a/b"),
            (&pinned, &pinned, "oci://r.test/a/b"),
        ];
        for (text, saved, origin) in cases {
            for source in [parse(text).unwrap(), parse(saved).unwrap()] {
                assert_eq!((&*source.to_string(), &*source.origin()), (saved, origin), "{text}");
            }
        }
    }

    #[test]
    fn unsafe_and_unknown_forms_are_refused_without_their_credentials() {
        let cases = [
            ("npm:../a", "Invalid npm package"),
            ("npm:@a/b/c@1", "Invalid npm package"),
            ("http://me:SECRET@h.test/a.wasm", "https"),
            ("http://localhost.h.test/a", "https"),
            ("git://h.test/a", "https"),
            ("ftp://h.test/a", "https"),
            ("https://me:SECRET@[/a.wasm", "URL"),
            ("git:ext::sh -c x", "URL"),
            ("git:--upload-pack=x", "URL"),
            ("git:-o@h.test:a", "URL"),
            ("ssh://-oProxyCommand=x/a", "URL"),
            ("git:h.test/a@--upload-pack=x", "branch"),
            ("git:h.test/a@+a:b", "branch"),
            ("oci://me:SECRET@r.test/a", "oci://"),
            ("oci://r.test/a/../b", "oci://"),
            ("oci://r.test/a@sha256:12", "oci://"),
            ("a\nb", "single line"),
        ];
        for (text, words) in cases {
            let message = parse(text).err().unwrap_or_else(|| panic!("{text} was accepted")).to_string();
            assert!(message.contains(words) && !message.contains("SECRET"), "{text}: {message}");
        }
    }
}
