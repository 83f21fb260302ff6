//! The registries of cargo, and the mirror of rustup.

use pinion_sandbox::PolicyConfig;
use pinion_sandbox::extension::read_text;
use toml::{Table, Value};

use super::{Registries, header};
use crate::places::locate;

/// Cargo sends no request to a private registry unless it has a token. The proxy puts the real one in its place.
const STAND_IN_TOKEN: &str = "added-by-the-proxy";

pub(super) fn read(found: &mut Registries, config: &PolicyConfig, text: &str) {
    let Ok(settings) = text.parse::<Table>() else { return };
    let entries = |key: &str| settings.get(key).and_then(Value::as_table).into_iter().flatten();
    for (name, entry) in entries("registries").chain(entries("source")) {
        if let Some(url) = entry.get("index").or(entry.get("registry")).and_then(Value::as_str) {
            add_registry(found, config, name, url, entry.get("token").and_then(Value::as_str));
        }
    }
    for (key, value) in entries("http").filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))) {
        match key {
            "cainfo" => found.add_authority(config, value),
            "proxy" => found.add_proxy(value),
            _ => {}
        }
    }
}

pub(super) fn read_variables(found: &mut Registries, config: &PolicyConfig) {
    for variable in config.variables.keys().filter_map(|name| name.to_str()) {
        if let Some(name) = variable.strip_prefix("CARGO_REGISTRIES_").and_then(|rest| rest.strip_suffix("_INDEX")) {
            found.add_variable(config, variable, |found, url| add_registry(found, config, name, url, None));
        }
    }
    found.add_variable(config, "RUSTUP_DIST_SERVER", |found, url| found.add_index(url, None));
}

fn add_registry(found: &mut Registries, config: &PolicyConfig, name: &str, url: &str, token: Option<&str>) {
    let variable_of = |name: &str| format!("CARGO_REGISTRIES_{}_TOKEN", name.to_ascii_uppercase().replace('-', "_"));
    let stored = [".cargo/credentials.toml", ".cargo/credentials"].into_iter().find_map(|place| {
        let file: Table = read_text(&locate(config, place)?)?.trim_start_matches('\u{feff}').parse().ok()?;
        let (_, entry) =
            file.get("registries")?.as_table()?.iter().find(|(key, _)| variable_of(key) == variable_of(name))?;
        entry.get("token")?.as_str().map(String::from)
    });
    let url = url.trim_start_matches("sparse+");
    found.add_index(url, None);
    if let Some(token) = config.variable(&variable_of(name)).or(stored.as_deref()).or(token) {
        // Cargo sends the token wherever the index says that its files are, and that is seldom below the index.
        let origin = super::split_credential(url).and_then(|(url, _)| url.join("/").ok());
        found.credentials.extend(origin.zip(header(token)));
        found.variables.push((variable_of(name), STAND_IN_TOKEN.into()));
        found.variables.push(("CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS".into(), "cargo:token".into()));
    }
}
