//! What is asked before a session opens: bringing pi's files over, trust, and a first model.

use std::rc::Rc;

use anyhow::Result;
use pinion::types::{Message, Model};
use pinion::{Error, Models, Scope};
use pinion_tui::{Choice, List, Role};

use super::app::App;
use super::commands;
use super::dialog::Panel;
use super::footer::shortened;

const OFFER_IMPORT: &str = "offerPiImport";

/// Returns whether anything was brought over. It asks once.
pub async fn offer_import(app: &Rc<App>) -> Result<bool> {
    let is_wanted = app.look().preferences.own_settings()[OFFER_IMPORT] != false;
    let Some(from) = pinion::pi_directory(&app.options()).filter(|_| is_wanted) else { return Ok(false) };
    let text = format!(
        "pi's folder is at {}. pinion can copy its settings, API keys, models, skills, prompts, themes and sessions. \
         Nothing there is changed.",
        shortened(&from, usize::MAX)
    );
    let choices = vec![Choice::new("Yes, copy them", ""), Choice::new("No. `pinion import pi` can do it later", "")];
    let answer =
        app.choose(Panel::new("Bring your setup over from pi?").saying(Role::Text, text).choosing(choices)).await;
    let Some(answer) = answer else { return Ok(false) };
    if answer == 0 {
        let options = app.options();
        let copying = tokio::task::spawn_blocking(move || pinion::import_from_pi(&options, &from));
        // A copy cannot be stopped halfway, so this does not let the user cancel.
        let _shown = app.show(Panel::new("Copying…").waiting());
        app.tell(crate::commands::import::lines(&copying.await??).join("\n"));
    }
    pinion::save_setting(&app.options(), Scope::Global, &[OFFER_IMPORT], Some(false.into()))?;
    app.reload_look();
    Ok(answer == 0)
}

pub async fn ask_for_trust(app: &Rc<App>) -> Result<()> {
    let (look, workspace) = (app.look(), app.options().workspace);
    let name = |path: &std::path::PathBuf| {
        format!("  {}", shortened(path.strip_prefix(&workspace).unwrap_or(path), usize::MAX))
    };
    let names: Vec<_> = look.preferences.awaiting_trust().iter().map(name).collect();
    if names.is_empty() {
        return Ok(());
    }
    let text = format!(
        "{} has files of its own for the agent:\n{}\n{}",
        shortened(&workspace, usize::MAX),
        names.join("\n"),
        commands::TRUST_MEANS
    );
    match app.consent("Trust this project?", &text, &["Not now", "For this run", "Always", "Never"]).await {
        0 => return Ok(()),
        1 => app.options.borrow_mut().trust_project = Some(true),
        answer => _ = pinion::save_trust(&app.options(), Some(answer == 2))?,
    }
    app.reload_look();
    Ok(())
}

/// Goes from a provider to a model that answers, and makes that the default. `false` if the user gives up.
pub async fn set_up_model(app: &Rc<App>, lack: &Error) -> Result<bool> {
    let (mut intro, mut provider) = match lack {
        Error::NoKey { provider, problem } => ((Role::Warning, problem.clone()), Some(provider.clone())),
        _ => ((Role::Text, "Welcome to pinion. It needs a model: choose where yours comes from.".into()), None),
    };
    loop {
        let Some(chosen) = commands::pick_provider(app, intro.clone(), provider.as_deref()).await? else {
            return Ok(false);
        };
        provider = chosen.clone();
        match try_provider(app, chosen).await {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) => intro = (Role::Error, format!("{error:#}")),
        }
    }
}

/// `false` if the user goes back.
async fn try_provider(app: &Rc<App>, provider: Option<String>) -> Result<bool> {
    let Some(provider) = commands::log_in_to(app, provider).await? else { return Ok(false) };
    let (options, wanted) = (app.options(), provider.clone());
    let finding = tokio::task::spawn_blocking(move || {
        let models = Models::open(&pinion::Options { notices: std::sync::Arc::new(drop), ..options });
        models.map(|models| (models.of_provider(&wanted), models))
    });
    let Some(found) = app.wait(Panel::new(format!("Looking for the models of {provider}…")), finding).await else {
        return Ok(false);
    };
    let (listed, models) = found??;
    let Some(reference) = pick_model(app, &provider, listed).await else { return Ok(false) };

    let request = models.request(&reference, "", &[Message::User("Say OK.".into()).into()], &[])?;
    let (model, trying) = (request.model.clone(), Panel::new(format!("Trying {reference} with one short request…")));
    let Some(tried) = app.wait(trying, models.stream(request, |_| {})).await else { return Ok(false) };
    if let Err(failure) = tried {
        let choices = vec![Choice::new("Go back to the providers", ""), Choice::new("Use it anyway", "")];
        let panel = Panel::new("It did not answer").saying(Role::Error, failure.message).choosing(choices);
        if app.choose(panel).await != Some(1) {
            return Ok(false);
        }
    }
    commands::save_default_model(app, &model)?;
    app.tell(format!("New sessions begin with {reference}. /model chooses another."));
    let mut options = app.options.borrow_mut();
    (options.provider, options.model) = (None, Some(model.reference()));
    Ok(true)
}

/// Where none is listed, the user can name one.
async fn pick_model(app: &Rc<App>, provider: &str, listed: pinion::Result<Vec<Model>>) -> Option<String> {
    let asked = app.options().model.unwrap_or_default();
    match listed {
        Ok(listed) => {
            let choices = listed.iter().map(|model| commands::model_choice(model, "")).collect();
            let place = listed.iter().position(|model| asked == model.id || asked == model.reference());
            let panel = Panel::new("Choose a model").searching(List::new(choices), "").selecting(place);
            Some(listed[app.choose(panel).await?].reference())
        }
        Err(error) => {
            let panel = Panel::new("Name a model").saying(Role::Warning, error.to_string()).editing("", "Its id");
            app.ask(panel).await.filter(|id| !id.trim().is_empty()).map(|id| format!("{provider}/{}", id.trim()))
        }
    }
}
