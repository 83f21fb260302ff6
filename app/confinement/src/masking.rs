//! Tells the masking of secrets what a session's settings, environment and sandbox are.

use std::ffi::OsString;
use std::sync::Arc;

use pinion_config::{Config, Context};
use pinion_models::Registry;
use pinion_sandbox::{Mode as SandboxMode, Policy};
use pinion_secrets::{Secrets, Variable, has_secret_word};

/// Finds a session's secrets.
///
/// `passed` is the environment that commands get. Which variables are secret does not depend on it, since the user
/// passes a token for programs to use, and the mode can change.
pub fn secrets(
    context: &Context,
    config: &Config,
    registry: &Registry,
    policy: &Arc<Policy>,
    passed: &[(OsString, OsString)],
) -> Secrets {
    let all = context.variables.0.iter().chain(passed.iter().map(|(name, value)| (name, value)));
    let texts = all.filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let may_be_secret = |(name, value): &(&str, &str)| {
        has_secret_word(name)
            || value.contains("://") && value.contains('@')
            || value.to_ascii_lowercase().contains("password=")
    };
    let variable = |name: &str, value: &str, is_key| Variable {
        name: name.into(),
        value: value.into(),
        is_key,
        is_passed: passed.iter().any(|(_, given)| given == value),
    };
    let mut variables: Vec<_> = texts.filter(may_be_secret).map(|(name, value)| variable(name, value, false)).collect();
    variables.extend(registry.keys().map(|(name, key)| variable(&name, &key, true)));
    let (for_mode, for_paths) = (policy.clone(), policy.clone());
    let new = if config.mirror.is_some() { Secrets::without_files } else { Secrets::new };
    new(pinion_secrets::Config {
        workspace: policy.workspace().into(),
        home: context.variables.home().and_then(|home| home.canonicalize().ok()),
        variables,
        shown: config.settings.sandbox.allow_read.iter().filter_map(|path| policy.resolve(path).ok()).collect(),
        is_on: Box::new(move || for_mode.mode() != SandboxMode::Off),
        hides: Box::new(move |real| for_paths.hides(real)),
    })
}
