//! Checks a user's set-up without asking any model.

use std::sync::{Arc, Mutex};

use pinion_error::Result;
use pinion_history::SessionChoice;
use pinion_runtime::Notice;

use crate::models::Models;
use crate::options::Options;
use crate::session::AgentSession;

/// The result of one check: what was found, or what is wrong.
pub type Finding = Result<String, String>;

/// Checks the settings, the keys, the model that a session would begin with, and that each plugin compiles.
pub async fn check_setup(options: &Options) -> Result<Vec<Finding>> {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let heard = warnings.clone();
    let notices = Arc::new(move |notice| {
        heard.lock().unwrap().extend(if let Notice::Warning(text) = notice { Some(Err(text)) } else { None })
    });
    let Models { loaded, environment, .. } = Models::open(&Options { notices, ..options.clone() })?;
    let mut findings = std::mem::take(&mut *warnings.lock().unwrap());
    findings.push(Ok(format!("The sandbox mode is {}.", environment.policy.mode())));

    let session = AgentSession::open(Options { session: SessionChoice::Unsaved, ..options.quiet() });
    let model = session.map(|session| session.agent().setup().model.reference());
    findings.push(model.map(|model| format!("New sessions use {model}.")).map_err(|error| error.to_string()));
    for provider in loaded.registry.wanted_providers() {
        let reachable = async {
            let (model, count) = provider?;
            loaded.client().check(&model, &environment.http).await?;
            Ok(format!("The provider {} is ready. Models: {count}.", model.provider))
        };
        findings.push(reachable.await);
    }
    for pattern in &loaded.config.settings.fallback_models {
        let usable = loaded.registry.choose_usable(pattern).map_err(|cause| format!("In fallbackModels: {cause}"));
        findings.push(usable.map(|choice| format!("{} is available as a fallback.", choice.model.reference())));
    }
    let mut compiled = 0;
    for plugin in loaded.plugins.all() {
        match plugin.prepare().await {
            Ok(()) => compiled += 1,
            Err(reason) => {
                findings.push(Err(format!("The plugin {} cannot be used: {reason}.", plugin.manifest().name)))
            }
        }
    }
    let installed = loaded.plugins.added.len();
    findings.push(Ok(format!("{compiled} plugins compile. {installed} are installed; the rest are built in.")));
    Ok(findings)
}
