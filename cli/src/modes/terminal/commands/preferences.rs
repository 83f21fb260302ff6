//! `/settings` and `/hotkeys`.

use anyhow::Result;
use pinion::Scope;
use pinion_rpc::Command;
use pinion_tui::{Choice, List, Role};
use serde_json::Value;

use crate::modes::terminal::actions::GROUPS;
use crate::modes::terminal::app::Chat;
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::look::BUILTIN_THEMES;
use crate::modes::terminal::settings::{OF_AGENT, OF_INTERFACE, THEME};

pub async fn settings(chat: &Chat, _: &str) -> Result<()> {
    // A far session reads the settings of its own machine.
    let all = [OF_INTERFACE, if chat.link.is_near() { OF_AGENT } else { &[] }].concat();
    let choices = || {
        let look = chat.look();
        let others = all.iter().map(|setting| Choice::new(setting.key, look.word(setting)));
        [Choice::new(THEME, look.theme_name())].into_iter().chain(others).collect()
    };
    let mut dialog =
        chat.show(Panel::new("Settings").searching(List::new(choices()), "").confirming("changes and saves").closing());
    loop {
        let setting = dialog.selected().map(|index| index.checked_sub(1).map(|index| all[index]));
        let about = setting.map(|setting| {
            setting.map_or("The colours".into(), |one| format!("{}: {}", one.purpose, one.values.join(", ")))
        });
        dialog.panel().caption = (about.into_iter().map(|about| (Role::Muted, about)).collect(), 3);
        match (dialog.next(&[]).await, setting) {
            (Answer::Cancelled, _) => return Ok(()),
            (Answer::Confirmed, Some(None)) => pick_theme(chat).await?,
            (Answer::Confirmed, Some(Some(setting))) => {
                let place = setting.values.iter().position(|value| *value == chat.look().word(setting));
                let next = setting.values[place.map_or(0, |place| place + 1) % setting.values.len()];
                save(chat, setting.key, next.parse().unwrap_or_else(|_| next.into())).await?;
            }
            _ => continue,
        }
        dialog.panel().set_choices(choices());
    }
}

async fn save(chat: &Chat, key: &str, value: Value) -> Result<()> {
    let path: Vec<_> = key.split('.').collect();
    pinion::save_setting(&chat.options(), Scope::Global, &path, Some(value.clone()))?;
    chat.wishes.borrow_mut().settings.retain(|(wished, _)| *wished != key);
    chat.reload_look();
    if *path.iter().fold(chat.look().preferences.settings(), |level, name| &level[name]) != value {
        chat.tell(format!("Saved, but this project's own settings set {key} too, and they win here."));
    }
    Ok(chat.command(Command::Reload).await.map(drop)?)
}

/// The selected theme is shown at once.
async fn pick_theme(chat: &Chat) -> Result<()> {
    let files = chat.look().preferences.themes(&chat.wishes.borrow().themes)?;
    let names: Vec<_> = BUILTIN_THEMES.into_iter().chain(files.iter().map(|file| &*file.name)).collect();
    let choices = names
        .iter()
        .map(|name| Choice::new(*name, if *name == "system" { "dark or light, as the terminal is" } else { "" }));
    let (place, before) =
        (names.iter().position(|name| *name == chat.look().theme_name()), chat.wishes.borrow().settings.clone());
    let mut dialog = chat.show(Panel::new("Theme").searching(List::new(choices.collect()), "").selecting(place));
    loop {
        let (answer, name) = (dialog.next(&[]).await, dialog.selected().map(|index| names[index]));
        chat.wishes.borrow_mut().settings.clone_from(&before);
        match (&answer, name) {
            (Answer::Confirmed, Some(name)) => return save(chat, THEME, name.into()).await,
            (Answer::Other, Some(name)) => chat.wishes.borrow_mut().settings.push((THEME, name.into())),
            _ => {}
        }
        chat.reload_look();
        if let Answer::Cancelled = answer {
            return Ok(());
        }
    }
}

pub async fn hotkeys(chat: &Chat, _: &str) -> Result<()> {
    let (look, mut listed) = (chat.look(), Vec::new());
    for (group, action) in
        GROUPS.into_iter().flat_map(|(group, actions)| actions.iter().map(move |action| (group, action)))
    {
        let keys: Vec<_> = look.keymap.keys(action).collect();
        let about = format!(
            "{}. In keybindings.json, it is {}.",
            if keys.is_empty() { "It has no key".into() } else { keys.join(", ") },
            action.id
        );
        listed.push((look.keymap.label(action).to_owned(), action.purpose.to_owned(), group, about));
    }
    for command in &chat.offers().commands {
        let shortcut = command.shortcut.clone();
        listed
            .extend(shortcut.map(|key| (key, format!("As /{}", command.name), "plugin", command.description.clone())));
    }
    let choice = |(key, purpose, group, about): &(String, String, &str, String)| Choice {
        aside: group.to_string(),
        keywords: format!("{purpose} {group} {about}"),
        ..Choice::new(key, purpose)
    };
    let mut dialog = chat.show(
        Panel::new("Keys").searching(List::in_order(listed.iter().map(choice).collect()), "").waiting().closing(),
    );
    loop {
        dialog.panel().caption =
            (dialog.selected().map(|index| (Role::Muted, listed[index].3.clone())).into_iter().collect(), 3);
        if let Answer::Confirmed | Answer::Cancelled = dialog.next(&[]).await {
            return Ok(());
        }
    }
}
