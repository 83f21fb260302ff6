//! Plugins' surfaces: their lines go out as records, and keys come in as commands.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion::agent::async_trait;
use pinion::runtime::access::{Key, Size, Surface, SurfaceEvent};
use tokio::sync::{mpsc, watch};

use crate::{SurfaceInput, UiMethod};

/// Past this many waiting events, a plugin that does not read loses keys.
const MAX_WAITING_EVENTS: usize = 1024;
/// A plugin can draw as often as it likes, and only the newest lines are sent.
const DRAW_INTERVAL: Duration = Duration::from_millis(15);

#[derive(Default)]
pub(crate) struct Surfaces(Mutex<HashMap<String, mpsc::Sender<SurfaceEvent>>>);

struct Open {
    lines: watch::Sender<Vec<String>>,
    events: tokio::sync::Mutex<mpsc::Receiver<SurfaceEvent>>,
}

impl Surfaces {
    pub fn open(&self, id: String, title: &str, send: impl Fn(UiMethod) + Send + 'static) -> Arc<dyn Surface> {
        let ((lines, mut drawn), (inputs, events)) = (watch::channel(Vec::new()), mpsc::channel(MAX_WAITING_EVENTS));
        let mut all = self.0.lock().unwrap();
        all.retain(|_, inputs| !inputs.is_closed());
        all.insert(id, inputs);
        send(UiMethod::OpenSurface { title: title.into() });
        tokio::spawn(async move {
            while drawn.changed().await.is_ok() {
                send(UiMethod::DrawSurface { lines: drawn.borrow_and_update().clone() });
                tokio::time::sleep(DRAW_INTERVAL).await;
            }
            send(UiMethod::Close);
        });
        Arc::new(Open { lines, events: events.into() })
    }

    /// Passes input on to a surface. Returns whether that has closed it.
    pub fn forward(&self, id: &str, input: SurfaceInput) -> bool {
        let mut all = self.0.lock().unwrap();
        let event = match input {
            SurfaceInput::Resized { columns, rows } => SurfaceEvent::Resized(Size { columns, rows }),
            SurfaceInput::Key { name, text } => SurfaceEvent::Key(Key { name, text }),
            SurfaceInput::Paste { text } => SurfaceEvent::Paste(text),
            SurfaceInput::Closed => return all.remove(id).is_some(),
        };
        _ = all.get(id).map(|inputs| inputs.try_send(event));
        false
    }

    pub fn close_all(&self) {
        self.0.lock().unwrap().clear();
    }
}

#[async_trait]
impl Surface for Open {
    fn draw(&self, lines: Vec<String>) {
        self.lines.send_replace(lines);
    }

    async fn next(&self) -> SurfaceEvent {
        self.events.lock().await.recv().await.unwrap_or(SurfaceEvent::Closed)
    }
}
