//! The environment that commands get.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use globset::Glob;
use pinion_config::{Context, PassedVariables};
use pinion_models::Registry;
use pinion_secrets::has_secret_word;

/// These variables lead to programs that hold secrets.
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

type Map = BTreeMap<OsString, OsString>;
type List = Vec<(OsString, OsString)>;

/// The environments that commands get.
pub struct CommandVariables {
    /// The variables in the sandbox. They hold no secrets, but for those that the user passes.
    pub confined: List,
    /// The variables of a command that the user lets out. They lack only the models' keys.
    pub unconfined: List,
    /// The variables while the sandbox is off.
    pub when_off: List,
    /// The variables that a script can ask for: all but the models' keys, and those that the user passes to commands.
    pub for_scripts: BTreeMap<String, String>,
}

impl CommandVariables {
    /// Makes the environments from the session's. `passed` is the setting `sandbox.env`.
    pub fn new(context: &Context, registry: &Registry, passed: &PassedVariables) -> Self {
        let (all, without_keys) = (&context.variables.0, registry.variables_without_keys());
        // Some programs leave out prompts and progress bars when they see this.
        let mark = [("AI_AGENT".into(), "pinion".into())];
        let unconfined: BTreeMap<_, _> = without_keys.into_iter().chain(mark.clone()).collect();
        let mut confined = unconfined.clone();
        confined
            .retain(|name, value| !is_secret(&name.to_string_lossy().to_ascii_uppercase(), &value.to_string_lossy()));
        let passed = passed_variables(passed, all, &unconfined);
        let text = |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
        let for_scripts = registry
            .variables_without_users_keys()
            .into_iter()
            .chain(mark.clone())
            .chain(passed.clone())
            .filter_map(text)
            .collect();
        let when_off = all.clone().into_iter().chain(mark).collect();
        let [mut confined, unconfined, mut when_off] = [confined, unconfined, when_off].map(non_interactive);
        confined.extend(passed.clone());
        when_off.extend(passed);
        let [confined, unconfined, when_off] = [confined, unconfined, when_off].map(List::from_iter);
        Self { confined, unconfined, when_off, for_scripts }
    }
}

fn non_interactive(mut variables: Map) -> Map {
    for (value, names) in NON_INTERACTIVE {
        variables.extend(names.iter().map(|name| (name.into(), value.into())));
    }
    variables.remove(OsStr::new("GIT_SEQUENCE_EDITOR"));
    pinion_default_sandbox::add_git_setting(&mut variables, SEQUENCE_EDITOR);
    variables
}

fn passed_variables(passed: &PassedVariables, all: &Map, without_keys: &Map) -> List {
    let names = match passed {
        PassedVariables::Values(values) => {
            return values.iter().map(|(name, value)| (name.into(), value.into())).collect();
        }
        PassedVariables::Names(names) => names,
    };
    let mut found = Vec::new();
    for name in names {
        if let Ok(pattern) = Glob::new(name).map(|glob| glob.compile_matcher()) {
            found.extend(without_keys.iter().filter(|(known, _)| pattern.is_match(known)));
        }
        // Only its own name brings back what looks like a model's key.
        found.extend(all.get_key_value(OsStr::new(name)));
    }
    found.into_iter().map(|(name, value)| (name.clone(), value.clone())).collect()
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
