//! The indexes of pip and uv.

use http::HeaderValue;
use pinion_sandbox::PolicyConfig;
use toml::{Table, Value};

use super::{Registries, basic_auth};

const URL_KEYS: [&str; 4] = ["index", "index-url", "extra-index-url", "find-links"];

pub(super) fn read_pip(found: &mut Registries, config: &PolicyConfig, text: &str) {
    let mut key = String::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';', '['])) {
        // A line that is indented and begins with a URL goes on with the value above.
        let is_continued = line.starts_with(char::is_whitespace) && line.trim_start().starts_with("http");
        let mut value = line;
        if let Some((name, rest)) = line.split_once(['=', ':']).filter(|_| !is_continued) {
            (key, value) = (name.trim().to_ascii_lowercase().replace('_', "-"), rest);
        }
        match key.as_str() {
            "cert" if !value.trim().is_empty() => found.add_authority(config, value.trim()),
            "proxy" => found.add_proxy(value.trim()),
            key if URL_KEYS.contains(&key) => value.split_whitespace().for_each(|url| found.add_index(url, None)),
            _ => {}
        }
    }
}

pub(super) fn read_uv(found: &mut Registries, config: &PolicyConfig, text: &str) {
    let Ok(top) = text.parse::<Table>() else { return };
    for table in [Some(&top), top.get("pip").and_then(Value::as_table)].into_iter().flatten() {
        let values = URL_KEYS.iter().filter_map(|key| table.get(*key));
        for value in values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)) {
            let credential = value.get("name").and_then(Value::as_str).and_then(|name| named_credential(config, name));
            let url = value.get("url").unwrap_or(value).as_str().unwrap_or_default();
            found.add_index(url, credential);
        }
    }
}

pub(super) fn read_variables(found: &mut Registries, config: &PolicyConfig) {
    for name in [
        "PIP_INDEX_URL",
        "PIP_EXTRA_INDEX_URL",
        "PIP_FIND_LINKS",
        "UV_INDEX",
        "UV_DEFAULT_INDEX",
        "UV_INDEX_URL",
        "UV_EXTRA_INDEX_URL",
        "UV_FIND_LINKS",
        "UV_PYTHON_INSTALL_MIRROR",
    ] {
        found.add_variable(config, name, |found, entry| {
            match entry.split_once('=').filter(|(name, _)| !name.contains('/')) {
                Some((name, url)) => found.add_index(url, named_credential(config, name)),
                None => found.add_index(entry, None),
            }
        });
    }
}

fn named_credential(config: &PolicyConfig, index: &str) -> Option<HeaderValue> {
    let index = index.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let field = |name| config.variable(&format!("UV_INDEX_{index}_{name}"));
    basic_auth(field("USERNAME").unwrap_or_default(), field("PASSWORD")?)
}
