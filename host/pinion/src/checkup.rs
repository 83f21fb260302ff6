//! Checks a user's set-up without asking any model.

use std::sync::{Arc, Mutex};

use crate::config::Config;
use crate::loadout::Draft;
use crate::models::VIRTUAL_API;
use crate::shared::Loader;
use crate::{AgentSession, Notice, Options, Result, SessionChoice, confinement};

/// One thing that was checked: what was found, or what is wrong.
pub type Finding = std::result::Result<String, String>;

/// Checks the settings, the keys, the model that a session would begin with, and that each plugin compiles.
pub async fn checkup(options: &Options) -> Result<Vec<Finding>> {
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let heard = warnings.clone();
    let notices = Arc::new(move |notice| {
        heard.lock().unwrap().extend(if let Notice::Warning(text) = notice { Some(Err(text)) } else { None })
    });
    let loader = Loader::new(&Options { notices, ..options.clone() });
    let config = Config::load(&loader.options, &options.workspace)?;
    let policy = confinement::policy(options, &config)?;
    let loadout = Draft::new(&loader.options, config, &loader.runtime, None)?.finish(
        &loader.options,
        &policy,
        &loader.builtins,
        None,
    )?;
    let mut findings = std::mem::take(&mut *warnings.lock().unwrap());
    findings.push(Ok(format!("The sandbox's mode is {}.", policy.mode())));

    let session =
        AgentSession::open(Options { session: SessionChoice::Unsaved, notices: Arc::new(drop), ..options.clone() });
    findings.push(
        session
            .map(|session| format!("A session begins with {}.", session.agent().setup().model.reference()))
            .map_err(|error| error.to_string()),
    );
    for (model, count) in loadout.registry.wanted_providers() {
        let reachable = async {
            if model.api != VIRTUAL_API {
                loadout.registry.endpoint(model, &loadout.plugins.adapter(&model.api)?.1.auth).await?;
            }
            Ok(format!("The provider {} has {count} model(s), and its key or needs none.", model.provider))
        };
        findings.push(reachable.await);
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
