//! Makes the copy of a settings file that commands get.

use toml::{Table, Value};

/// A key with one of these in it holds a credential.
const CREDENTIAL_WORDS: [&str; 9] =
    ["_auth", "authident", "token", "password", "passwd", "passphrase", "secret", "extraheader", "credential-provider"];
/// A key that ends in one of these would lead a program past the proxy, or keep it from trusting that.
const CONNECTION_KEYS: [&str; 8] =
    ["proxy", "proxyhost", "proxyport", "cafile", "cainfo", "cafilepath", "cert", "ssl_verify"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// One setting on each line, as in an INI, a properties or a simple YAML file.
    Lines,
    Git,
    Toml,
    Maven,
}

pub(super) struct Copy {
    pub text: String,
    pub had_credential: bool,
}

/// A line may name a variable for which `is_passed` holds. A file that cannot be parsed gives an empty copy.
pub(super) fn copy(format: Format, original: &str, is_passed: &dyn Fn(&str) -> bool) -> Copy {
    let text = without_userinfo(original);
    let mut had_credential = text != original;
    let mut keeps = |key: &str| {
        let key = key.trim().to_ascii_lowercase();
        // Only the last part of npm's `//host/:_authToken` is the setting's name.
        let name = key.rsplit(':').next().unwrap_or_default();
        let is_harmless = ["signingkey", "goproxy", "gonoproxy"].contains(&name);
        let is_credential =
            !is_harmless && (name.ends_with("key") || CREDENTIAL_WORDS.iter().any(|word| name.contains(word)));
        had_credential |= is_credential && !name.contains("provider");
        let is_connection = ["ca", "ca[]"].contains(&name) || CONNECTION_KEYS.iter().any(|end| name.ends_with(end));
        is_harmless || !(is_credential || is_connection)
    };
    let copied = match format {
        Format::Lines | Format::Git => Some(lines(&text, format, &mut keeps, is_passed)),
        Format::Toml => toml(&text, &mut keeps),
        Format::Maven => maven(&text, &mut keeps),
    };
    Copy { had_credential: had_credential || (copied.is_none() && !text.is_empty()), text: copied.unwrap_or_default() }
}

/// Takes the name and the password out of each HTTP URL.
pub(super) fn without_userinfo(text: &str) -> String {
    let mut parts = text.split("://");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        let authority = part.split(|c: char| c.is_whitespace() || "/\"<".contains(c)).next().unwrap_or_default();
        let is_http = done.ends_with("http") || done.ends_with("https");
        done + "://" + authority.rfind('@').filter(|_| is_http).map_or(part, |at| &part[at + 1..])
    })
}

fn lines(text: &str, format: Format, keeps: &mut dyn FnMut(&str) -> bool, is_passed: &dyn Fn(&str) -> bool) -> String {
    let (mut copy, mut line) = (String::new(), String::new());
    let mut parts = text.split_inclusive('\n').peekable();
    while let Some(part) = parts.next() {
        line += part;
        if part.trim_end().ends_with('\\') && parts.peek().is_some() {
            continue;
        }
        let content = line.trim_start();
        let separator = if content.starts_with("//") { content.find('=') } else { content.find(['=', ':', ' ', '\t']) };
        // An old token often lives on in a comment, and git's helpers are whole commands.
        let is_free_text = content.starts_with(['#', ';']) || (format == Format::Git && content.starts_with("helper"));
        let (key, value) = content.split_at(separator.filter(|_| !is_free_text).unwrap_or(content.len()));
        let variable = value.split_once("${").and_then(|(_, rest)| rest.split(['}', '?']).next());
        let is_kept = match variable {
            // A section's name and an npm scope are the user's own words.
            _ if content.trim_start_matches('"').starts_with(['[', '@']) => true,
            _ if is_free_text => {
                ["token", "password", "_auth"].iter().all(|word| !content.to_ascii_lowercase().contains(word))
                    || keeps("token")
            }
            Some(name) if is_passed(name) => true,
            _ => keeps(key) && content.split_once('=').is_none_or(|(whole_key, _)| keeps(whole_key)),
        };
        copy.extend(is_kept.then_some(line.as_str()));
        line.clear();
    }
    copy
}

fn toml(text: &str, keeps: &mut dyn FnMut(&str) -> bool) -> Option<String> {
    fn prune(value: &mut Value, keeps: &mut dyn FnMut(&str) -> bool) {
        match value {
            Value::Table(table) => {
                // A table's name is the user's own, such as that of a registry.
                table.retain(|key, value| value.is_table() || keeps(key));
                table.iter_mut().for_each(|(_, value)| prune(value, keeps));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| prune(item, keeps)),
            _ => {}
        }
    }
    let mut settings = Value::Table(text.parse::<Table>().ok()?);
    prune(&mut settings, keeps);
    settings.as_table().map(Table::to_string)
}

fn maven(text: &str, keeps: &mut dyn FnMut(&str) -> bool) -> Option<String> {
    let (document, mut copy, mut done) = (roxmltree::Document::parse(text).ok()?, String::new(), 0);
    for node in document.descendants().filter(|node| node.is_element() || node.is_comment()) {
        let is_dropped = match node.tag_name().name() {
            "servers" | "proxies" => !keeps("password"),
            name => node.is_comment() || !keeps(name),
        };
        if is_dropped && node.range().start >= done {
            copy += &text[done..node.range().start];
            done = node.range().end;
        }
    }
    Some(copy + &text[done..])
}
