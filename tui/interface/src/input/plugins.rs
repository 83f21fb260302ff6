//! Offers keys to the plugins that take part in the editor, and tells them of its text.

use std::time::Duration;

use pinion::runtime::access::editor::{Answer, Draft, Event, Verdict};
use pinion::runtime::access::{self, Size};
use pinion_rpc::Queue;
use pinion_widgets::keys::Key;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};

use super::{completion, submit};
use crate::commands::{self, Meaning};
use crate::session::Session;
use crate::state::{PREFIXES, Ui, draft_of};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(1);

/// Sends each plugin what has changed. None is told of a line for the shell, or of one of pinion's own commands.
pub fn tell_changes(ui: &Ui, session: &Session) {
    if ui.editor_plugins.get().all.is_empty() {
        return;
    }
    let (composer, size) = (ui.composer.get(), *ui.screen.size.borrow());
    let (text, draft) = (composer.editor.text(), draft_of(&composer.editor));
    let is_secret = text.starts_with(PREFIXES) && !matches!(commands::meaning(session, text), Meaning::Plugin);
    for plugin in &mut ui.editor_plugins.edit_quietly().all {
        if std::mem::replace(&mut plugin.known.1, size) != size {
            _ = plugin.events.send(Event::Resized(Size { columns: size.0.into(), rows: size.1.into() }));
        }
        if !is_secret && !plugin.is_late() && plugin.known.0.as_ref() != Some(&draft) {
            _ = plugin.events.send(Event::Changed(plugin.known.0.insert(draft.clone()).clone()));
        }
    }
}

/// Returns whether a plugin has dealt with the key.
pub async fn offer(ui: &Ui, session: &Session, key: &Key) -> bool {
    let is_for_pinion = ui.composer.get().editor.text().starts_with(PREFIXES) || ui.conversation.get().search.is_some();
    if key.name == "ctrl+c" || is_for_pinion {
        return false;
    }
    ui.dialogs.hold_back();
    if completion::press_in_menu(ui, session, key) {
        return true;
    }
    // The plugin that draws the editor comes after those that only listen.
    let mut links: Vec<_> =
        ui.editor_plugins.get().all.iter().map(|it| (it.rows.is_some(), it.events.clone())).collect();
    links.sort_by_key(|(draws, _)| *draws);
    for (draws, link) in links {
        tell_changes(ui, session);
        let (asking, answered) = oneshot::channel();
        {
            let mut plugins = ui.editor_plugins.edit_quietly();
            let plugin = plugins.all.iter_mut().find(|it| it.events.same_channel(&link));
            let Some(plugin) = plugin.filter(|it| it.takes_keys && it.asking.is_none()) else { continue };
            plugin.asking = Some(asking);
        }
        _ = link.send(Event::Key(access::Key { name: key.name.clone(), text: key.text.map(Into::into) }));
        let Ok(Ok(Answer { verdict, draft })) = timeout(ANSWER_TIMEOUT, answered).await else { continue };
        if let Some(draft) = draft {
            let plugins = &mut *ui.editor_plugins.edit();
            plugins.has_rewritten = true;
            let own = plugins.all.iter_mut().filter(|it| it.events.same_channel(&link));
            own.for_each(|plugin| plugin.known.0 = Some(draft.clone()));
            if rewrite(ui, session, &draft, key) {
                return true;
            }
        }
        if matches!(verdict, Verdict::Submit) && draws {
            ui.composer.edit().last_key = None;
            submit::submit(ui, session, Queue::Steer);
        }
        if !matches!(verdict, Verdict::Pass) {
            return true;
        }
    }
    false
}

/// Returns whether the text is a command now. Only the user's next key can then send it.
fn rewrite(ui: &Ui, session: &Session, draft: &Draft, key: &Key) -> bool {
    ui.composer.edit().editor.set_around_cursor(&draft.before, &draft.after);
    completion::update(ui, session);
    let text = ui.composer.get().editor.text().to_owned();
    let is_command = text.starts_with(PREFIXES);
    let is_only_the_key = key.text.map(String::from) == Some(text);
    ui.composer.edit().has_plugin_text = !is_only_the_key;
    if is_command && !is_only_the_key {
        ui.plugin_content.edit().typed_at = Some(Instant::now());
    }
    is_command
}
