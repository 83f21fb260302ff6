//! What is asked before a session opens: bringing pi's files over, trust, and a first model.

use anyhow::Result;
use pinion::types::{Message, Model};
use pinion::{Error, Models};
use pinion_console::messages::imported;
use pinion_widgets::{List, Role};

use crate::commands;
use crate::format::shortened;
use crate::state::{Panel, Ui};

const OFFER_IMPORT: &str = "offerPiImport";

/// Offers to import pi's files, once. Returns whether anything was brought over.
pub async fn offer_import(ui: &Ui) -> Result<bool> {
    let is_wanted = ui.settings.config().preferences.own_settings()[OFFER_IMPORT] != false;
    let context = ui.settings.options().context()?;
    let Some(from) = context.pi_directory().filter(|_| is_wanted) else { return Ok(false) };
    let text = format!(
        "pi's folder is at {}. pinion can copy its settings, API keys, models, skills, prompts, themes and sessions. \
         pi's files are not changed.",
        shortened(&from, usize::MAX)
    );
    let choices = ["Yes, copy them", "No (run `pinion import pi` to do it later)"];
    let panel = Panel::new("Import your setup from pi?").saying(Role::Text, text).listing(&choices);
    let Some(answer) = ui.dialogs.choose(panel).await else { return Ok(false) };
    if answer == 0 {
        let copying = tokio::task::spawn_blocking(move || pinion::import_from_pi(&context, &from));
        // A copy cannot be stopped halfway, so this does not let the user cancel.
        let _shown = ui.dialogs.show(Panel::new("Copying…").waiting());
        ui.events.info(imported(&copying.await??).join("\n"));
    }
    ui.settings.save(OFFER_IMPORT, Some(false.into()))?;
    ui.settings.reload();
    Ok(answer == 0)
}

pub async fn ask_for_trust(Ui { settings, dialogs, .. }: &Ui) -> Result<()> {
    let (config, workspace) = (settings.config(), settings.options().workspace);
    let paths = config.preferences.awaiting_trust().iter().map(|path| path.strip_prefix(&workspace).unwrap_or(path));
    let names: Vec<_> = paths.map(|path| format!("  {}", shortened(path, usize::MAX))).collect();
    if names.is_empty() {
        return Ok(());
    }
    let (folder, names) = (shortened(&workspace, usize::MAX), names.join("\n"));
    let text = format!("{folder} contains agent configuration:\n{names}\n{}", commands::TRUST_MEANS);
    match dialogs.consent("Trust this project?", &text, &["Not now", "For this run", "Always", "Never"]).await {
        0 => return Ok(()),
        1 => settings.options.borrow_mut().trust_project = Some(true),
        answer => _ = pinion::save_trust(&settings.options().context()?, Some(answer == 2))?,
    }
    settings.reload();
    Ok(())
}

/// Goes from a provider to a model that answers, and makes that the default. Returns `false` if the user gives up.
pub async fn set_up_model(ui: &Ui, missing: &Error) -> Result<bool> {
    let (mut intro, mut provider) = match missing {
        Error::NoKey { provider, problem } => ((Role::Warning, problem.clone()), Some(provider.clone())),
        _ => ((Role::Text, "Welcome to pinion. Choose a model provider to get started.".into()), None),
    };
    loop {
        let picked = commands::pick_provider(ui, intro.clone(), provider.as_deref()).await?;
        let Some(chosen) = picked else { return Ok(false) };
        provider = chosen.clone();
        match try_provider(ui, chosen).await {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) => intro = (Role::Error, format!("{error:#}")),
        }
    }
}

/// Sets one provider up, and tries a model of it. Returns `false` if the user goes back.
async fn try_provider(ui: &Ui, provider: Option<String>) -> Result<bool> {
    let Some(provider) = commands::log_in_to(ui, provider).await? else { return Ok(false) };
    let (options, wanted) = (ui.settings.options(), provider.clone());
    let finding = tokio::task::spawn_blocking(move || {
        let models = Models::open(&pinion::Options { notices: std::sync::Arc::new(drop), ..options });
        models.map(|models| (models.of_provider(&wanted), models))
    });
    let looking = Panel::new(format!("Looking for the models of {provider}…"));
    let Some(found) = ui.dialogs.wait(looking, finding).await else { return Ok(false) };
    let (listed, models) = found??;
    let Some(reference) = pick_model(ui, &provider, listed).await else { return Ok(false) };

    let request = models.request(&reference, "", &[Message::User("Say OK.".into()).into()], &[])?;
    let (model, trying) = (request.model.clone(), Panel::new(format!("Testing {reference} with a short request…")));
    let Some(tried) = ui.dialogs.wait(trying, models.stream(request, |_| {})).await else { return Ok(false) };
    if let Err(failure) = tried {
        let choices = ["Go back to the providers", "Use it anyway"];
        let panel = Panel::new("The test request failed").saying(Role::Error, failure.message).listing(&choices);
        if ui.dialogs.choose(panel).await != Some(1) {
            return Ok(false);
        }
    }
    commands::save_default_model(&ui.settings, &model)?;
    ui.events.info(format!("Default model: {reference}. Use /model to change it."));
    let mut options = ui.settings.options.borrow_mut();
    (options.provider, options.model) = (None, Some(model.reference()));
    Ok(true)
}

/// Asks for a model. Where none is listed, the user can name one.
async fn pick_model(ui: &Ui, provider: &str, listed: pinion::Result<Vec<Model>>) -> Option<String> {
    let asked = ui.settings.options().model.unwrap_or_default();
    match listed {
        Ok(listed) => {
            let choices = listed.iter().map(|model| commands::model_choice(model, "")).collect();
            let place = listed.iter().position(|model| asked == model.id || asked == model.reference());
            let panel = Panel::new("Choose a model").searching(List::new(choices), "").selecting(place);
            Some(listed[ui.dialogs.choose(panel).await?].reference())
        }
        Err(error) => {
            let panel = Panel::new("Enter a model").saying(Role::Warning, error.to_string()).editing("", "Model id");
            ui.dialogs.ask(panel).await.filter(|id| !id.trim().is_empty()).map(|id| format!("{provider}/{}", id.trim()))
        }
    }
}
