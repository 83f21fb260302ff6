//! Checks a user's set-up without asking any model.

use std::sync::{Arc, Mutex};

use crate::models::{NATIVE_API, VIRTUAL_API};
use crate::{AgentSession, Models, Notice, Options, Result, SessionChoice};

/// One thing that was checked: what was found, or what is wrong.
pub type Finding = std::result::Result<String, String>;

/// Checks the settings, the keys, the model that a session would begin with, and that each plugin compiles.
pub async fn checkup(options: &Options) -> Result<Vec<Finding>> {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let heard = warnings.clone();
    let notices = Arc::new(move |notice| {
        heard.lock().unwrap().extend(if let Notice::Warning(text) = notice { Some(Err(text)) } else { None })
    });
    let Models { loadout, environment, .. } = Models::open(&Options { notices, ..options.clone() })?;
    let mut findings = std::mem::take(&mut *warnings.lock().unwrap());
    findings.push(Ok(format!("The sandbox's mode is {}.", environment.policy.mode())));

    let session =
        AgentSession::open(Options { session: SessionChoice::Unsaved, notices: Arc::new(drop), ..options.clone() });
    findings.push(
        session
            .map(|session| format!("A session begins with {}.", session.agent().setup().model.reference()))
            .map_err(|error| error.to_string()),
    );
    for provider in loadout.registry.wanted_providers() {
        let reachable = async {
            let (model, count) = provider?;
            loadout.registry.check_key(&model)?;
            if ![VIRTUAL_API, NATIVE_API].contains(&&*model.api) {
                let scheme = &loadout.plugins.adapter(&model.api)?.1.auth;
                loadout.registry.connect(&model, scheme, &environment.http).await.map_err(|failure| failure.message)?;
            }
            Ok(format!("The provider {} has {count} model(s), and its key or needs none.", model.provider))
        };
        findings.push(reachable.await);
    }
    for pattern in &loadout.config.settings.fallback_models {
        let found = loadout.registry.choose(None, pattern).map_err(|error| error.to_string());
        let usable =
            found.and_then(|choice| loadout.registry.check_key(&choice.model).map(|()| choice.model.reference()));
        findings.push(
            usable
                .map(|model| format!("{model} can take over."))
                .map_err(|cause| format!("In fallbackModels: {cause}")),
        );
    }
    let mut compiled = 0;
    for plugin in loadout.plugins.all() {
        match plugin.prepare().await {
            Ok(()) => compiled += 1,
            Err(reason) => {
                findings.push(Err(format!("The plugin {} cannot be used: {reason}.", plugin.manifest().name)))
            }
        }
    }
    findings.push(Ok(format!(
        "{compiled} plugins compile. {} are installed, and the others built in.",
        loadout.plugins.added.len()
    )));
    Ok(findings)
}
