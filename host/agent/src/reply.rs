//! Sends one request, and gathers its reply.

use pinion_types::{AssistantMessage, Event, Model, StopReason};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::assembly::Assembly;
use crate::{Failure, FailureKind, Provider, Request, spans};

/// Sends one request. `emit` hears the reply begin and grow. What came before a failure or an abort is kept.
pub async fn stream(
    provider: &dyn Provider,
    request: Request,
    cancel: &CancellationToken,
    emit: impl Fn(&[Event]),
) -> (AssistantMessage, Option<Failure>) {
    let mut span = spans::of_request(&request);
    let (reply, failure) = span.around(gather(provider, request, cancel, emit)).await;
    spans::note_reply(&mut span, &reply, failure.as_ref());
    (reply, failure)
}

async fn gather(
    provider: &dyn Provider,
    request: Request,
    cancel: &CancellationToken,
    emit: impl Fn(&[Event]),
) -> (AssistantMessage, Option<Failure>) {
    let model = request.model.clone();
    let mut assembly = Assembly::new(model.clone(), request.thinking.level);
    emit(&[Event::MessageStart { message: pinion_types::Message::Assistant(assembly.so_far().clone()).into() }]);

    let (sender, mut batches) = mpsc::channel(4);
    let mut completing = provider.complete(request, sender);
    let mut ending = None;
    let ending = loop {
        let batch = tokio::select! {
            biased;
            () = cancel.cancelled() => return (assembly.stopped(StopReason::Aborted, "The request was aborted."), None),
            Some(batch) = batches.recv() => batch,
            result = &mut completing, if ending.is_none() => {
                // Batches sent just before the end are still to be read.
                batches.close();
                ending = Some(result);
                continue;
            }
            () = std::future::ready(()), if ending.is_some() => break ending.expect("the guard checked it"),
        };
        match assembly.apply(batch) {
            Ok(events) => emit(&events),
            Err(failure) => break Err(failure),
        }
    };
    let failure = match ending {
        Ok(completion) if completion.stop_reason == StopReason::Length && had_no_room(assembly.so_far(), &model) => {
            let message = "The context fills the model's window, which left no room for a reply.".into();
            Failure { kind: FailureKind::Overflow, message, retry_after: None }
        }
        Ok(completion) => {
            emit(&assembly.end_open_blocks());
            return (assembly.completed(completion), None);
        }
        Err(failure) => failure,
    };
    (assembly.stopped(StopReason::Error, &failure.message), Some(failure))
}

/// Some servers report an overflow only as a reply that was cut off before it said anything.
fn had_no_room(reply: &AssistantMessage, model: &Model) -> bool {
    let is_silent = reply.text().is_empty() && reply.calls().next().is_none();
    is_silent && reply.usage.total_tokens >= model.context_window - model.context_window / 100
}
