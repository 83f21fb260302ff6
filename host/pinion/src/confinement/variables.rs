//! The environment that commands get.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use globset::Glob;
use pinion_secrets::has_secret_word;

use super::settings::Passed;
use crate::models::Registry;
use crate::{Options, SandboxMode};

/// These lead to programs that hold secrets.
const AGENT_ADDRESSES: [&str; 2] = ["DBUS_SESSION_BUS_ADDRESS", "GPG_AGENT_INFO"];

/// Commands have no terminal, so an editor or a pager would wait for ever, perhaps in a window of its own.
const NON_INTERACTIVE: [(&str, &[&str]); 3] = [
    ("true", &["EDITOR", "VISUAL", "GIT_EDITOR", "GH_EDITOR", "HGEDITOR", "JJ_EDITOR", "SVN_EDITOR", "KUBE_EDITOR"]),
    ("cat", &["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "AWS_PAGER", "BAT_PAGER", "PSQL_PAGER", "SYSTEMD_PAGER"]),
    ("0", &["GIT_TERMINAL_PROMPT"]),
];
/// Git prefers the user's `sequence.editor` to `GIT_EDITOR`, and this leads back to the variable.
/// `GIT_SEQUENCE_EDITOR` would not do, because it would beat a command's own `-c sequence.editor=…` too.
const SEQUENCE_EDITOR: (&str, &str) = ("sequence.editor", r#"f() { eval "${GIT_EDITOR:-true}"' "$@"'; }; f"#);

type List = Vec<(OsString, OsString)>;

/// The environments that commands get.
pub(crate) struct CommandVariables {
    /// In the sandbox. It has no secrets, but for those that the user passes.
    pub confined: List,
    /// When the user lets one out. It lacks only the models' keys.
    pub unconfined: List,
    /// While the sandbox is off.
    pub when_off: List,
    /// What a script can ask for: all but the models' keys, and what the user passes to commands.
    pub(super) for_scripts: BTreeMap<String, String>,
}

impl CommandVariables {
    pub fn new(options: &Options, registry: &Registry, passed: &Passed) -> Self {
        let (all, without_keys) = (&options.variables.0, registry.variables_without_keys());
        // Some programs leave out prompts and progress bars when they see this.
        let mark = [("AI_AGENT".into(), "pinion".into())];
        let unconfined: BTreeMap<_, _> = without_keys.into_iter().chain(mark.clone()).collect();
        let mut confined = unconfined.clone();
        confined
            .retain(|name, value| !is_secret(&name.to_string_lossy().to_ascii_uppercase(), &value.to_string_lossy()));
        let passed = passed_variables(passed, all, &unconfined);
        let text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
        let for_scripts = unconfined.clone().into_iter().chain(passed.clone()).filter_map(text).collect();
        let when_off = all.clone().into_iter().chain(mark).collect();
        let [mut confined, unconfined, mut when_off] = [confined, unconfined, when_off].map(non_interactive);
        confined.extend(passed.clone());
        when_off.extend(passed);
        let [confined, unconfined, when_off] = [confined, unconfined, when_off].map(List::from_iter);
        Self { confined, unconfined, when_off, for_scripts }
    }

    pub fn in_mode(self, mode: SandboxMode) -> List {
        if mode == SandboxMode::Off { self.when_off } else { self.confined }
    }
}

fn non_interactive(mut variables: BTreeMap<OsString, OsString>) -> BTreeMap<OsString, OsString> {
    for (value, names) in NON_INTERACTIVE {
        variables.extend(names.iter().map(|name| (name.into(), value.into())));
    }
    variables.remove(OsStr::new("GIT_SEQUENCE_EDITOR"));
    pinion_sandbox::add_git_setting(&mut variables, SEQUENCE_EDITOR);
    variables
}

fn passed_variables(
    passed: &Passed,
    all: &BTreeMap<OsString, OsString>,
    without_keys: &BTreeMap<OsString, OsString>,
) -> List {
    let mut found = List::new();
    match passed {
        Passed::Values(values) => found.extend(values.iter().map(|(name, value)| (name.into(), value.into()))),
        Passed::Names(names) => {
            for name in names {
                // Only its own name brings back what looks like a model's key.
                let pattern = Glob::new(name).ok().map(|glob| glob.compile_matcher());
                let matching = without_keys
                    .iter()
                    .filter(|(known, _)| pattern.as_ref().is_some_and(|pattern| pattern.is_match(known)));
                found.extend(
                    matching
                        .chain(all.get_key_value(&OsString::from(name)))
                        .map(|(name, value)| (name.clone(), value.clone())),
                );
            }
        }
    }
    found
}

fn is_secret(name: &str, value: &str) -> bool {
    let user_part = value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    // Without its proxy a command has no network, and git fails if one of its numbered settings is missing.
    let is_needed = name.ends_with("_PROXY") || name.starts_with("GIT_CONFIG_KEY_");
    !is_needed
        && (has_secret_word(name)
            || AGENT_ADDRESSES.contains(&name)
            || user_part.is_some_and(|(user, _)| user.contains(':') || value.starts_with("http"))
            || value.to_ascii_lowercase().contains("password="))
}
