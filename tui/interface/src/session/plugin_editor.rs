//! Applies what a plugin sends through its link to the editor.

use pinion::runtime::access::EditorLink;
use pinion::runtime::access::editor::{Change, Draft, Suggestion};
use pinion_widgets::text::{plain, styled};
use pinion_widgets::{Choice, List};

use crate::session::Session;
use crate::state::{Completion, Composer, EditorPlugin, MenuKind, PREFIXES, Ui, draft_of};

const MAX_SUGGESTIONS: usize = 200;
const MAX_LINES: usize = 200;

pub fn attach(ui: &Ui, session: &Session, EditorLink { plugin: name, events, mut changes }: EditorLink) {
    let (rows, asking, known) = Default::default();
    let plugin = EditorPlugin { name, events: events.clone(), takes_keys: false, rows, asking, known };
    ui.editor_plugins.edit().all.push(plugin);
    session.spawn(async move |ui, _| {
        while let Some(change) = changes.recv().await {
            let all = &mut ui.editor_plugins.edit().all;
            let Some(plugin) = all.iter_mut().find(|it| it.events.same_channel(&events)) else { break };
            match change {
                Change::TakesKeys(takes_keys) => plugin.takes_keys = takes_keys,
                Change::Lines(lines) => {
                    plugin.rows = lines.map(|all| all.iter().take(MAX_LINES).map(|line| styled(line).into()).collect())
                }
                Change::Answer(answer) => {
                    // Its text has missed the keys since, so it has to be told anew.
                    if plugin.asking.take().is_some_and(|asking| asking.send(answer).is_err()) {
                        plugin.known.0 = None;
                    }
                }
                Change::Suggestions((draft, all)) => suggest(&mut ui.composer.edit(), &draft, all),
            }
        }
        ui.editor_plugins.edit().all.retain(|it| !it.events.same_channel(&events));
        Ok(())
    });
}

fn suggest(composer: &mut Composer, draft: &Draft, suggestions: Vec<Suggestion>) {
    if draft_of(&composer.editor) != *draft || composer.is_menu_shown() || composer.editor.is_browsing() {
        return;
    }
    // A suggestion cannot make a command of the text, or another command of one.
    let command =
        |text: &str| text.split_inclusive(' ').next().filter(|it| it.starts_with(PREFIXES)).map(str::to_owned);
    let harmless = suggestions.into_iter().filter(|it| command(&it.before) == command(&draft.before));
    let entry = |Suggestion { label, description, before }| {
        (Choice::new(plain(&label), plain(&description)), Completion { text: before, is_whole: false, is_guess: true })
    };
    let ((choices, words), menu) = (harmless.take(MAX_SUGGESTIONS).map(entry).unzip(), &mut composer.menu);
    (menu.list, menu.words, menu.is_chosen) = (List::new(choices), words, false);
    (menu.open, menu.text) = (Some((MenuKind::Plugin, 0)), composer.editor.text().into());
}
