//! The streams that share a link: one for each command, shell and forwarded connection.
//!
//! A side may have only a window of data on its way, so a slow reader holds up its own channel and no other.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pinion_machine::ShellState;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, mpsc};

/// This is also how much a command can print while the connection is down, before it has to wait.
const WINDOW_BYTES: usize = 4 << 20;
const EVENT_BYTES: usize = 64;
const MAX_SIGNALS: usize = 64;
pub(crate) const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Stream {
    Main,
    Errors,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Data(Stream, ByteBuf),
    End(Stream),
    Exited(i32),
    /// No process of the command is left.
    Finished,
    Shell(ShellState),
    /// A signal does not wait behind data.
    Signal(Signal),
    /// The reader has taken this many bytes.
    Credit(u32),
    Close,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Signal {
    Terminate,
    Kill,
    /// Nobody controls the command any more.
    Release,
    Resize((u16, u16)),
    Redraw,
}

impl Event {
    fn size(&self) -> usize {
        EVENT_BYTES + if let Self::Data(_, data) = self { data.len() } else { 0 }
    }
}

/// The open channels of one side.
pub(crate) struct Channels {
    slots: Mutex<HashMap<u64, Slot>>,
    send: Box<dyn Fn(u64, Event) + Send + Sync>,
}

struct Slot {
    events: mpsc::UnboundedSender<Event>,
    signals: mpsc::Sender<Signal>,
    window: Arc<Window>,
}

struct Window {
    credit: Semaphore,
    unread: AtomicUsize,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.window.credit.close();
    }
}

/// One side of a channel. It closes when its sender and its receiver are both dropped.
pub(crate) struct Channel {
    pub sender: Arc<Sender>,
    pub receiver: Receiver,
    pub signals: mpsc::Receiver<Signal>,
}

pub(crate) struct Sender {
    pub id: u64,
    channels: Arc<Channels>,
    window: Arc<Window>,
}

pub(crate) struct Receiver {
    events: mpsc::UnboundedReceiver<Event>,
    sender: Arc<Sender>,
    owed: usize,
}

impl Channels {
    pub fn new(send: impl Fn(u64, Event) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { slots: Mutex::default(), send: Box::new(send) })
    }

    pub fn open(self: &Arc<Self>, id: u64) -> Channel {
        let window = Arc::new(Window { credit: Semaphore::new(WINDOW_BYTES), unread: 0.into() });
        let ((to_events, events), (to_signals, signals)) = (mpsc::unbounded_channel(), mpsc::channel(MAX_SIGNALS));
        self.slots.lock().unwrap().insert(id, Slot { events: to_events, signals: to_signals, window: window.clone() });
        let sender = Arc::new(Sender { id, channels: self.clone(), window });
        Channel { receiver: Receiver { events, sender: sender.clone(), owed: 0 }, sender, signals }
    }

    /// Takes an event from the other side. An error says how that has broken the protocol.
    pub fn deliver(&self, id: u64, event: Event) -> Result<(), String> {
        let mut slots = self.slots.lock().unwrap();
        let Some(Slot { events, signals, window }) = slots.get(&id) else { return Ok(()) };
        match event {
            Event::Close => _ = slots.remove(&id),
            Event::Signal(signal) => _ = signals.try_send(signal),
            Event::Credit(bytes) => {
                window.credit.add_permits((bytes as usize).min(WINDOW_BYTES - window.credit.available_permits()));
            }
            // Only data needs credit, so there is room beyond the window for the other events.
            _ if window.unread.fetch_add(event.size(), Ordering::Relaxed) > 2 * WINDOW_BYTES => {
                return Err("it sent more than it was asked for".into());
            }
            event => _ = events.send(event),
        }
        Ok(())
    }

    pub fn close_all(&self) {
        self.slots.lock().unwrap().clear();
    }
}

impl Sender {
    /// Sends an event that is no data.
    pub fn tell(&self, event: Event) {
        (self.channels.send)(self.id, event);
    }

    /// Waits for room and sends a chunk, or its stream's end if it is empty. Returns `false` if the channel is closed.
    pub async fn send(&self, stream: Stream, chunk: Vec<u8>) -> bool {
        let event = if chunk.is_empty() { Event::End(stream) } else { Event::Data(stream, chunk.into()) };
        let credit = self.window.credit.acquire_many(event.size() as u32).await;
        credit.map(|credit| credit.forget()).map(|()| self.tell(event)).is_ok()
    }

    /// Sends all of `reader`. Returns `false` if the channel was closed first.
    pub async fn copy_from(&self, mut reader: impl AsyncRead + Unpin) -> bool {
        loop {
            let chunk = read_chunk(&mut reader).await;
            let (is_last, is_open) = (chunk.is_empty(), self.send(Stream::Main, chunk).await);
            if is_last || !is_open {
                return is_open;
            }
        }
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        if self.channels.slots.lock().unwrap().remove(&self.id).is_some() {
            self.tell(Event::Close);
        }
    }
}

impl Receiver {
    /// The next event, or `None` once the channel is closed. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> Option<Event> {
        let event = self.events.recv().await?;
        self.sender.window.unread.fetch_sub(event.size(), Ordering::Relaxed);
        self.owed += event.size();
        if self.owed >= WINDOW_BYTES / 16 {
            self.sender.tell(Event::Credit(std::mem::take(&mut self.owed) as u32));
        }
        Some(event)
    }

    /// Writes all data to `writer`. Returns `false` if that fails, or if the channel is closed before the data's end.
    pub async fn copy_to(&mut self, mut writer: impl AsyncWrite + Unpin) -> bool {
        loop {
            match self.next().await {
                Some(Event::Data(_, data)) if writer.write_all(&data).await.is_ok() => {}
                Some(Event::End(_)) => return writer.shutdown().await.is_ok(),
                _ => return false,
            }
        }
    }
}

impl Channel {
    /// Joins the channel to a connection, until both directions have ended or one has failed.
    pub async fn relay(mut self, mut socket: TcpStream) {
        _ = socket.set_nodelay(true);
        let (reader, writer) = socket.split();
        let sending = async { self.sender.copy_from(reader).await.then_some(()).ok_or(()) };
        let receiving = async { self.receiver.copy_to(writer).await.then_some(()).ok_or(()) };
        _ = tokio::try_join!(sending, receiving);
    }
}

/// The next bytes, which are none at the end. Nothing is lost if the future is dropped.
pub(crate) async fn read_chunk(reader: &mut (impl AsyncRead + Unpin + ?Sized)) -> Vec<u8> {
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    _ = reader.read_buf(&mut chunk).await;
    chunk
}
