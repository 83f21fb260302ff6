//! What the user's package managers and git are set to: indexes, credentials, authorities and proxies.
//!
//! The host keeps those. Commands get a copy of each settings file without them.

mod cargo;
mod maven;
mod npm;
mod python;
mod redact;

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use percent_encoding::percent_decode_str;
use pinion_sandbox::PolicyConfig;
use pinion_sandbox::extension::{Endpoint, absolute, read_text};
use redact::Format;
use url::Url;

use crate::git_config;
use crate::places::locate;

type Reader = fn(&mut Registries, &PolicyConfig, &str);

/// Each settings file with its format, and what reads its indexes.
const FILES: &[(&str, Format, Option<Reader>)] = &[
    ("/etc/npmrc", Format::Lines, Some(npm::read)),
    ("/usr/etc/npmrc", Format::Lines, Some(npm::read)),
    ("/usr/local/etc/npmrc", Format::Lines, Some(npm::read)),
    (".npmrc", Format::Lines, Some(npm::read)),
    (".config/pnpm/rc", Format::Lines, Some(npm::read)),
    (".yarnrc", Format::Lines, None),
    (".yarnrc.yml", Format::Lines, None),
    (".bunfig.toml", Format::Toml, None),
    ("/etc/pip.conf", Format::Lines, Some(python::read_pip)),
    (".pip/pip.conf", Format::Lines, Some(python::read_pip)),
    (".config/pip/pip.conf", Format::Lines, Some(python::read_pip)),
    ("/etc/uv/uv.toml", Format::Toml, Some(python::read_uv)),
    (".config/uv/uv.toml", Format::Toml, Some(python::read_uv)),
    (".condarc", Format::Lines, None),
    (".cargo/config", Format::Toml, Some(cargo::read)),
    (".cargo/config.toml", Format::Toml, Some(cargo::read)),
    (".config/go/env", Format::Lines, Some(read_go)),
    (".m2/settings.xml", Format::Maven, Some(maven::read)),
    (".gradle/gradle.properties", Format::Lines, None),
    (".config/git/config", Format::Git, Some(read_git)),
    (".gitconfig", Format::Git, Some(read_git)),
];
/// Each of these variables names a file of authorities.
const AUTHORITY_VARIABLES: [&str; 9] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "NPM_CONFIG_CAFILE",
    "npm_config_cafile",
];
const MAX_INCLUDES: usize = 32;

/// What the settings of the user's package managers and of git say about servers.
#[derive(Default)]
pub struct Registries {
    /// The URLs of the user's own indexes, without credentials.
    pub indexes: Vec<Url>,
    /// Each credential, with the start of the URLs that it is for.
    credentials: Vec<(Url, HeaderValue)>,
    /// The credentials for git's requests, in the same form.
    git_credentials: Vec<(Url, HeaderValue)>,
    /// The hosts, names and passwords of `.netrc`.
    logins: Vec<(String, String, String)>,
    /// The files of the certificate authorities that the user trusts.
    pub authorities: Vec<PathBuf>,
    /// The first proxy that a settings file names.
    pub proxy: Option<String>,
    /// What commands get in place of variables that were scrubbed.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) files: Vec<SettingsFile>,
    /// The user's own git settings, with those of the files that they include.
    pub git_settings: Vec<(String, String)>,
    /// The files that those have git read or run.
    pub(crate) named_by_git: Vec<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct SettingsFile {
    /// Its path in the layer.
    pub place: String,
    pub path: PathBuf,
    format: Format,
    /// The text is `None` if the file is missing, or commands can have it as it is.
    pub text: Option<String>,
    pub has_credential: bool,
}

impl SettingsFile {
    /// The text without credentials, proxies and authorities. A line may name a variable for which `is_passed` holds.
    pub fn redacted(&self, is_passed: &dyn Fn(&str) -> bool) -> String {
        redact::copy(self.format, self.text.as_deref().unwrap_or_default(), is_passed).text
    }
}

impl Registries {
    pub(crate) fn read(config: &PolicyConfig) -> Self {
        let authorities = AUTHORITY_VARIABLES.iter().filter_map(|name| config.variable(name)).map(PathBuf::from);
        let mut found = Self { logins: logins(config), authorities: authorities.collect(), ..Self::default() };
        for (place, format, reader) in FILES {
            locate(config, place).into_iter().for_each(|path| found.add_file(config, place, path, *format, *reader));
        }
        npm::read_variables(&mut found, config);
        python::read_variables(&mut found, config);
        cargo::read_variables(&mut found, config);
        found.add_variable(config, "GOPROXY", |found, url| found.add_index(url, None));
        found.authorities.sort();
        found.authorities.dedup();
        found
    }

