//! `/plugins`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use pinion::Denial;
use pinion::packages::{Listed, Scope, State};
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer as Reply, PluginInfo};
use pinion_tui::{Choice, List, Role};

use super::consent::{self, manager};
use super::models::mark;
use super::path_in;
use crate::commands::packages::list::notes;
use crate::modes::terminal::app::{Chat, answer};
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::footer::{counted, shortened};

const CAPTION_ROWS: usize = 8;

/// What Enter does.
enum Deed {
    Turn { name: String, scope: Scope, is_on: bool },
    Unload(PathBuf),
    InstallForProject,
    Load,
    Install,
    Nothing,
}

struct Line {
    choice: Choice,
    caption: Vec<(Role, String)>,
    deed: Deed,
}

pub async fn plugins(chat: &Chat, arguments: &str) -> Result<()> {
    chat.ensure_near("/plugins")?;
    match arguments.split_once(char::is_whitespace).map(|(verb, object)| (verb, object.trim())) {
        Some(("load", file)) => return consent::load(chat, &path_in(file)).await,
        Some(("install", source)) => return install(chat, source).await,
        Some((verb @ ("enable" | "disable"), name)) => return turn(chat, name, None, verb == "enable").await,
        _ if arguments.is_empty() => {}
        _ => bail!("/plugins takes load FILE, install SOURCE, enable NAME or disable NAME. Alone, it lists them."),
    }
    let choices = |lines: &[Line]| lines.iter().map(|line| line.choice.clone()).collect();
    let mut dialog = chat
        .show(Panel::new("Plugins").searching(List::in_order(Vec::new()), "").confirming("turns on or off").closing());
    let mut lines = lines(chat).await?;
    dialog.panel().set_choices(choices(&lines));
    let deed = loop {
        dialog.panel().caption =
            (dialog.selected().map(|index| lines[index].caption.clone()).unwrap_or_default(), CAPTION_ROWS);
        match (dialog.next(&[]).await, dialog.selected()) {
            (Answer::Cancelled, _) => return Ok(()),
            (Answer::Confirmed, Some(index)) => match lines.swap_remove(index).deed {
                Deed::Turn { name, scope, is_on } => turn(chat, &name, Some(scope), is_on).await?,
                Deed::Nothing => {}
                Deed::Unload(path) => unload(chat, &path).await?,
                other => break other,
            },
            _ => continue,
        }
        lines = self::lines(chat).await?;
        dialog.panel().set_choices(choices(&lines));
    };
    drop(dialog);
    let ask = async |title, placeholder| {
        chat.ask(Panel::new(title).editing("", placeholder)).await.filter(|text| !text.trim().is_empty())
    };
    match deed {
        Deed::InstallForProject => consent::install_for_project(chat).await,
        Deed::Load if let Some(file) = ask("Load a plugin for this run", "The path of its .wasm or .ts file").await => {
            consent::load(chat, &path_in(&file)).await
        }
        Deed::Install
            if let Some(source) =
                ask("Install a package", "A file, a folder, a URL, npm:…, git:… or oci://…").await =>
        {
            install(chat, &source).await
        }
        _ => Ok(()),
    }
}

async fn install(chat: &Chat, source: &str) -> Result<()> {
    let manager = manager(chat)?;
    consent::install(chat, &manager, manager.request(&path_in(source), Scope::User, false)?).await
}

async fn loaded(chat: &Chat) -> Result<Vec<PluginInfo>> {
    Ok(answer!(chat.command(Command::GetPlugins), Reply::GetPlugins { plugins } => plugins))
}

async fn unload(chat: &Chat, path: &Path) -> Result<()> {
    Ok(chat.command(Command::UnloadPlugin { path: path.to_string_lossy().into() }).await.map(drop)?)
}

async fn turn(chat: &Chat, name: &str, scope: Option<Scope>, is_on: bool) -> Result<()> {
    let (loaded, model) = (loaded(chat).await?, chat.status().model.clone());
    let is_meant = |one: &&PluginInfo| !is_on && one.name.eq_ignore_ascii_case(name);
    let speaks = |one: &&PluginInfo| one.apis.contains(&model.api);
    let (meant, others): (Vec<_>, Vec<_>) = loaded.iter().filter(speaks).partition(is_meant);
    ensure!(
        meant.is_empty() || !others.is_empty(),
        "{} needs {name}. Choose another with /model first.",
        model.reference()
    );
    let named = loaded.iter().filter(is_meant).find(|one| one.is_named && scope.is_none());
    if let Some(path) = named.and_then(|one| one.file.as_ref()) {
        return unload(chat, path).await;
    }
    let name = manager(chat)?.set_enabled(name, scope.filter(|scope| *scope == Scope::Project), is_on)?;
    chat.command(Command::Reload).await?;
    chat.tell(format!("{name} is {}, in this session and in later ones.", if is_on { "on" } else { "off" }));
    Ok(())
}

