//! Decides which parts of a variable's value are secret, and in which spellings they can turn up.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use crate::{names, placeholder, shapes};

const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Where a value counts as the secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Place {
    Anywhere,
    /// The value counts only after this name, as in `NAME=value` or `"NAME": "value"`.
    ValueOf(String),
    /// Directly after this text, as a URL's password is after its user.
    After(String),
}

/// One spelling of a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Secret {
    pub text: String,
    pub place: Place,
    /// What its label has after the variable's name, such as `.password`.
    pub part: String,
}

/// The secrets in a variable. `written` is the value as its file spells it, with any escapes.
pub(crate) fn secrets_of(name: &str, value: &str, written: &str) -> Vec<Secret> {
    let (mut found, value, written) = (Found::default(), value.trim(), written.trim());
    if shapes::is_plain_setting(value) {
        return Vec::new();
    }
    found.add_parts(value);
    let is_url = value.contains("://") && !value.contains(char::is_whitespace);
    // The rest of a URL tells the model which server it is.
    let is_whole = if is_url && !value.starts_with('{') {
        let is_webhook = name.to_ascii_uppercase().contains("WEBHOOK") && value.starts_with("https://");
        let ends_in_key = names::is_secret(name) && value.rsplit('/').next().is_some_and(shapes::is_distinctive);
        found.0.is_empty() && (is_webhook || ends_in_key)
    } else {
        names::is_secret(name) || shapes::is_credential(value) || shapes::is_random(value) && !names::is_property(name)
    };
    if is_whole {
        found.add_whole(value, Place::ValueOf(name.into()), "");
        found.add(written, Place::ValueOf(name.into()), "");
    } else if written != value {
        found.add_parts(written);
    }
    found.0
}

/// A value that is known to be secret, whatever its name.
pub(crate) fn spellings(name: &str, value: &str) -> Vec<Secret> {
    let mut found = Found::default();
    found.add_whole(value.trim(), Place::ValueOf(name.into()), "");
    found.0
}

#[derive(Default)]
struct Found(Vec<Secret>);

impl Found {
    /// `place` holds if the text is too short or too common to be masked anywhere.
    fn add(&mut self, text: &str, place: Place, part: &str) {
        if text.is_empty() || placeholder::has_placeholder(text.as_bytes()) {
            return;
        }
        let place = if shapes::is_distinctive(text) { Place::Anywhere } else { place };
        let quoted = Value::from(text).to_string();
        let in_url = (!text.contains('\n')).then(|| utf8_percent_encode(text, RESERVED_IN_URLS).to_string());
        for text in [text.into(), quoted[1..quoted.len() - 1].into()].into_iter().chain(in_url) {
            let secret = Secret { text, place: place.clone(), part: part.into() };
            if !self.0.contains(&secret) {
                self.0.push(secret);
            }
        }
    }

    /// A program can print one line of a key, or the token without its `Bearer`.
    fn add_whole(&mut self, value: &str, place: Place, part: &str) {
        self.add(value, place, part);
        // Many programs turn the two characters `\n` into a line end themselves.
        let lines = value.replace("\\n", "\n");
        for (index, line) in lines.lines().map(str::trim).enumerate().filter(|_| lines.contains('\n')) {
            if !line.contains([' ', '"']) && shapes::is_distinctive(line) {
                self.add(line, Place::Anywhere, &format!("{part}.{}", index + 1));
            }
        }
        let words = value.split([' ', ',', ':', ';']).filter(|word| *word != value && !value.contains('\n'));
        for (index, word) in words.enumerate() {
            if (shapes::is_random(word) || shapes::is_credential(word)) && shapes::is_distinctive(word) {
                self.add(word, Place::Anywhere, &format!("{part}.{}", index + 1));
            }
        }
    }

    /// Adds what is secret inside JSON, URLs and connection strings.
    fn add_parts(&mut self, value: &str) {
        if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(value) {
            return self.add_fields("", &json);
        }
        for word in value.split_whitespace() {
            word.match_indices("://").for_each(|(at, mark)| self.add_url(&word[at + mark.len()..]));
        }
        for (key, text) in value.split([';', '&', '?', ' ', ',']).filter_map(|pair| pair.split_once('=')) {
            let is_secret = names::is_secret(key) || ["pwd", "sig"].contains(&key.to_ascii_lowercase().as_str());
            let is_name = key.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte));
            if is_secret && is_name && !text.starts_with('=') && !shapes::is_plain_setting(text) {
                self.add(text, Place::After(format!("{key}=")), &format!(".{key}"));
            }
        }
    }

    fn add_fields(&mut self, key: &str, json: &Value) {
        match json {
            Value::Object(fields) => fields.iter().for_each(|(key, field)| self.add_fields(key, field)),
            Value::Array(items) => items.iter().for_each(|item| self.add_fields(key, item)),
            Value::String(text) => {
                let within = |secret: Secret| Secret { part: format!(".{key}{}", secret.part), ..secret };
                self.0.extend(secrets_of(key, text, text).into_iter().map(within));
            }
            _ => {}
        }
    }

    /// `url` has no scheme.
    fn add_url(&mut self, url: &str) {
        // People leave `@` and `/` in a password unescaped, so the last `@` ends it, unless a port comes first.
        let before_query = url.split_once("://").map_or(url, |(first, _)| first);
        let has_port = |rest: &str| rest.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        let user_part = before_query.rsplit_once('@').map(|(user_part, _)| user_part);
        match user_part.map(|both| both.split_once(':').unwrap_or((both, ""))) {
            Some((user, password)) if !user.contains('/') && !has_port(password) => {
                if !password.starts_with("${") {
                    let place = Place::After(format!("://{user}:"));
                    self.add(password, place.clone(), ".password");
                    self.add(&percent_decode_str(password).decode_utf8_lossy(), place, ".password");
                }
                let is_token = shapes::is_credential(user) || shapes::is_random(user);
                if is_token || password.is_empty() && user.len() >= 16 && shapes::is_distinctive(user) {
                    self.add(user, Place::After("://".into()), ".token");
                }
            }
            _ => {}
        }
        // A webhook's address has its key in the path.
        let path = url.split(['?', '#']).next().unwrap_or_default().split('/').skip(1);
        for step in path.filter(|step| shapes::is_random(step) || shapes::is_credential(step)) {
            self.add(step, Place::After("/".into()), ".path");
        }
    }
}

/// The credentials that a clone with a token or a CI job has left in a repository's config, each with a name.
pub(crate) fn secrets_in_git_config(config: &str) -> Vec<(&'static str, Vec<Secret>)> {
    let mut found = Vec::new();
    for line in config.lines() {
        let urls = line.split([' ', '\t', '"']).filter(|word| word.contains("://"));
        for mut secrets in urls.map(|url| secrets_of("url", url, url)) {
            // A gist's address ends in what looks like a key.
            secrets.retain(|secret| secret.part != ".path");
            found.push(("git.url", secrets));
        }
        if let Some((key, header)) = line.split_once('=')
            && key.trim().eq_ignore_ascii_case("extraheader")
            && let Some((name, value)) = header.trim().trim_matches('"').split_once(':')
            && names::is_secret(name)
            && let Some(token) = value.split_whitespace().next_back()
        {
            found.push(("git.extraheader", spellings(name, token)));
        }
    }
    found
}
