//! `/settings` and `/hotkeys`.

use anyhow::Result;
use pinion_rpc::Command;
use pinion_rpc::answer::SlashCommand;
use pinion_widgets::{Choice, List, Role};
use serde_json::Value;

use crate::config::BUILTIN_THEMES;
use crate::config::actions::GROUPS;
use crate::config::settings::{OF_AGENT, OF_INTERFACE, THEME};
use crate::session::Session;
use crate::state::{Panel, Reaction, Ui};

pub async fn settings(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    // A remote session reads the settings of its own machine.
    let all = [OF_INTERFACE, if session.is_local() { OF_AGENT } else { &[] }].concat();
    let choices = || {
        let config = ui.settings.config();
        let others = all.iter().map(|setting| Choice::new(setting.key, config.word(setting)));
        [Choice::new(THEME, config.theme_name())].into_iter().chain(others).collect()
    };
    let panel = Panel::new("Settings").searching(List::new(choices()), "").confirming("changes and saves");
    let mut dialog = ui.dialogs.show(panel.closing());
    let setting_at = |index: usize| index.checked_sub(1).map(|index| all[index]);
    let caption = |index| {
        let about = setting_at(index).map(|one| format!("{}: {}", one.purpose, one.values.join(", ")));
        vec![(Role::Muted, about.unwrap_or_else(|| "Colour theme".into()))]
    };
    while let Some(index) = dialog.pick(3, caption).await {
        if let Some(setting) = setting_at(index) {
            let place = setting.values.iter().position(|value| *value == ui.settings.config().word(setting));
            let next = setting.values[place.map_or(0, |place| place + 1) % setting.values.len()];
            save(ui, session, setting.key, next.parse().unwrap_or_else(|_| next.into())).await?;
        } else {
            pick_theme(ui, session).await?;
        }
        dialog.panel().set_choices(choices());
    }
    Ok(())
}

async fn save(ui: &Ui, session: &Session, key: &'static str, value: Value) -> Result<()> {
    ui.settings.save(key, Some(value.clone()))?;
    ui.settings.set_override(key, None);
    if *key.split('.').fold(ui.settings.config().preferences.settings(), |level, name| &level[name]) != value {
        ui.events.info(format!("Saved, but this project's settings override {key}."));
    }
    Ok(session.command(Command::Reload).await.map(drop)?)
}

/// The selected theme is shown at once.
async fn pick_theme(ui: &Ui, session: &Session) -> Result<()> {
    let files = ui.settings.config().preferences.themes(&ui.settings.overrides.borrow().themes)?;
    let names: Vec<_> = BUILTIN_THEMES.into_iter().chain(files.iter().map(|file| &*file.name)).collect();
    let detail = |name| if name == "system" { "follows the terminal's background" } else { "" };
    let choices = names.iter().map(|name| Choice::new(*name, detail(*name)));
    let place = names.iter().position(|name| *name == ui.settings.config().theme_name());
    let before = ui.settings.overrides.borrow().settings.clone();
    let mut dialog = ui.dialogs.show(Panel::new("Theme").searching(List::new(choices.collect()), "").selecting(place));
    loop {
        let (answer, name) = (dialog.next(&[]).await, dialog.selected().map(|index| names[index]));
        ui.settings.overrides.borrow_mut().settings.clone_from(&before);
        match (&answer, name) {
            (Reaction::Confirmed, Some(name)) => return save(ui, session, THEME, name.into()).await,
            (Reaction::Other, Some(name)) => ui.settings.overrides.borrow_mut().settings.push((THEME, name.into())),
            _ => {}
        }
        ui.settings.reload();
        if let Reaction::Cancelled = answer {
            return Ok(());
        }
    }
}

pub async fn hotkeys(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let (config, mut choices, mut captions) = (ui.settings.config(), Vec::new(), Vec::new());
    let mut add = |key: &str, purpose: &str, group: &str, about: String| {
        let keywords = format!("{purpose} {group} {about}");
        choices.push(Choice { aside: group.into(), keywords, ..Choice::new(key, purpose) });
        captions.push(vec![(Role::Muted, about)]);
    };
    for (group, actions) in GROUPS {
        for action in actions {
            let keys: Vec<_> = config.keymap.keys(action).collect();
            let keys = if keys.is_empty() { "Not bound".into() } else { keys.join(", ") };
            let about = format!("{}: {keys} ({})", action.purpose, action.id);
            add(config.keymap.label(action), action.purpose, group, about);
        }
    }
    for SlashCommand { name, description, shortcut, .. } in &session.offers().commands {
        shortcut.iter().for_each(|key| add(key, &format!("Same as /{name}"), "plugin", description.clone()));
    }
    let panel = Panel::new("Keys").searching(List::in_order(choices), "");
    ui.dialogs.show(panel.waiting().closing()).pick(3, |index| captions[index].clone()).await;
    Ok(())
}
