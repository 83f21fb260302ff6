//! `/plugins`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use pinion::packages::wording::notes;
use pinion::packages::{Listed, ListedPlugin, Scope, State};
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, PluginInfo};
use pinion_text::counted;
use pinion_widgets::{Choice, List, Role};

use super::consent;
use super::models::mark;
use super::path_in;
use crate::format::shortened;
use crate::session::{Session, answer};
use crate::state::{Panel, Ui};

const CAPTION_ROWS: usize = 8;
const FILE_HINT: &str = "Path to a .wasm or .ts file";
const SOURCE_HINT: &str = "A file, a folder, a URL, npm:…, git:… or oci://…";

/// What Enter does.
enum PluginAction {
    Toggle { name: String, scope: Scope, is_on: bool },
    Unload(PathBuf),
    InstallForProject,
    Load,
    Install,
    Nothing,
}

struct Entry {
    choice: Choice,
    caption: Vec<(Role, String)>,
    action: PluginAction,
}

pub async fn plugins(ui: &Ui, session: &Session, arguments: &str) -> Result<()> {
    match arguments.split_once(char::is_whitespace).map(|(verb, object)| (verb, object.trim())) {
        Some(("load", file)) => return consent::load(ui, session, &path_in(file)).await,
        Some(("install", source)) => return install(ui, session, source).await,
        Some(("enable", name)) => return set_enabled(ui, session, name, None, true).await,
        Some(("disable", name)) => return set_enabled(ui, session, name, None, false).await,
        _ if arguments.is_empty() => {}
        _ => bail!("Usage: /plugins [load FILE | install SOURCE | enable NAME | disable NAME]"),
    }
    let panel = Panel::new("Plugins").searching(List::in_order(Vec::new()), "").confirming("toggles");
    let mut dialog = ui.dialogs.show(panel.closing());
    let action = loop {
        let mut lines = lines(session).await?;
        dialog.panel().set_choices(lines.iter().map(|line| line.choice.clone()).collect());
        let Some(index) = dialog.pick(CAPTION_ROWS, |index| lines[index].caption.clone()).await else { return Ok(()) };
        match lines.swap_remove(index).action {
            PluginAction::Toggle { name, scope, is_on } => set_enabled(ui, session, &name, Some(scope), is_on).await?,
            PluginAction::Nothing => {}
            PluginAction::Unload(path) => unload(session, &path).await?,
            other => break other,
        }
    };
    drop(dialog);
    let ask = async |title, placeholder| {
        ui.dialogs.ask(Panel::new(title).editing("", placeholder)).await.filter(|text| !text.trim().is_empty())
    };
    match action {
        PluginAction::InstallForProject => consent::install_for_project(ui, session).await,
        PluginAction::Load if let Some(file) = ask("Load a plugin for this run", FILE_HINT).await => {
            consent::load(ui, session, &path_in(&file)).await
        }
        PluginAction::Install if let Some(source) = ask("Install a package", SOURCE_HINT).await => {
            install(ui, session, &source).await
        }
        _ => Ok(()),
    }
}

async fn install(ui: &Ui, session: &Session, source: &str) -> Result<()> {
    consent::install(ui, session, path_in(source), false).await
}

async fn loaded(session: &Session) -> Result<Vec<PluginInfo>> {
    Ok(answer!(session.command(Command::GetPlugins), Answer::GetPlugins { plugins } => plugins))
}

async fn unload(session: &Session, path: &Path) -> Result<()> {
    Ok(session.command(Command::UnloadPlugin { path: path.to_string_lossy().into() }).await.map(drop)?)
}

async fn set_enabled(ui: &Ui, session: &Session, name: &str, scope: Option<Scope>, is_on: bool) -> Result<()> {
    let (loaded, model) = (loaded(session).await?, session.status().model.clone());
    let is_meant = |one: &&PluginInfo| !is_on && one.name.eq_ignore_ascii_case(name);
    let speaks = |one: &&PluginInfo| one.apis.contains(&model.api);
    let (meant, others): (Vec<_>, Vec<_>) = loaded.iter().filter(speaks).partition(is_meant);
    let can_go = meant.is_empty() || !others.is_empty();
    ensure!(can_go, "{} needs {name}. Choose another with /model first.", model.reference());
    let named = loaded.iter().filter(is_meant).find(|one| one.is_named && scope.is_none());
    if let Some(path) = named.and_then(|one| one.file.as_ref()) {
        return unload(session, path).await;
    }
    let saving = session.command(Command::SetPackageEnabled { name: name.into(), scope, enabled: is_on });
    let name = answer!(saving, Answer::SetPackageEnabled { name } => name);
    ui.events.info(format!("{name} is {}, in this session and in later ones.", if is_on { "on" } else { "off" }));
    Ok(())
}