async fn lines(chat: &Chat) -> Result<Vec<Line>> {
    let (loaded, mut listing, denials) =
        (loaded(chat).await?, manager(chat)?.list(), pinion::denials(&chat.options())?);
    listing.packages.sort_by_key(|package| package.scope == Scope::Builtin);
    let named = loaded.iter().filter_map(|one| {
        let path = one.file.as_ref()?;
        let (detail, advice, deed) = match one.is_named {
            true => ("for this run", "Enter unloads it.", Deed::Unload(path.clone())),
            false => ("extension", "", Deed::Nothing),
        };
        let origin = format!("From {}. {advice}", shortened(path, 60));
        let (aside, caption) = describe(&one.name, one.granted.join(", "), one.withheld.join(", "), &loaded, &denials);
        let choice = Choice { aside, ..Choice::new(format!("{}{}", mark(true), one.name), detail) };
        Some(Line { choice, caption: [caption, vec![(Role::Muted, origin)]].concat(), deed })
    });
    let installed = listing.packages.iter().flat_map(|package| package_lines(package, &loaded, &denials));
    let more = [
        ("+ Load a file…", "As -e would: for this run, and again whenever it changes.", Deed::Load),
        ("+ Install a package…", "For all your projects. You see what it asks for first.", Deed::Install),
    ];
    let more = more.map(|(label, about, deed)| Line {
        choice: Choice::new(label, ""),
        caption: vec![(Role::Muted, about.into())],
        deed,
    });
    Ok(named.chain(installed).chain(more).collect())
}

/// One for each of its plugins, or for itself if it has none.
fn package_lines(package: &Listed, loaded: &[PluginInfo], denials: &[Denial]) -> Vec<Line> {
    let line = |name: &str, kinds: &str, (aside, mut caption): (String, Vec<_>)| {
        let whose = match package.scope {
            Scope::Builtin => "built in",
            Scope::User => "yours",
            Scope::Project => "the project's",
        };
        caption.extend(
            package
                .source
                .iter()
                .map(|source| (Role::Muted, format!("In the package {}, from {source}", package.name))),
        );
        let deed = match package.state {
            State::NeedsConsent => Deed::InstallForProject,
            state => Deed::Turn { name: package.name.clone(), scope: package.scope, is_on: state == State::Disabled },
        };
        let detail = format!("{whose} · {kinds} {}", notes(package).trim());
        Line {
            choice: Choice { aside, ..Choice::new(format!("{}{name}", mark(package.state == State::Enabled)), detail) },
            caption,
            deed,
        }
    };
    if package.plugins.is_empty() {
        return vec![line(&package.name, "package", (String::new(), vec![(Role::Text, package.resources.join(", "))]))];
    }
    let plugins = package.plugins.iter();
    plugins
        .map(|one| {
            line(
                &one.name,
                &one.kinds.join(", "),
                describe(&one.name, one.granted.to_string(), one.withheld.to_string(), loaded, denials),
            )
        })
        .collect()
}

/// Its counts, and its rights with what it was last denied.
fn describe(
    name: &str,
    granted: String,
    withheld: String,
    loaded: &[PluginInfo],
    denials: &[Denial],
) -> (String, Vec<(Role, String)>) {
    let reloads = loaded.iter().find(|one| one.name == name).map_or(0, |one| one.reloads);
    let denied: Vec<_> = denials.iter().filter(|denial| denial.plugin == name).collect();
    let counts = [(denied.len(), "denial"), (reloads, "reload")].map(|(count, noun)| (count, counted(count, noun)));
    let aside: Vec<_> = counts.iter().filter(|(count, _)| *count > 0).map(|(_, words)| &**words).collect();
    let mut caption = vec![(Role::Text, format!("Granted: {}", if granted.is_empty() { "nothing" } else { &granted }))];
    caption.extend((!withheld.is_empty()).then(|| (Role::Text, format!("Withheld: {withheld}"))));
    caption.push((Role::Muted, format!("{}, and {} in this run", counts[0].1, counts[1].1)));
    caption.extend(denied.last().map(|last| (Role::Warning, format!("Last denied: {}", last.message))));
    (aside.join(" · "), caption)
}
