//! A plugin's surface: a dialog that shows its lines and hands it the keys.

use std::rc::Rc;

use pinion::agent::async_trait;
use pinion::runtime::access::{Key, Size, Surface, SurfaceEvent};
use pinion_tui::Input;
use pinion_tui::text::styled;
use tokio::sync::{Mutex, mpsc, watch};

use crate::modes::terminal::app::App;
use crate::modes::terminal::dialog::{Owner, Panel};

/// Past this, a plugin that does not read loses keys.
const MAX_WAITING_EVENTS: usize = 1024;
/// The border, and the most that the footer takes.
const TAKEN_CELLS: (u16, u16) = (4, 6);

pub struct Overlay {
    lines: watch::Sender<Vec<String>>,
    events: Mutex<mpsc::Receiver<SurfaceEvent>>,
}

/// The interface's side of an [`Overlay`].
pub struct Ends {
    title: String,
    lines: watch::Receiver<Vec<String>>,
    events: mpsc::Sender<SurfaceEvent>,
}

pub fn new(title: &str) -> (Overlay, Ends) {
    let ((drawn, lines), (events, heard)) = (watch::channel(Vec::new()), mpsc::channel(MAX_WAITING_EVENTS));
    (Overlay { lines: drawn, events: heard.into() }, Ends { title: title.into(), lines, events })
}

#[async_trait]
impl Surface for Overlay {
    fn draw(&self, lines: Vec<String>) {
        self.lines.send_replace(lines);
    }

    async fn next(&self) -> SurfaceEvent {
        self.events.lock().await.recv().await.unwrap_or(SurfaceEvent::Closed)
    }
}

pub async fn serve(app: &Rc<App>, plugin: String, Ends { title, mut lines, events }: Ends) {
    app.await_pause().await;
    let mut panel = Panel::new(title).of(Owner::Plugin(plugin)).waiting();
    panel.drawing = Some(Vec::new());
    let (mut dialog, mut size) = (app.show(panel), app.size.subscribe());
    size.mark_changed();
    loop {
        let event = tokio::select! {
            biased;
            Ok(()) = size.changed() => {
                let (columns, rows) = *size.borrow();
                let [columns, rows] = [columns.saturating_sub(TAKEN_CELLS.0), rows.saturating_sub(TAKEN_CELLS.1)].map(Into::into);
                SurfaceEvent::Resized(Size { columns, rows })
            }
            input = dialog.input() => match input {
                Input::Key(key) if key.name == "ctrl+c" => return super::leave_room_to_stop(app),
                Input::Key(key) => SurfaceEvent::Key(Key { name: key.name, text: key.text.map(Into::into) }),
                Input::Paste(text) => SurfaceEvent::Paste(text),
                _ => continue,
            },
            drawn = lines.changed() => {
                let Ok(()) = drawn else { return };
                let rows = lines.borrow().iter().take(size.borrow().1.into()).map(|line| styled(line).into()).collect();
                dialog.panel().drawing = Some(rows);
                continue;
            }
        };
        _ = events.try_send(event);
    }
}
