//! A plugin's surface: a dialog that shows its lines and hands it the keys.

use pinion_rpc::{Command, SurfaceInput};
use pinion_tui::Input;
use pinion_tui::text::styled;
use tokio::sync::watch;

use crate::modes::terminal::app::Chat;
use crate::modes::terminal::dialog::{Owner, Panel};

/// The border, and the most that the footer takes.
const TAKEN_CELLS: (u16, u16) = (4, 6);

pub async fn serve(chat: &Chat, id: &str, plugin: String, title: String, mut lines: watch::Receiver<Vec<String>>) {
    chat.await_pause().await;
    let mut panel = Panel::new(title).of(Owner::Plugin(plugin)).waiting();
    panel.drawing = Some(Vec::new());
    let (mut dialog, mut size) = (chat.show(panel), chat.size.subscribe());
    let send = |input| chat.mention(Command::SendToSurface { surface_id: id.into(), input });
    size.mark_changed();
    loop {
        tokio::select! {
            biased;
            Ok(()) = size.changed() => {
                let (columns, rows) = *size.borrow();
                let [columns, rows] = [columns.saturating_sub(TAKEN_CELLS.0), rows.saturating_sub(TAKEN_CELLS.1)].map(Into::into);
                send(SurfaceInput::Resized { columns, rows });
            }
            input = dialog.input() => match input {
                Input::Key(key) if key.name == "ctrl+c" => {
                    send(SurfaceInput::Closed);
                    return super::leave_room_to_stop(chat);
                }
                Input::Key(key) => send(SurfaceInput::Key { name: key.name, text: key.text.map(Into::into) }),
                Input::Paste(text) => send(SurfaceInput::Paste { text }),
                _ => {}
            },
            drawn = lines.changed() => {
                let Ok(()) = drawn else { return };
                let rows = lines.borrow().iter().take(size.borrow().1.into()).map(|line| styled(line).into()).collect();
                dialog.panel().drawing = Some(rows);
            }
        }
    }
}
