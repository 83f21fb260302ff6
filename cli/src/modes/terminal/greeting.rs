//! What stands at the top of the transcript.

use pinion_rpc::answer::CommandSource;
use pinion_tui::keys::actions::NEW_LINE;

use super::actions::{EXIT, UNFOLD};
use super::app::Chat;
use super::footer::{counted, shortened};
use super::settings::QUIET_STARTUP;
use super::transcript::Item;

pub fn of(chat: &Chat) -> Option<Item> {
    let (look, status, offers) = (chat.look(), chat.status(), chat.offers());
    let (quiet, key) =
        (Some(look.word(QUIET_STARTUP)).filter(|quiet| quiet != "true")?, |action| look.keymap.label(action));
    let files = offers.instruction_files.iter();
    let mut loaded: Vec<_> =
        files.map(|path| shortened(path.strip_prefix(&status.workspace).unwrap_or(path), 40)).collect();
    let count = |source| offers.commands.iter().filter(|command| command.source == source).count();
    let counts = [
        (count(CommandSource::Skill), "skill"),
        (count(CommandSource::Prompt), "template"),
        (offers.added_plugins.len(), "plugin"),
    ];
    loaded.extend(counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)));
    let exits = if chat.link.is_served() { "leaves it running" } else { "quits" };
    let keys = format!("{} new line · {} unfolds · {} {exits} · /hotkeys", key(NEW_LINE), key(UNFOLD), key(EXIT));
    let mut fields =
        vec![("Type".into(), "/ for commands · @ for files · ! for the shell".into()), ("Keys".into(), keys)];
    fields.extend((quiet == "false" && !loaded.is_empty()).then(|| ("Loaded".into(), loaded.join(" · "))));
    Some(Item::Report { title: "pinion".into(), remark: env!("CARGO_PKG_VERSION").into(), fields })
}