    fn add_file(&mut self, config: &PolicyConfig, place: &str, path: PathBuf, format: Format, reader: Option<Reader>) {
        let text = read_text(&path).map(|text| text.trim_start_matches('\u{feff}').to_owned());
        if let Some(text) = &text {
            reader.into_iter().for_each(|read| read(self, config, text));
            if format == Format::Git {
                self.add_named_by_git(config, &path, text);
            }
        }
        let copy = redact::copy(format, text.as_deref().unwrap_or_default(), &|_| true);
        // A sign-in adds its token to such a file in place, where a copy does not show it.
        let needs_copy = |text: &String| match format {
            _ if place.starts_with('/') => copy.had_credential,
            Format::Git => copy.text != *text,
            _ => true,
        };
        let (place, text) = (place.trim_start_matches('/').into(), text.filter(needs_copy));
        self.files.push(SettingsFile { place, path, format, text, has_credential: copy.had_credential });
    }

    fn add_named_by_git(&mut self, config: &PolicyConfig, file: &Path, text: &str) {
        for (key, value) in git_config::settings(text) {
            let Ok(path) = absolute(&value, file.parent().unwrap_or(file), config.home.as_deref()) else {
                continue;
            };
            if git_config::is_include(&key) && self.named_by_git.len() < MAX_INCLUDES {
                self.named_by_git.push(path.clone());
                // Whether the condition of an `includeIf` holds is git's to say.
                let reader = (key == "include.path").then_some(read_git as Reader);
                self.add_file(config, &format!(".gitconfig-{}", self.named_by_git.len()), path, Format::Git, reader);
            } else if ["core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template"].contains(&&*key)
            {
                self.named_by_git.extend((Path::new(&value).is_absolute() || value.starts_with('~')).then_some(path));
            }
        }
    }

    /// A credential in the URL, else `credential`, else that of `.netrc` goes with requests below the index's base.
    fn add_index(&mut self, url: &str, credential: Option<HeaderValue>) {
        let Some((index, in_url)) = split_credential(url) else { return };
        let mut base = index.clone();
        // A Python index keeps its files beside its `simple` folder.
        let path = index.path().trim_end_matches('/');
        let beside_simple = path.rsplit_once('/').filter(|(_, last)| last.ends_with("simple"));
        base.set_path(beside_simple.map_or(path, |(rest, _)| rest));
        self.credentials.extend(in_url.or(credential).or_else(|| self.login_for(&index)).map(|value| (base, value)));
        self.indexes.push(index);
    }

    /// Reads a variable with a list of URLs. Commands get it without the credentials in them.
    fn add_variable(&mut self, config: &PolicyConfig, name: &str, add: impl Fn(&mut Self, &str)) {
        let Some(value) = config.variable(name) else { return };
        value.split([' ', '\n', ',', '|']).for_each(|url| add(self, url));
        let redacted = redact::without_userinfo(value);
        self.variables.extend((redacted != value).then(|| (name.into(), redacted)));
    }

    fn add_authority(&mut self, config: &PolicyConfig, path: &str) {
        self.authorities.extend(absolute(path, Path::new("/"), config.home.as_deref()));
    }

    fn add_proxy(&mut self, url: &str) {
        if self.proxy.is_none() && url.contains(':') {
            self.proxy = Some(url.into());
        }
    }

    fn login_for(&self, url: &Url) -> Option<HeaderValue> {
        let (_, name, password) = self.logins.iter().find(|(host, ..)| Some(host.as_str()) == url.host_str())?;
        basic_auth(name, password)
    }

    /// Whether the user has a credential for an index on this server.
    pub fn has_credential_for(&self, endpoint: &Endpoint) -> bool {
        self.credentials.iter().any(|(base, _)| Endpoint::of(base).is_some_and(|own| own.is(endpoint)))
    }

