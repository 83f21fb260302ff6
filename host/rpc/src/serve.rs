//! Takes a client's records until they end, with many commands under way at once.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{FutureExt, LocalBoxFuture};
use futures::stream::{FuturesUnordered, Stream, StreamExt};
use pinion::Options;
use serde::Deserialize;
use serde_json::Value;

use crate::driver::Driver;
use crate::{Command, Input, Record, Sink};

/// Each holds its record, and maybe a process.
const MAX_PENDING: usize = 1024;
/// What has begun gets this long after the end of the input.
const GRACE: Duration = Duration::from_secs(3);

/// Opens a session and serves one client. `input` holds each record, or why a line is none.
///
/// When `stop` returns, and soon after the input ends, all work is aborted and the session is closed.
pub async fn serve(
    options: Options,
    input: impl Stream<Item = Result<Value, String>>,
    sink: Arc<dyn Sink>,
    stop: impl Future<Output = ()>,
) -> pinion::Result<()> {
    let driver = Driver::open(options, sink.clone())?;
    let (mut input, mut stop, mut grace) = (pin!(input), pin!(stop), pin!(tokio::time::sleep(Duration::MAX)));
    let (mut pending, mut is_open) = (FuturesUnordered::<LocalBoxFuture<()>>::new(), true);
    pending.push(driver.start().boxed_local());
    while is_open || !pending.is_empty() {
        tokio::select! {
            // Each command is begun before the next is read, so that they take effect in order.
            biased;
            () = &mut stop => break,
            Some(()) = pending.next() => {}
            () = &mut grace => break,
            () = driver.plugin_prompted() => pending.push(driver.run_what_waits().boxed_local()),
            record = input.next(), if is_open => match record.map(|record| admit(record, pending.len())) {
                Some(Ok((name, input))) => pending.push(driver.handle(name, input).boxed_local()),
                Some(Err(refusal)) => sink.record(*refusal),
                None => {
                    is_open = false;
                    driver.dialogs.close();
                    grace.as_mut().reset(tokio::time::Instant::now() + GRACE);
                }
            },
        }
    }
    driver.shut_down();
    while pending.next().await.is_some() {}
    driver.session().close().await
}

fn admit(record: Result<Value, String>, pending: usize) -> Result<(String, Input), Box<Record>> {
    let record = record.map_err(|problem| Record::failure(None, "parse", problem))?;
    let name = record["type"].as_str().unwrap_or("parse");
    let refusal = |error| Record::failure(record.get("id").cloned(), name, error);
    let input = Input::deserialize(&record).map_err(|cause| match cause.to_string() {
        cause if cause.starts_with(&format!("unknown variant `{name}`")) => refusal(format!("Unknown command: {name}")),
        cause => refusal(format!("That is no command: {cause}.")),
    })?;
    use Command::{Abort, AbortBash, AnswerSandboxRequest, ExtensionUiResponse};
    let ends_others = matches!(input.command, Abort | AbortBash | AnswerSandboxRequest { .. } | ExtensionUiResponse(_));
    if pending >= MAX_PENDING * if ends_others { 2 } else { 1 } {
        return Err(refusal(format!("{MAX_PENDING} commands are under way. Wait for their responses.")).into());
    }
    Ok((name.into(), input))
}