async fn lines(session: &Session) -> Result<Vec<Entry>> {
    let (listing, loaded) = (session.command(Command::GetPackages), loaded(session).await?);
    let mut packages = answer!(listing, Answer::GetPackages { packages, .. } => packages);
    packages.sort_by_key(|package| package.scope == Scope::Builtin);
    let named = loaded.iter().filter_map(|one| {
        let path = one.file.as_ref()?;
        let (detail, advice, action) = match one.is_named {
            true => ("for this run", "Enter unloads it.", PluginAction::Unload(path.clone())),
            false => ("extension", "", PluginAction::Nothing),
        };
        let origin = format!("From {}. {advice}", shortened(path, 60));
        let (aside, caption) = describe(&one.name, one.granted.join(", "), one.withheld.join(", "), &loaded);
        let choice = Choice { aside, ..Choice::new(format!("{}{}", mark(true), one.name), detail) };
        Some(Entry { choice, caption: [caption, vec![(Role::Muted, origin)]].concat(), action })
    });
    let installed = packages.iter().flat_map(|package| package_lines(package, &loaded));
    let more = [
        ("+ Load a file…", "Like -e: loaded for this run, and reloaded when it changes.", PluginAction::Load),
        ("+ Install a package…", "For all your projects. You review its permissions first.", PluginAction::Install),
    ];
    let more = more.map(|(label, about, action)| Entry {
        choice: Choice::new(label, ""),
        caption: vec![(Role::Muted, about.into())],
        action,
    });
    Ok(named.chain(installed).chain(more).collect())
}

/// Makes an entry for each of a package's plugins, or for the package itself if it has none.
fn package_lines(package: &Listed, loaded: &[PluginInfo]) -> Vec<Entry> {
    let line = |name: &str, kinds: &str, (aside, mut caption): (String, Vec<_>)| {
        let whose = match package.scope {
            Scope::Builtin => "built in",
            Scope::User => "yours",
            Scope::Project => "the project's",
        };
        let origin = package.source.iter().map(|source| format!("In the package {}, from {source}", package.name));
        caption.extend(origin.map(|origin| (Role::Muted, origin)));
        let (scope, is_on) = (package.scope, package.state == State::Disabled);
        let action = match package.state {
            State::NeedsConsent => PluginAction::InstallForProject,
            _ => PluginAction::Toggle { name: package.name.clone(), scope, is_on },
        };
        let label = format!("{}{name}", mark(package.state == State::Enabled));
        let detail = format!("{whose} · {kinds} {}", notes(package).trim());
        Entry { choice: Choice { aside, ..Choice::new(label, detail) }, caption, action }
    };
    if package.plugins.is_empty() {
        return vec![line(&package.name, "package", (String::new(), vec![(Role::Text, package.resources.join(", "))]))];
    }
    let entry = |one: &ListedPlugin| {
        let about = describe(&one.name, one.granted.to_string(), one.withheld.to_string(), loaded);
        line(&one.name, &one.kinds.join(", "), about)
    };
    package.plugins.iter().map(entry).collect()
}

/// Returns a plugin's counts, and a caption with its rights and what it was last denied.
fn describe(name: &str, granted: String, withheld: String, loaded: &[PluginInfo]) -> (String, Vec<(Role, String)>) {
    let own = loaded.iter().find(|one| one.name == name);
    let (reloads, denied) = own.map_or((0, &[][..]), |one| (one.reloads, &one.denials));
    let counts = [(denied.len(), "denial"), (reloads, "reload")].map(|(count, noun)| (count, counted(count, noun)));
    let aside: Vec<_> = counts.iter().filter(|(count, _)| *count > 0).map(|(_, words)| &**words).collect();
    let mut caption = vec![(Role::Text, format!("Granted: {}", if granted.is_empty() { "nothing" } else { &granted }))];
    caption.extend((!withheld.is_empty()).then(|| (Role::Text, format!("Withheld: {withheld}"))));
    caption.push((Role::Muted, format!("{}, and {} in this run", counts[0].1, counts[1].1)));
    caption.extend(denied.last().map(|last| (Role::Warning, format!("Last denied: {last}"))));
    (aside.join(" · "), caption)
}
