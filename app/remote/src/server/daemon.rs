//! Serves one client's sessions through any number of streams, until it says goodbye or stays away.

use std::collections::HashMap;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{BoxFuture, FutureExt, OptionFuture, join_all};
use pinion_config::{Context, Variables};
use serde_bytes::ByteBuf;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::session::Session;
use super::uplink::{Outcome, Uplink, blocking, reply};
use super::{ports, processes, project, relay};
use crate::channel::Channels;
use crate::link::{Ending, GOODBYE};
use crate::protocol::{Action, Fault, Order, Report, Request, TOKEN_BYTES};

/// Commands have to survive a drop of ten minutes, and a client takes a while to notice one and to come back.
const LINGER: Duration = Duration::from_secs(12 * 60);
const TOKEN_TIMEOUT: Duration = Duration::from_secs(60);
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

type Token = [u8; TOKEN_BYTES];

struct Daemon {
    uplink: Arc<Uplink>,
    channels: Arc<Channels>,
    context: Context,
    sessions: Mutex<HashMap<u64, Arc<Session>>>,
    calls: Mutex<HashMap<u64, CancellationToken>>,
    /// The user's shells, which no sandbox ends.
    shells: TaskTracker,
    project_watcher: Mutex<Option<AbortOnDropHandle<()>>>,
}

/// Runs the daemon on the listener that is its stdin.
pub(super) fn run(socket: &Path) -> io::Result<()> {
    rustix::process::setsid()?;
    let listener = std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let served = runtime.block_on(async { Daemon::new().serve(UnixListener::from_std(listener)?).await });
    relay::remove_socket(socket);
    runtime.shutdown_background();
    // The last stream stays open until the process is gone, which the client waits for.
    served.map(std::mem::forget)
}

impl Daemon {
    fn new() -> Arc<Self> {
        let variables: Variables = std::env::vars_os().collect();
        let agent_dir = variables.path("PINION_AGENT_DIR").or_else(|| Some(variables.home()?.join(".pinion")));
        let context = Context {
            cwd: std::env::current_dir().unwrap_or_default(),
            agent_dir: variables.expand_home(&agent_dir.unwrap_or_default()),
            settings: Default::default(),
            trust_project: Some(false),
            variables,
            notices: Arc::new(drop),
        };
        let uplink = Arc::new(Uplink::default());
        let sending = uplink.clone();
        let channels = Channels::new(move |id, event| sending.send(&Report::Channel(id, event)));
        let (sessions, calls, shells, project_watcher) = Default::default();
        Arc::new(Self { uplink, channels, context, sessions, calls, shells, project_watcher })
    }

    async fn serve(self: Arc<Self>, listener: UnixListener) -> io::Result<UnixStream> {
        let (mut first, _) = timeout(TOKEN_TIMEOUT, listener.accept()).await??;
        let (token, mut terminated) = (read_token(&mut first).await?, signal(SignalKind::terminate())?);
        let ((streams, mut accepted), (orders, queue)) = (mpsc::channel(1), mpsc::unbounded_channel());
        tokio::spawn(accept(listener, token, streams));
        tokio::spawn(ports::report(self.uplink.clone()));
        let _dispatching = AbortOnDropHandle::new(tokio::spawn(self.clone().dispatch(queue)));
        let (link, mut stream, mut is_open) = (&self.uplink.link, first, true);
        let mut abandoned = std::pin::pin!(link.silence(LINGER));
        loop {
            let (reader, writer) = stream.split();
            let deliver = |order| orders.send(order).map_err(|cause| cause.to_string());
            tokio::select! {
                Some(ending) = OptionFuture::from(is_open.then(|| link.run(reader, writer, deliver))) => {
                    if ending != Ending::Lost {
                        break;
                    }
                    is_open = false;
                    _ = rustix::net::shutdown(&stream, rustix::net::Shutdown::Both);
                }
                Some(next) = accepted.recv() => (stream, is_open) = (next, true),
                () = &mut abandoned => break,
                _ = terminated.recv() => break,
            }
        }
        self.stop().await;
        // Without this answer the client cannot tell whether its own goodbye has arrived.
        _ = timeout(STOP_TIMEOUT, stream.write_all(GOODBYE)).await;
        Ok(stream)
    }

    async fn stop(&self) {
        self.channels.close_all();
        self.calls.lock().unwrap().values().for_each(CancellationToken::cancel);
        self.shells.close();
        let sessions = std::mem::take(&mut *self.sessions.lock().unwrap());
        _ = tokio::join!(
            join_all(sessions.values().map(|it| it.close_unheard())),
            timeout(STOP_TIMEOUT, self.shells.wait())
        );
    }

