//! Asks the user for trust, and for what a plugin may do.

use anyhow::Result;
use pinion::inspection::{Inspection, read_plugin};
use pinion::packages::{Manager, Offer, Request, State, inert_line};
use pinion::runtime::Capabilities;
use pinion_console::messages::{EXTENSIONS_CAN, installed, review, trust_saved};
use pinion_rpc::Command;

use crate::format::shortened;
use crate::session::Session;
use crate::state::{Dialogs, Settings, Ui};

pub const TRUST_MEANS: &str = "A trusted project can set the model, the tools and the shell, run hooks and MCP servers, and instruct the model. It cannot loosen the sandbox.";

pub async fn trust(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    session.ensure_local("/trust")?;
    let options = ui.settings.options();
    let text = format!("{}\n{TRUST_MEANS}", shortened(&options.workspace, usize::MAX));
    let answers = ["Keep the current setting", "Always", "Never", "Ask at the next start"];
    let answer = ui.dialogs.consent("Trust this project?", &text, &answers).await;
    let Some(answer) = answer.checked_sub(1) else { return Ok(()) };
    let decision = [Some(true), Some(false), None][answer];
    let saved = trust_saved(&pinion::save_trust(&options.context()?, decision)?, decision);
    session.command(Command::Reload).await?;
    let later = match options.trust_project {
        Some(_) => "This takes effect at the next start.",
        None => "Its sandbox settings take effect in the next session.",
    };
    ui.events.info(format!("{saved} {later}"));
    Ok(())
}

pub(super) fn manager(settings: &Settings) -> Result<Manager> {
    Ok(Manager::new(settings.options().places()?, pinion::builtin_manifests()))
}

pub async fn offer_project_packages(ui: &Ui, session: &Session) -> Result<()> {
    if !session.is_local() || !ui.settings.options().places()?.project_folder.is_some_and(|folder| folder.is_dir()) {
        return Ok(());
    }
    let waiting =
        manager(&ui.settings)?.list().packages.into_iter().filter(|package| package.state == State::NeedsConsent);
    let names: Vec<_> = waiting.map(|package| format!("  {}", inert_line(&package.name))).collect();
    let names = names.join("\n");
    let text = format!(
        "This project lists packages that are not installed:\n{names}\nYou review each one before it is installed."
    );
    let (title, answers) = ("Review this project's packages?", ["Not now", "Yes, show them"]);
    if !names.is_empty() && ui.dialogs.consent(title, &text, &answers).await == 1 {
        install_for_project(ui, session).await?;
    }
    Ok(())
}

pub(super) async fn install_for_project(ui: &Ui, session: &Session) -> Result<()> {
    let manager = manager(&ui.settings)?;
    for request in manager.project_requests()? {
        async { install(ui, session, &manager, request?).await }.await.unwrap_or_else(|error| ui.events.error(error));
    }
    Ok(())
}

pub(super) async fn install(ui: &Ui, session: &Session, manager: &Manager, request: Request) -> Result<()> {
    let label = format!("Fetching {}", request.source());
    let fetched = ui.activity.unless_interrupted(label, manager.offer(request, &drop)).await;
    let Some(mut offer) = fetched.transpose()? else { return Ok(()) };
    let (label, options) = (format!("Checking {}", offer.name), ui.settings.options());
    let tried = ui.activity.unless_interrupted(label, pinion::try_extensions(&options, manager, &mut offer)).await;
    let Some(()) = tried.transpose()? else { return Ok(()) };
    ui.dialogs.await_pause().await;
    if offer.needs_consent && !ask_for_grants(&ui.dialogs, &mut offer).await {
        ui.events.info(format!("{} was not installed.", offer.name));
        return Ok(());
    }
    manager.install(&offer)?;
    ui.events.info(installed(&offer, false));
    Ok(session.work("Loading", Command::Reload).await.map(drop)?)
}

/// Leaves in `offer` what the user grants.
async fn ask_for_grants(dialogs: &Dialogs, offer: &mut Offer) -> bool {
    let has_choices = offer.asks_for_rights();
    let answers = &["No", "Yes, install it", "Choose its permissions one by one"][..2 + usize::from(has_choices)];
    let answer = dialogs.consent(&format!("Install {}?", offer.name), &review(offer).join("\n"), answers).await;
    if answer < 2 {
        return answer == 1;
    }
    for plugin in &mut offer.plugins {
        let chosen = ask_for_each(dialogs, &plugin.manifest.name, plugin.manifest.asked()).await;
        let Some(granted) = chosen else { return false };
        plugin.granted = granted;
    }
    let chosen = ask_for_each(dialogs, &offer.name, offer.script_rights.asked()).await;
    chosen.map(|granted| offer.script_rights.grant(granted)).is_some()
}

/// Asks about each capability. Returns `None` if the user breaks off.
async fn ask_for_each(dialogs: &Dialogs, plugin: &str, asked: Capabilities) -> Option<Capabilities> {
    let mut granted = Capabilities::default();
    for capability in asked.0 {
        let question = format!("Allow {plugin} to {}?", inert_line(&capability.in_words()));
        if dialogs.consent("Grant this?", &question, &["Cancel", "No", "Yes"]).await.checked_sub(1)? > 0 {
            granted.0.insert(capability);
        }
    }
    Some(granted)
}

/// Loads a file as `-e` would. What needs `--grant` there needs consent here.
pub(super) async fn load(ui: &Ui, session: &Session, file: &str) -> Result<()> {
    let path = ui.settings.options().resolve(file);
    let loading = |grants| Command::LoadPlugin { path: path.to_string_lossy().into(), grants };
    if pinion::names_scripts(&path) {
        let text = format!("{path:?}\n\n{}", EXTENSIONS_CAN);
        if ui.dialogs.consent("Load this extension for this run?", &text, &["No", "Yes, load it"]).await == 1 {
            session.work("Loading", loading(Some(vec!["context".into()]))).await?;
        }
        return Ok(());
    }
    let manifest = Inspection::of(&path.to_string_lossy(), &read_plugin(&path)?)?.manifest;
    let asked = manifest.asked();
    let (mut more, steering) = (asked.beyond(&Capabilities::for_a_named_file()), asked.steering_by_default());
    if !more.0.is_empty() || !steering.0.is_empty() {
        let mut lines = vec!["Every plugin can use hooks and read the workspace.".to_owned()];
        for (heading, rights) in [("This plugin can also:", &steering), ("It also asks to:", &more)] {
            lines.extend(rights.0.first().map(|_| heading.into()));
            lines.extend(rights.0.iter().map(|it| format!("  - {}", inert_line(&format!("{} ({it})", it.in_words())))));
        }
        lines.extend(pinion::inspection::risks(&asked).iter().map(|risk| format!("! {risk}")));
        let answers: &[&str] = match more.0.is_empty() {
            true => &["No", "Yes, load it"],
            false => {
                &["No", "Yes, without these permissions", "Yes, with all these permissions", "Choose them one by one"]
            }
        };
        let title = format!("Load {} for this run?", manifest.name);
        let granted = match ui.dialogs.consent(&title, &lines.join("\n"), answers).await {
            0 => None,
            1 => Some(Capabilities::default()),
            2 => Some(more),
            _ => ask_for_each(&ui.dialogs, &manifest.name, more).await,
        };
        let Some(granted) = granted else { return Ok(()) };
        more = granted;
    }
    let grants = more.0.iter().chain(&steering.0).map(ToString::to_string).collect();
    Ok(session.work(format!("Compiling {}", manifest.name), loading(Some(grants))).await.map(drop)?)
}
