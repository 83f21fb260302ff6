//! Asking the user for trust, and for what a plugin may do.

use anyhow::Result;
use pinion::packages::{Manager, Offer, Request, State, inert_line};
use pinion::runtime::{Capabilities, Inspection, read_plugin};
use pinion_rpc::Command;

use crate::commands::packages::{install, review};
use crate::modes::terminal::app::Chat;
use crate::modes::terminal::footer::shortened;

pub const TRUST_MEANS: &str = "A trusted project can set the model, the tools and the shell, and instruct the model. It cannot loosen the sandbox.";

pub async fn trust(chat: &Chat, _: &str) -> Result<()> {
    chat.ensure_near("/trust")?;
    let options = chat.options();
    let text = format!("{}\n{TRUST_MEANS}", shortened(&options.workspace, usize::MAX));
    let answer = chat
        .consent("Trust this project?", &text, &["Leave it as it is", "Always", "Never", "Ask at the next start"])
        .await;
    let Some(decision) = answer.checked_sub(1).map(|answer| [Some(true), Some(false), None][answer]) else {
        return Ok(());
    };
    let saved = crate::commands::trust::save(&options, decision)?;
    chat.command(Command::Reload).await?;
    let later = if options.trust_project.is_some() {
        "That counts from the next start."
    } else {
        "Its sandbox settings count from the next session."
    };
    chat.tell(format!("{saved} {later}"));
    Ok(())
}

pub(super) fn manager(chat: &Chat) -> Result<Manager> {
    Ok(Manager::new(chat.options().places()?, pinion::builtin_manifests()))
}

pub async fn offer_project_packages(chat: &Chat) -> Result<()> {
    if !chat.link.is_near() || !chat.options().places()?.project_folder.is_some_and(|folder| folder.is_dir()) {
        return Ok(());
    }
    let waiting = manager(chat)?.list().packages.into_iter().filter(|package| package.state == State::NeedsConsent);
    let names: Vec<_> = waiting.map(|package| format!("  {}", inert_line(&package.name))).collect();
    let text = format!(
        "This project lists packages that are not installed:\n{}\nEach is fetched and shown to you first.",
        names.join("\n")
    );
    if !names.is_empty()
        && chat.consent("Look at this project's packages?", &text, &["Not now", "Yes, show them"]).await == 1
    {
        install_for_project(chat).await?;
    }
    Ok(())
}

pub(super) async fn install_for_project(chat: &Chat) -> Result<()> {
    let manager = manager(chat)?;
    for request in manager.project_requests()? {
        async { install(chat, &manager, request?).await }.await.unwrap_or_else(|error| chat.fail(error));
    }
    Ok(())
}

pub(super) async fn install(chat: &Chat, manager: &Manager, request: Request) -> Result<()> {
    let label = format!("Fetching {}", request.source());
    let Some(mut offer) = chat.unless_interrupted(label, manager.offer(request, &drop)).await.transpose()? else {
        return Ok(());
    };
    chat.await_pause().await;
    if offer.needs_consent && !settle(chat, &mut offer).await {
        chat.tell(format!("{} was not installed.", offer.name));
        return Ok(());
    }
    manager.install(&offer)?;
    chat.tell(install::outcome(&offer, false));
    Ok(chat.work("Loading", Command::Reload).await.map(drop)?)
}

/// Leaves in `offer` what the user grants.
async fn settle(chat: &Chat, offer: &mut Offer) -> bool {
    let has_choices = offer.plugins.iter().any(|plugin| !plugin.manifest.asked().0.is_empty());
    let answers = &["No", "Yes, install it", "Choose its rights one by one"][..2 + usize::from(has_choices)];
    let answer = chat.consent(&format!("Install {}?", offer.name), &review::lines(offer).join("\n"), answers).await;
    if answer < 2 {
        return answer == 1;
    }
    for plugin in &mut offer.plugins {
        let Some(granted) = one_by_one(chat, &plugin.manifest.name, plugin.manifest.asked()).await else {
            return false;
        };
        plugin.granted = granted;
    }
    true
}

/// `None` if the user breaks off.
async fn one_by_one(chat: &Chat, plugin: &str, asked: Capabilities) -> Option<Capabilities> {
    let mut granted = Capabilities::default();
    for capability in asked.0 {
        let question = format!("May {plugin} {}?", inert_line(&capability.in_words()));
        match chat.consent("Grant this?", &question, &["Break off", "No", "Yes"]).await.checked_sub(1)? {
            0 => {}
            _ => _ = granted.0.insert(capability),
        }
    }
    Some(granted)
}

/// Loads a file as `-e` would. What needs `--grant` there needs consent here.
pub(super) async fn load(chat: &Chat, file: &str) -> Result<()> {
    let path = chat.options().resolve(file);
    let loading = |grants| Command::LoadPlugin { path: path.to_string_lossy().into(), grants };
    if pinion::names_scripts(&path) {
        let text = format!("{path:?}\n\n{}", review::EXTENSIONS_CAN);
        if chat.consent("Load this extension for this run?", &text, &["No", "Yes, load it"]).await == 1 {
            chat.work("Loading", loading(Some(vec!["context".into()]))).await?;
        }
        return Ok(());
    }
    let manifest = Inspection::of(&path.to_string_lossy(), &read_plugin(&path)?)?.manifest;
    let asked = manifest.asked();
    let (mut more, steering) = (asked.beyond(&Capabilities::for_a_named_file()), asked.steering_by_default());
    if !more.0.is_empty() || !steering.0.is_empty() {
        let mut lines = vec!["Any loaded file can have hooks and read the workspace.".to_owned()];
        for (heading, rights) in [("Once it is loaded, this one can:", &steering), ("It also asks to:", &more)] {
            lines.extend(rights.0.first().map(|_| heading.into()));
            lines.extend(rights.0.iter().map(|it| format!("  - {}", inert_line(&format!("{} ({it})", it.in_words())))));
        }
        lines.extend(asked.risks().iter().map(|risk| format!("! {risk}")));
        let answers: &[&str] = match more.0.is_empty() {
            true => &["No", "Yes, load it"],
            false => &["No", "Yes, without what it asks", "Yes, with all of them", "Choose them one by one"],
        };
        let title = format!("Load {} for this run?", manifest.name);
        let granted = match chat.consent(&title, &lines.join("\n"), answers).await {
            0 => None,
            1 => Some(Capabilities::default()),
            2 => Some(more),
            _ => one_by_one(chat, &manifest.name, more).await,
        };
        let Some(granted) = granted else { return Ok(()) };
        more = granted;
    }
    let grants = more.0.iter().chain(&steering.0).map(ToString::to_string).collect();
    Ok(chat.work(format!("Compiling {}", manifest.name), loading(Some(grants))).await.map(drop)?)
}
