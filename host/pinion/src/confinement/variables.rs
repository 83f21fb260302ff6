//! The environment that commands get.

use std::collections::BTreeMap;
use std::ffi::OsString;

use globset::Glob;
use pinion_sandbox::Policy;

use super::settings::Passed;
use crate::models::Registry;
use crate::{Options, SandboxMode};

/// A part of a name, between underscores, that is one of these or ends like one of the next.
const SECRET_WORDS: [&str; 9] = ["KEY", "KEYS", "PASS", "PAT", "AUTH", "COOKIE", "DSN", "JWT", "WEBHOOK"];
const SECRET_ENDINGS: [&str; 13] = [
    "TOKEN",
    "TOKENS",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "APIKEY",
    "ACCESSKEY",
    "PRIVATEKEY",
    "SECRETKEY",
];
const OTHER_SECRETS: [&str; 5] = ["MYSQL_PWD", "SSHPASS", "BW_SESSION", "DBUS_SESSION_BUS_ADDRESS", "GPG_AGENT_INFO"];

type List = Vec<(OsString, OsString)>;

/// For commands in the sandbox, and for those that the user lets out. Neither has the models' keys.
pub(crate) fn for_commands(options: &Options, registry: &Registry, policy: &Policy, passed: &Passed) -> (List, List) {
    let all = &options.variables.0;
    let mut unconfined: BTreeMap<_, _> = match policy.mode() {
        SandboxMode::Off => all.clone(),
        _ => registry.variables_without_keys().into_iter().collect(),
    };
    // Some programs leave out prompts and progress bars when they see this.
    unconfined.insert("AI_AGENT".into(), "pinion".into());
    let mut confined = unconfined.clone();
    if policy.mode() != SandboxMode::Off {
        confined
            .retain(|name, value| !is_secret(&name.to_string_lossy().to_ascii_uppercase(), &value.to_string_lossy()));
        // Chromium does not start without a folder to write to, and its usual one holds the user's profile.
        let own = policy.temp_dir().join(format!("pinion-chromium-{}", rustix::process::getuid().as_raw()));
        confined.insert("CHROME_CONFIG_HOME".into(), own.into());
    }
    match passed {
        Passed::Values(values) => confined.extend(values.iter().map(|(name, value)| (name.into(), value.into()))),
        Passed::Names(names) => {
            for name in names {
                // Only its own name brings back what looks like a model's key.
                let pattern = Glob::new(name).ok().map(|glob| glob.compile_matcher());
                let matching = unconfined
                    .iter()
                    .filter(|(known, _)| pattern.as_ref().is_some_and(|pattern| pattern.is_match(known)));
                confined.extend(
                    matching
                        .chain(all.get_key_value(&OsString::from(name)))
                        .map(|(name, value)| (name.clone(), value.clone())),
                );
            }
        }
    }
    (confined.into_iter().collect(), unconfined.into_iter().collect())
}

/// What a script can ask for: all but the models' keys, and what the user passes to commands.
pub(super) fn for_scripts(
    registry: &Registry,
    policy: &Policy,
    confined: &List,
    unconfined: &List,
) -> BTreeMap<String, String> {
    let all = match policy.mode() {
        SandboxMode::Off => registry.variables_without_keys(),
        _ => [&unconfined[..], confined].concat(),
    };
    all.into_iter().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
}

fn is_secret(name: &str, value: &str) -> bool {
    let is_secret_word =
        |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending));
    let user_part = value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    // Without its proxy a command has no network, and git fails if one of its numbered settings is missing.
    let is_needed = name.ends_with("_PROXY") || name.starts_with("GIT_CONFIG_KEY_");
    !is_needed
        && (name.split('_').any(is_secret_word)
            || OTHER_SECRETS.contains(&name)
            || name.starts_with("OTEL_") && name.ends_with("_HEADERS")
            || user_part.is_some_and(|(user, _)| user.contains(':') || value.starts_with("http"))
            || value.to_ascii_lowercase().contains("password="))
}
