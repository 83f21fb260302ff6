//! The registries of npm and pnpm.

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_sandbox::PolicyConfig;
use url::Url;

use super::{Registries, basic_auth, expand, header, pairs};

pub(super) fn read(found: &mut Registries, config: &PolicyConfig, text: &str) {
    let text = expand(text, config);
    read_settings(found, config, &pairs(&text).collect::<Vec<_>>());
}

pub(super) fn read_variables(found: &mut Registries, config: &PolicyConfig) {
    const PREFIX: &str = "npm_config_";
    let mut settings = Vec::new();
    for (name, value) in config.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str())) {
        match name.split_at_checked(PREFIX.len()).filter(|(start, _)| start.eq_ignore_ascii_case(PREFIX)) {
            Some((_, key)) if !key.to_ascii_lowercase().ends_with("registry") => settings.push((key, value)),
            Some(_) => found.add_variable(config, name, |found, url| found.add_index(url, None)),
            None => {}
        }
    }
    read_settings(found, config, &settings);
    for name in ["COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "YARN_REGISTRY"] {
        found.add_variable(config, name, |found, url| found.add_index(url, None));
    }
}

fn read_settings(found: &mut Registries, config: &PolicyConfig, settings: &[(&str, &str)]) {
    for &(key, value) in settings {
        match key {
            "cafile" => found.add_authority(config, value),
            "proxy" | "https-proxy" | "https_proxy" => found.add_proxy(value),
            _ if key == "registry" || key.ends_with(":registry") => found.add_index(value, None),
            _ => {}
        }
    }
    for &(key, value) in settings.iter().filter(|(key, value)| key.starts_with("//") && !value.is_empty()) {
        let Some((place, field)) = key.rsplit_once(':') else { continue };
        let credential = match field {
            "_authToken" => header(&format!("Bearer {value}")),
            "_auth" => header(&format!("Basic {value}")),
            "_password" => {
                let name = settings.iter().find(|(key, _)| *key == format!("{place}:username"));
                let password = BASE64_STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                name.zip(password).and_then(|((_, name), password)| basic_auth(name, &password))
            }
            _ => continue,
        };
        // The key has no scheme, and the credential goes over plain HTTP only where a registry is set to that.
        let is_plain = |url: Url| found.indexes.iter().any(|index| index.origin() == url.origin());
        let scheme = if Url::parse(&format!("http:{place}")).is_ok_and(is_plain) { "http" } else { "https" };
        // A project's own file often names the registry for which the user's has the token.
        found.add_index(&format!("{scheme}:{place}"), credential);
    }
}
