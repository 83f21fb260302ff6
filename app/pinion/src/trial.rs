//! Loads a package's extensions once before it is installed, with no rights and none of the user's files.

use std::path::Path;
use std::sync::Arc;

use pinion_error::{Error, Result};
use pinion_models::Registry;
use pinion_packages::{Manager, Offer, TriedScript};
use pinion_resources::ResourceChoice;
use pinion_runtime::{Capabilities, Environment, Plugin, Services};

use crate::options::Options;

/// Finds out whether the extensions of `offer` load, and which rights they want. It fails if one cannot work.
pub async fn try_extensions(options: &Options, manager: &Manager, offer: &mut Offer) -> Result<()> {
    if offer.scripts.is_empty() {
        return Ok(());
    }
    let scratch = manager.scratch().map_err(|cause| Error::Invalid(cause.to_string()))?;
    let unwritable = |cause: std::io::Error| Error::file(scratch.path(), cause.to_string());
    let top = scratch.path().canonicalize().map_err(unwritable)?;
    let (package, workspace) = (top.join("package").join(&offer.name), top.join("workspace"));
    offer.unpack(&package).and_then(|()| std::fs::create_dir(&workspace)).map_err(unwritable)?;

    let mut variables = options.variables.clone();
    variables.0.insert("XDG_CACHE_HOME".into(), top.join("cache").into());
    let trial = Options {
        agent_dir: Some(top.join("agent")),
        engine: Some(options.engine()),
        plugins: ResourceChoice { discover: false, paths: vec![package.clone()] },
        trust_project: Some(false),
        variables,
        ..Options::new(workspace).quiet()
    };
    let (context, loaded, policy) = trial.load()?;
    // The user's own registry knows which variables hold keys.
    let registry = Registry::load(&options.quiet().context()?, [], &[], &[])?;
    let ((environment, _), services) =
        (trial.environment(&context, &loaded.config, &registry, policy), Services::new(|| {}));
    let environment = Environment { services: Arc::downgrade(&services), ..environment };
    services.reconcile(loaded.plugins.scripts(), &Arc::new(environment));
    services.scripts_ready().await;
    let tried: Result<_, _> =
        loaded.plugins.scripts().map(|plugin| outcome(plugin, &services, &package, &top)).collect();
    services.stop().await;
    let left = offer.outcome_if_refused();
    offer.set_tried(tried.map_err(|cause| Error::Invalid(format!("{} {left}, because {cause}", offer.name)))?);
    Ok(())
}

/// An error is the end of a sentence.
fn outcome(plugin: &Arc<Plugin>, services: &Services, package: &Path, top: &Path) -> Result<TriedScript, String> {
    let script = plugin.script().expect("only scripts are tried");
    let shortened = |text: &str| text.replace(&format!("{}/", package.display()), "");
    let (path, missed) = (shortened(&script.places.path.to_string_lossy()), script.missed());
    let failure = services.failure_to_start(plugin).map(|cause| shortened(&cause));
    if let Some(cause) = failure.as_ref().filter(|_| missed.0.is_empty()) {
        return Err(format!("its extension {path} does not work in pinion. {cause}"));
    }
    let asked = script.expected().0.into_iter().chain(missed.0).filter(|it| !Path::new(&it.value).starts_with(top));
    let groups = services.groups();
    let own = || groups.iter().filter(|group| Arc::ptr_eq(&group.plugin, plugin));
    Ok(TriedScript {
        tools: own().flat_map(|group| &group.tools).map(|it| it.tool.definition().name.clone()).collect(),
        commands: own().flat_map(|group| &group.commands).map(|it| it.name.clone()).collect(),
        has_process: script.has_process(),
        asked: Capabilities::from_iter(asked),
        path,
        failure,
    })
}
