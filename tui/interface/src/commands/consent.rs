//! Asks the user for trust, and for what a plugin may do.

use anyhow::Result;
use pinion::packages::wording::EXTENSIONS_CAN;
use pinion::packages::{State, inert_line};
use pinion::runtime::Capabilities;
use pinion_console::messages::trust_saved;
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, AskedRights};

use crate::format::shortened;
use crate::session::{Session, answer, unless_aborted};
use crate::state::{Dialogs, Ui};

pub const TRUST_MEANS: &str = "A trusted project can set the model, the tools and the shell, run hooks and MCP servers, and instruct the model. It cannot loosen the sandbox.";

pub async fn trust(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let text = format!("{}\n{TRUST_MEANS}", shortened(session.status().workspace.as_ref(), usize::MAX));
    let answers = ["Keep the current setting", "Always", "Never", "Ask at the next start"];
    let answer = ui.dialogs.consent("Trust this project?", &text, &answers).await;
    let Some(answer) = answer.checked_sub(1) else { return Ok(()) };
    let trusted = [Some(true), Some(false), None][answer];
    let saving = session.command(Command::SetTrust { trusted });
    let (workspace, is_overridden) =
        answer!(saving, Answer::SetTrust { workspace, is_overridden } => (workspace, is_overridden));
    let later = match is_overridden {
        true => "This takes effect at the next start.",
        false => "Its sandbox settings take effect in the next session.",
    };
    ui.events.info(format!("{} {later}", trust_saved(&workspace, trusted)));
    Ok(())
}

pub async fn offer_project_packages(ui: &Ui, session: &Session) -> Result<()> {
    if !session.is_local() || !ui.settings.options().places()?.project_folder.is_some_and(|folder| folder.is_dir()) {
        return Ok(());
    }
    let packages = answer!(session.command(Command::GetPackages), Answer::GetPackages { packages, .. } => packages);
    let waiting = packages.into_iter().filter(|package| package.state == State::NeedsConsent);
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
    let listing = session.command(Command::GetPackages);
    let (missing, problems) = answer!(listing, Answer::GetPackages { missing, problems, .. } => (missing, problems));
    problems.into_iter().for_each(|problem| ui.events.error(anyhow::anyhow!(problem)));
    for name in missing {
        install(ui, session, name, true).await.unwrap_or_else(|error| ui.events.error(error));
    }
    Ok(())
}

/// Installs the package at `source`, or the project's package of that name.
pub(super) async fn install(ui: &Ui, session: &Session, source: String, is_projects: bool) -> Result<()> {
    let reviewing =
        session.work("Fetching the package", Command::ReviewPackage { source, of_project: Some(is_projects) });
    let (review_id, name, needs_consent, review, rights) = match reviewing.await {
        Ok(Answer::ReviewPackage { review_id, name, needs_consent, review, rights }) => {
            (review_id, name, needs_consent, review, rights)
        }
        other => return unless_aborted(other.map(drop)),
    };
    ui.dialogs.await_pause().await;
    let granted = if needs_consent { ask_for_grants(&ui.dialogs, &name, &review, rights).await } else { Some(None) };
    let Some(granted) = granted else {
        ui.events.info(format!("{name} was not installed."));
        return Ok(());
    };
    let installing = session.work("Loading", Command::InstallPackage { review_id, granted });
    ui.events.info(answer!(installing, Answer::InstallPackage { message } => message));
    Ok(())
}

/// Returns `None` for a no. A yes holds the rights that the user has chosen, unless they take them as reviewed.
async fn ask_for_grants(
    dialogs: &Dialogs,
    name: &str,
    review: &[String],
    rights: Vec<AskedRights>,
) -> Option<Option<Vec<Capabilities>>> {
    let has_choices = rights.iter().any(|it| !it.asked.0.is_empty());
    let answers = &["No", "Yes, install it", "Choose its permissions one by one"][..2 + usize::from(has_choices)];
    let answer = dialogs.consent(&format!("Install {name}?"), &review.join("\n"), answers).await;
    if answer < 2 {
        return (answer == 1).then_some(None);
    }
    let mut granted = Vec::new();
    for AskedRights { name, asked } in rights {
        granted.push(ask_for_each(dialogs, &name, asked).await?);
    }
    Some(Some(granted))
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
    let inspecting = session.command(Command::InspectPlugin { path: file.into() });
    let (path, plugin) = answer!(inspecting, Answer::InspectPlugin { path, plugin } => (path, plugin));
    let loading = |grants| Command::LoadPlugin { path: path.clone(), grants };
    let Some(AskedRights { name, asked }) = plugin else {
        let text = format!("{path:?}\n\n{}", EXTENSIONS_CAN);
        if ui.dialogs.consent("Load this extension for this run?", &text, &["No", "Yes, load it"]).await == 1 {
            session.work("Loading", loading(Some(vec!["context".into()]))).await?;
        }
        return Ok(());
    };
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
        let title = format!("Load {name} for this run?");
        let granted = match ui.dialogs.consent(&title, &lines.join("\n"), answers).await {
            0 => None,
            1 => Some(Capabilities::default()),
            2 => Some(more),
            _ => ask_for_each(&ui.dialogs, &name, more).await,
        };
        let Some(granted) = granted else { return Ok(()) };
        more = granted;
    }
    let grants = more.0.iter().chain(&steering.0).map(ToString::to_string).collect();
    Ok(session.work(format!("Compiling {name}"), loading(Some(grants))).await.map(drop)?)
}
