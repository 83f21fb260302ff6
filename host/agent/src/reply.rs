//! Sends one request, and gathers its reply.

use pinion_types::{AssistantMessage, Event, Message, Model, StopReason};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::refusal::ReductionSearch;
use crate::reply_builder::ReplyBuilder;
use crate::{Failure, FailureKind, Provider, Request, spans};

/// Why a reply with no text and no call counts as failed.
pub(crate) const EMPTY_REPLY: &str = "The model's reply was empty.";

/// Sends one request. `emit` hears the reply begin and grow. What came before a failure or an abort is kept.
pub async fn stream(
    provider: &dyn Provider,
    request: Request,
    cancel: &CancellationToken,
    emit: impl Fn(&[Event]),
) -> (AssistantMessage, Option<Failure>) {
    let builder = ReplyBuilder::new(&request);
    emit(&[Event::MessageStart { message: Message::Assistant(builder.message.clone()).into() }]);
    send(provider, request, builder, cancel, &emit).await
}

/// Streams the reply of a turn. An empty reply fails, and what the provider refuses in the history
/// is left out. `has_compacted` says that a compaction has had its chance, and `warn` hears what was left out.
///
/// Failures are rare, so `request` makes the request again in place of every turn's keeping a copy.
pub(crate) async fn stream_turn(
    provider: &dyn Provider,
    request: impl Fn() -> Request,
    cancel: &CancellationToken,
    has_compacted: bool,
    emit: impl Fn(&[Event]),
    warn: impl Fn(&str),
) -> (AssistantMessage, Option<Failure>) {
    let (mut reply, mut failure) = stream(provider, request(), cancel, &emit).await;
    // Listeners have heard nothing yet of a reply with no content, so another can take its place.
    if let Some(refusal) = failure.clone().filter(|_| reply.content.is_empty() && reply.usage.total_tokens == 0)
        && let request = request()
        && let Some(mut search) = ReductionSearch::after(&refusal, request.context.clone(), has_compacted)
    {
        let mut last = refusal.clone();
        while let Some(context) = search.next(&last) {
            let smaller = Request { context, ..request.clone() };
            let tried = send(provider, smaller, ReplyBuilder::new(&request), cancel, &emit).await;
            let is_refused = |failure: &&Failure| failure.kind == refusal.kind || !failure.is_transient();
            if let Some(again) = tried.1.as_ref().filter(is_refused).filter(|_| tried.0.content.is_empty()) {
                last = again.clone();
                continue;
            }
            (reply, failure) = tried;
            if reply.is_complete() {
                search.current.save_in(&mut reply);
                warn(&search.describe(&refusal));
            }
            break;
        }
    }
    if reply.stop_reason == StopReason::Stop && reply.text().trim().is_empty() {
        (reply.stop_reason, reply.error_message) = (StopReason::Error, Some(EMPTY_REPLY.into()));
        failure = Some(Failure { kind: FailureKind::Transient, message: EMPTY_REPLY.into(), retry_after: None });
    }
    (reply, failure)
}

async fn send(
    provider: &dyn Provider,
    request: Request,
    builder: ReplyBuilder,
    cancel: &CancellationToken,
    emit: impl Fn(&[Event]),
) -> (AssistantMessage, Option<Failure>) {
    let mut span = spans::of_request(&request);
    let (reply, failure) = span.around(gather(provider, request, builder, cancel, emit)).await;
    spans::record_reply(&mut span, &reply, failure.as_ref());
    (reply, failure)
}

async fn gather(
    provider: &dyn Provider,
    request: Request,
    mut builder: ReplyBuilder,
    cancel: &CancellationToken,
    emit: impl Fn(&[Event]),
) -> (AssistantMessage, Option<Failure>) {
    let model = request.model.clone();
    let (sender, mut batches) = mpsc::channel(4);
    let mut completing = provider.complete(request, sender);
    let mut ending = None;
    let ending = loop {
        let batch = tokio::select! {
            biased;
            () = cancel.cancelled() => return (builder.stopped(StopReason::Aborted, "The request was aborted."), None),
            Some(batch) = batches.recv() => batch,
            result = &mut completing, if ending.is_none() => {
                // Batches sent just before the end are still to be read.
                batches.close();
                ending = Some(result);
                continue;
            }
            () = std::future::ready(()), if ending.is_some() => break ending.expect("the guard checked it"),
        };
        match builder.apply(batch) {
            Ok(events) => emit(&events),
            Err(failure) => break Err(failure),
        }
    };
    let failure = match ending {
        Ok(completion) if completion.stop_reason == StopReason::Length && filled_window(&builder.message, &model) => {
            let message = "The model's context window is full, leaving no room for a reply.".into();
            Failure { kind: FailureKind::Overflow, message, retry_after: None }
        }
        Ok(completion) => {
            emit(&builder.end_open_blocks());
            return (builder.completed(completion), None);
        }
        Err(failure) => failure,
    };
    (builder.stopped(StopReason::Error, &failure.message), Some(failure))
}

/// Some servers report an overflow only as a reply that was cut off before it said anything.
fn filled_window(reply: &AssistantMessage, model: &Model) -> bool {
    let is_silent = reply.text().is_empty() && reply.calls().next().is_none();
    is_silent && reply.usage.total_tokens >= model.context_window - model.context_window / 100
}