    async fn dispatch(self: Arc<Self>, mut orders: mpsc::UnboundedReceiver<Order>) {
        while let Some(order) = orders.recv().await {
            match order {
                Order::Call(id, request) if request.is_barrier() => self.call(id, *request).await,
                Order::Call(id, request) => _ = tokio::spawn(self.call(id, *request)),
                Order::Cancel(id) => self.calls.lock().unwrap().get(&id).into_iter().for_each(|it| it.cancel()),
                Order::Channel(id, event) => _ = self.channels.deliver(id, event),
                Order::Answer(id, answer) => self.uplink.answer(id, answer),
            }
        }
    }

    /// Opens the call's channel at once, since the next message may be for that.
    fn call(self: &Arc<Self>, id: u64, request: Request) -> impl Future<Output = ()> + use<> {
        let (daemon, cancelled) = (self.clone(), CancellationToken::new());
        self.calls.lock().unwrap().insert(id, cancelled.clone());
        let work = std::panic::AssertUnwindSafe(self.begin(request, cancelled)).catch_unwind();
        async move {
            let outcome = work.await.unwrap_or_else(|_| Err(Fault::Failed("pinion's helper crashed on it".into())));
            daemon.calls.lock().unwrap().remove(&id);
            if let Err(cause) = daemon.uplink.link.send(&Report::Reply(id, outcome.map(ByteBuf::from))) {
                daemon.uplink.send(&Report::Reply(id, Err(cause.into())));
            }
        }
    }

    fn begin(self: &Arc<Self>, request: Request, cancelled: CancellationToken) -> BoxFuture<'static, Outcome> {
        let daemon = self.clone();
        match request {
            Request::Project { path, settings, tries_sandbox } => async move {
                let (context, uplink) = (daemon.context.clone(), daemon.uplink.clone());
                let (project, watcher) =
                    project::read_and_watch(context, path, settings, tries_sandbox, uplink).await?;
                *daemon.project_watcher.lock().unwrap() = Some(watcher);
                reply(&project)
            }
            .boxed(),
            Request::Open(id, setup) => blocking(move || {
                let (session, opened) = Session::open(id, setup, &daemon.context, daemon.uplink.clone())?;
                daemon.sessions.lock().unwrap().insert(id, session);
                reply(&opened)
            })
            .boxed(),
            Request::Close(id) => async move {
                // It stays listed meanwhile, so that a goodbye waits for it too.
                let session = daemon.sessions.lock().unwrap().get(&id).cloned();
                OptionFuture::from(session.as_ref().map(|session| session.close())).await;
                daemon.sessions.lock().unwrap().remove(&id);
                reply(&())
            }
            .boxed(),
            Request::Connect { channel, port } => {
                ports::connect(self.channels.open(channel), port).map(|done| reply(&done?)).boxed()
            }
            Request::Shell { channel, line } => {
                let shell = processes::start_shell(line, self.channels.open(channel));
                let started = shell.map(|shell| _ = self.shells.spawn(shell));
                async { reply(&started?) }.boxed()
            }
            Request::In(id, action) => match (self.sessions.lock().unwrap().get(&id).cloned(), action) {
                (None, _) => async { Err(Fault::Failed("the session is closed".into())) }.boxed(),
                (Some(session), Action::File(action)) => blocking(move || session.on_file(action, cancelled)).boxed(),
                (Some(session), Action::Sandbox(action)) => session.on_sandbox(action, cancelled).boxed(),
                (Some(session), Action::Snapshot(action)) => session.on_snapshot(action, cancelled).boxed(),
                (Some(session), Action::Start { channel, is_attended, start }) => {
                    session.start(start, is_attended, self.channels.open(channel)).boxed()
                }
            },
        }
    }
}

async fn read_token(stream: &mut UnixStream) -> io::Result<Token> {
    let mut token = Token::default();
    timeout(TOKEN_TIMEOUT, stream.read_exact(&mut token)).await?.map(|_| token)
}

/// Passes on the streams that begin with the token.
async fn accept(listener: UnixListener, token: Token, streams: mpsc::Sender<UnixStream>) {
    loop {
        let Ok((mut stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        let streams = streams.clone();
        tokio::spawn(async move {
            // Hashes are compared in constant time.
            if read_token(&mut stream).await.is_ok_and(|given| blake3::Hash::from(given) == token) {
                _ = streams.send(stream).await;
            }
        });
    }
}
