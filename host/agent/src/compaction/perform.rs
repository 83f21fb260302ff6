//! Asks a strategy, checks its answer, and saves it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use pinion_trace::SpanKind;
use pinion_types::{Compacted, CompactionReason, Event, Instructions, Message, Usage};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::estimate::instruction_tokens;
use super::{Checkpoint, Compactor, Item, Job, Plan, check, context_tokens, items};
use crate::model_access::{Asker, Purpose};
use crate::{Agent, Error, Hold, Past, Rewrite, Setup, spans};

pub(crate) async fn perform(
    agent: &Agent,
    setup: &Arc<Setup>,
    cancel: &CancellationToken,
    reason: CompactionReason,
    instructions: Option<String>,
) -> Result<Compacted, Error> {
    agent.emit(Event::CompactionStart { reason });
    let mut span = spans::of_session(SpanKind::Compaction, "", setup);
    let outcome = span.around(compact(agent, setup, cancel, reason, instructions)).await;
    span.set(|| {
        let sizes = outcome.as_ref().ok().map(|done| (done.tokens_before, done.estimated_tokens_after)).unzip();
        [
            ("pinion.compaction.reason", json!(reason)),
            ("pinion.compaction.tokens_before", json!(sizes.0)),
            ("pinion.compaction.tokens_after", json!(sizes.1)),
        ]
    });
    if let Err(Error::Compaction(reason)) = &outcome {
        span.fail("compaction_error", reason);
    }
    let aborted = matches!(outcome, Err(Error::Aborted));
    agent.emit(Event::CompactionEnd {
        reason,
        result: outcome.as_ref().ok().cloned().map(Box::new),
        aborted,
        will_retry: reason == CompactionReason::Overflow && outcome.is_ok(),
        error_message: outcome.as_ref().err().filter(|_| !aborted).map(ToString::to_string),
    });
    outcome
}

async fn compact(
    agent: &Agent,
    setup: &Arc<Setup>,
    cancel: &CancellationToken,
    reason: CompactionReason,
    instructions: Option<String>,
) -> Result<Compacted, Error> {
    let transcript = &*agent.transcript;
    let compactor =
        setup.compactor.clone().ok_or_else(|| Error::Compaction("No compaction strategy is set.".into()))?;
    let (messages, tokens_before) = (transcript.messages(), context_tokens(transcript, setup));
    let (indexes, items): (Vec<_>, _) = items::of(&messages).into_iter().unzip();
    let job = job(setup, Some(reason), items, transcript.past()?, instructions);
    let accept = |plan: Plan| Ok((check::size_after(&job, &plan)?, plan));
    let ((size_after, plan), usage) = consult(agent, setup, cancel, &*compactor, &job, accept).await?;

    let in_transcript = |item: usize| indexes.get(item).copied().unwrap_or(messages.len());
    let Checkpoint { summary, details } = plan.cut.clone().map(|(_, checkpoint)| checkpoint).unwrap_or_default();
    if let Some(usage) = usage.filter(|_| plan.cut.is_none()) {
        transcript.book("compaction", &setup.model, usage)?;
    }
    let mut edits: Vec<_> = plan.edits.into_iter().map(|(item, content)| (in_transcript(item), content)).collect();
    // A kill part of the way then leaves at worst a result with no call, which is never sent.
    edits.sort_by_key(|(index, _)| *index);
    let edited_messages = edits.len();
    let first_kept_entry_id = transcript.rewrite(Rewrite {
        edits,
        cut: plan.cut.map(|(item, checkpoint)| (in_transcript(item), checkpoint)),
        instructions: Arc::new(Message::System(setup.instructions().declare(&Instructions::default()))),
        tokens_before,
        usage,
    })?;
    let estimated_tokens_after = size_after + instruction_tokens(setup);
    Ok(Compacted {
        summary,
        first_kept_entry_id,
        tokens_before,
        estimated_tokens_after,
        edited_messages,
        usage,
        details,
    })
}

impl Hold<'_> {
    /// Summarises the messages of a branch that is being left. `None` if nothing was said on it.
    pub async fn summarise(
        &self,
        compactor: &dyn Compactor,
        messages: &[Arc<Message>],
        instructions: Option<String>,
    ) -> Result<Option<(Checkpoint, Option<Usage>)>, Error> {
        let items: Vec<_> = items::of(messages).into_iter().map(|(_, item)| item).collect();
        if items.is_empty() {
            return Ok(None);
        }
        let checkpoint = messages.iter().find_map(|message| match &**message {
            Message::CompactionSummary(cut) => Some(Checkpoint { summary: cut.summary.clone(), details: None }),
            _ => None,
        });
        let setup = self.unless_aborted(self.agent.setup().routed(true)).await.ok_or(Error::Aborted)?;
        let job = job(&setup, None, items, Past { first_request: None, checkpoint }, instructions);
        let accept = |plan: Plan| {
            let (_, checkpoint) = plan.cut.ok_or("it gave no summary")?;
            check::check_summary(&checkpoint).map(|()| checkpoint)
        };
        consult(self.agent, &setup, &self.cancel, compactor, &job, accept).await.map(Some)
    }
}

fn job(
    setup: &Setup,
    reason: Option<CompactionReason>,
    items: Vec<Item>,
    past: Past,
    instructions: Option<String>,
) -> Job {
    let size = items.iter().map(|item| item.tokens).sum();
    let was_refused = reason == Some(CompactionReason::Overflow);
    let budget = setup.compaction.budget(&setup.model, instruction_tokens(setup), size, was_refused);
    Job { reason, items, past, budget, instructions: instructions.filter(|text| !text.trim().is_empty()) }
}

/// Also returns what it cost. If there is no answer to save that with, it is booked here.
async fn consult<T>(
    agent: &Agent,
    setup: &Arc<Setup>,
    cancel: &CancellationToken,
    compactor: &dyn Compactor,
    job: &Job,
    accept: impl FnOnce(Plan) -> Result<T, String>,
) -> Result<(T, Option<Usage>), Error> {
    let (what, kind) =
        if job.reason.is_some() { ("Compaction", "compaction") } else { ("The branch summary", "branch_summary") };
    let failed = |reason: String| Error::Compaction(format!("{what} failed, and the history is as it was. {reason}"));
    let (listeners, reason, written) = (agent.listeners.clone(), job.reason, agent.summary_bytes.clone());
    written.store(0, Ordering::Relaxed);
    let access = Arc::new(Asker {
        setup: setup.clone(),
        purpose: Purpose::Summary { listeners, reason, written },
        spent: Mutex::default(),
    });
    let answer = match cancel.run_until_cancelled(compactor.plan(job.clone(), access.clone())).await {
        None => Err(Error::Aborted),
        Some(Err(reason)) => Err(failed(reason)),
        Some(Ok(plan)) => accept(plan).map_err(|fault| failed(format!("The strategy's answer was refused: {fault}."))),
    };
    let usage = Some(*access.spent.lock().unwrap()).filter(|usage| usage.total_tokens > 0);
    if let Some(usage) = usage.filter(|_| answer.is_err()) {
        agent.transcript.book(kind, &access.setup.model, usage)?;
    }
    Ok((answer?, usage))
}
