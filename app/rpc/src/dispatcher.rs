//! Takes a client's commands until they end, with many under way at once.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{FutureExt, LocalBoxFuture};
use futures::stream::{FuturesUnordered, Stream, StreamExt};
use pinion::{AgentSession, Options, StepRequest, StepSender};
use tokio::sync::mpsc;

use crate::dialogs::Dialogs;
use crate::driver::Driver;
use crate::{Audience, Command, Input, Record, Refusal, Response, Sink};

/// Pending commands are limited, since each holds its record and maybe a process.
const MAX_PENDING: usize = 1024;
/// Commands that have begun get this long after the end of the input.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(3);

/// What becomes of the work that is under way at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The work is aborted, as if by the user.
    Abort,
    /// The work is dropped as a crash would drop it, so that the run can be picked up later.
    Suspend,
}

/// Stands between a session and its clients. It is made first, since opening a session can warn.
pub struct Dispatcher {
    dialogs: Arc<Dialogs>,
    steps: (StepSender, mpsc::UnboundedReceiver<StepRequest>),
}

impl Dispatcher {
    /// Makes a dispatcher that sends all records to `sink`.
    pub fn new(sink: Arc<dyn Sink>, audience: Audience) -> Self {
        Self { dialogs: Arc::new(Dialogs::new(sink, audience)), steps: mpsc::unbounded_channel() }
    }

    /// Makes a session's dialogs and notices come here. The notices also go where they went before.
    pub fn configure(&self, options: Options) -> Options {
        let (elsewhere, dialogs) = (options.notices.clone(), self.dialogs.clone());
        let notices = Arc::new(move |notice| {
            dialogs.forward(&notice);
            elsewhere(notice);
        });
        // A terminal takes its plugins' steps itself.
        let steps = (!self.dialogs.has_screens()).then(|| self.steps.0.clone());
        Options { ui: Some(self.dialogs.clone()), notices, steps, ..options }
    }

    /// Carries out `input` on a session with [configured](Self::configure) options. An error in it is sent as it is.
    ///
    /// When `stop` returns, and soon after the input ends, the session is closed.
    pub async fn drive(
        self,
        session: Arc<AgentSession>,
        input: impl Stream<Item = Result<Input, Response>>,
        stop: impl Future<Output = Ending>,
    ) -> pinion::Result<()> {
        let (driver, mut steps) = (Driver::new(session, self.dialogs), self.steps.1);
        let (mut input, mut stop, mut grace) = (pin!(input), pin!(stop), pin!(tokio::time::sleep(Duration::MAX)));
        let (mut pending, mut is_open) = (FuturesUnordered::<LocalBoxFuture<()>>::new(), true);
        let mut publishing = pin!(driver.keep_publishing());
        pending.push(driver.start().boxed_local());
        while is_open || !pending.is_empty() {
            tokio::select! {
                // Each command is begun before the next is read, so that they take effect in order.
                biased;
                ending = &mut stop => {
                    if ending == Ending::Suspend {
                        pending.clear();
                    }
                    break;
                }
                Some(()) = pending.next() => {}
                () = &mut grace => break,
                () = driver.quit.notified() => break,
                Some(request) = steps.recv() => pending.push(driver.take_step(request).boxed_local()),
                () = &mut publishing => {}
                () = driver.plugin_prompted() => pending.push(driver.run_pending().boxed_local()),
                next = input.next(), if is_open => match next.map(|input| admit(input?, pending.len())) {
                    Some(Ok(input)) => pending.push(driver.handle(input).boxed_local()),
                    Some(Err(refusal)) => driver.dialogs.sink.record(Record::Response(refusal)),
                    None => {
                        is_open = false;
                        driver.dialogs.close();
                        grace.as_mut().reset(tokio::time::Instant::now() + SHUTDOWN_GRACE);
                    }
                },
            }
        }
        driver.shut_down();
        while pending.next().await.is_some() {}
        driver.session().close().await
    }
}

/// Opens a session and serves one program. `input` is as for [`Dispatcher::drive`].
pub async fn serve(
    options: Options,
    input: impl Stream<Item = Result<Input, Response>>,
    sink: Arc<dyn Sink>,
    stop: impl Future<Output = ()>,
) -> pinion::Result<()> {
    let dispatcher = Dispatcher::new(sink, Audience::Program);
    let session = Arc::new(AgentSession::open(dispatcher.configure(options))?);
    dispatcher.drive(session, input, stop.map(|()| Ending::Abort)).await
}

fn admit(input: Input, pending: usize) -> Result<Input, Response> {
    use Command::{Abort, AbortBash, AnswerSandboxRequest, ExtensionUiResponse, Interrupt};
    let ends_others =
        matches!(input.command, Abort | AbortBash | Interrupt | AnswerSandboxRequest { .. } | ExtensionUiResponse(_));
    if pending >= MAX_PENDING * if ends_others { 2 } else { 1 } {
        let problem = format!("{MAX_PENDING} commands are already pending. Wait for their responses.");
        return Err(Refusal::new(input.command.name(), problem).answering(input.id));
    }
    Ok(input)
}