    /// The `Authorization` header for a download from this URL.
    pub fn credential_for(&self, url: &Url) -> Option<HeaderValue> {
        longest_match(&self.credentials, url)
    }

    /// The `Authorization` header that git's settings or `.netrc` hold for this repository.
    pub fn git_credential_for(&self, url: &Url) -> Option<HeaderValue> {
        longest_match(&self.git_credentials, url).or_else(|| self.login_for(url))
    }
}

fn longest_match(credentials: &[(Url, HeaderValue)], url: &Url) -> Option<HeaderValue> {
    let covers = |base: &Url| {
        let rest = url.path().strip_prefix(base.path().trim_end_matches('/'));
        base.origin() == url.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let matching = credentials.iter().filter(|(base, _)| covers(base));
    matching.max_by_key(|(base, _)| base.path().len()).map(|(_, value)| value.clone())
}

/// An HTTP URL without its name and password, and the header that they stand for.
fn split_credential(url: &str) -> Option<(Url, Option<HeaderValue>)> {
    let mut url = Url::parse(url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
    let credential = (!url.username().is_empty() || url.password().is_some())
        .then(|| basic_auth(&decoded(url.username()), &decoded(url.password().unwrap_or_default())))
        .flatten();
    let _ = (url.set_username(""), url.set_password(None));
    Some((url, credential))
}

fn header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// The `Authorization` header for a name and a password.
pub fn basic_auth(name: &str, password: &str) -> Option<HeaderValue> {
    header(&format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}"))))
}

/// Puts the values of the user's variables in place of `${NAME}` and Maven's `${env.NAME}`.
fn expand(text: &str, config: &PolicyConfig) -> String {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| match part.split_once('}') {
        Some((name, rest)) => {
            done + config.variable(name.trim_start_matches("env.").trim_end_matches('?')).unwrap_or_default() + rest
        }
        None => done + "${" + part,
    })
}

/// The keys and values in lines of the form `key = value`.
fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
    let pairs = lines.filter_map(|line| line.split_once('='));
    pairs.map(|(key, value)| (key.trim(), value.trim().trim_matches(['"', '\''])))
}

fn logins(config: &PolicyConfig) -> Vec<(String, String, String)> {
    let text =
        locate(config, "$NETRC").or(locate(config, ".netrc")).and_then(|path| read_text(&path)).unwrap_or_default();
    let words: Vec<_> = text.trim_start_matches('\u{feff}').split_whitespace().collect();
    let login = |entry: &[&str]| {
        let field = |key| {
            entry.get(1..)?.chunks_exact(2).find(|pair| pair[0] == key).map(|pair| pair[1].trim_matches('"').to_owned())
        };
        Some((entry.first()?.to_ascii_lowercase(), field("login").unwrap_or_default(), field("password")?))
    };
    words.split(|word| *word == "machine").skip(1).filter_map(login).collect()
}

fn read_go(found: &mut Registries, _: &PolicyConfig, text: &str) {
    let urls = pairs(text).filter(|(key, _)| *key == "GOPROXY").flat_map(|(_, list)| list.split([',', '|']));
    urls.for_each(|url| found.add_index(url, None));
}

fn read_git(found: &mut Registries, config: &PolicyConfig, text: &str) {
    for (key, value) in git_config::settings(text) {
        let (section, rest) = key.split_once('.').unwrap_or_default();
        match (section, rest.rsplit_once('.').unwrap_or(("", rest))) {
            ("http", (_, "sslcainfo")) => found.add_authority(config, &value),
            ("http", ("", "proxy")) => found.add_proxy(&value),
            ("http", (url, "extraheader")) => {
                let (name, value) = value.split_once(':').unwrap_or_default();
                let value = header(value.trim()).filter(|_| name.eq_ignore_ascii_case("authorization"));
                found.git_credentials.extend(url.parse().ok().zip(value));
            }
            ("url", (url, _)) => {
                found.git_credentials.extend(split_credential(url).and_then(|(url, value)| Some((url, value?))));
            }
            _ => {}
        }
        found.git_settings.push((key, value));
    }
}

#[cfg(test)]
mod tests;
