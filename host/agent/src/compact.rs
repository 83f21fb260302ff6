//! Asks a strategy, checks its answer, and saves it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_trace::SpanKind;
use pinion_types::{Compacted, CompactionReason, Event, Instructions, Message, Usage};
use serde_json::json;

use crate::compaction::{self, Checkpoint, Compactor, Item, Job, Plan, check};
use crate::side_requests::{Purpose, SideRequester};
use crate::{Agent, Error, Hold, Past, Rewrite, Setup, spans};

impl Agent {
    /// Makes the context smaller now. `instructions` say what matters most.
    pub async fn compact(&self, instructions: Option<String>) -> Result<Compacted, Error> {
        let hold = self.hold()?;
        let setup = hold.unless_aborted(self.setup().routed(true)).await.ok_or(Error::Aborted)?;
        let compacted = hold.compact(&setup, CompactionReason::Manual, instructions).await?;
        self.transcript.sync()?;
        Ok(compacted)
    }
}

impl Hold<'_> {
    pub(crate) async fn compact(
        &self,
        setup: &Arc<Setup>,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<Compacted, Error> {
        self.agent.emit(Event::CompactionStart { reason });
        let mut span = spans::of_session(SpanKind::Compaction, "", setup);
        let outcome = span.around(self.plan_and_save(setup, reason, instructions)).await;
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
        self.agent.emit(Event::CompactionEnd {
            reason,
            result: outcome.as_ref().ok().cloned().map(Box::new),
            aborted,
            will_retry: reason == CompactionReason::Overflow && outcome.is_ok(),
            error_message: outcome.as_ref().err().filter(|_| !aborted).map(ToString::to_string),
        });
        outcome
    }

    async fn plan_and_save(
        &self,
        setup: &Arc<Setup>,
        reason: CompactionReason,
        instructions: Option<String>,
    ) -> Result<Compacted, Error> {
        let transcript = &*self.agent.transcript;
        let compactor =
            setup.compactor.clone().ok_or_else(|| Error::Compaction("No compaction strategy is set.".into()))?;
        let messages = transcript.messages();
        let tokens_before = self.agent.tokens_of(&messages, setup);
        let (indexes, items): (Vec<_>, _) = compaction::items(&messages).into_iter().unzip();
        let job = job(setup, Some(reason), items, transcript.past()?, instructions);
        let accept = |plan: Plan| Ok((check::size_after(&job, &plan)?, plan));
        let ((size_after, plan), usage) = self.request_plan(setup, &*compactor, &job, accept).await?;

        let in_transcript = |item: usize| indexes.get(item).copied().unwrap_or(messages.len());
        let Checkpoint { summary, details } = plan.cut.clone().map(|(_, checkpoint)| checkpoint).unwrap_or_default();
        if let Some(usage) = usage.filter(|_| plan.cut.is_none()) {
            transcript.record_usage("compaction", &setup.model, usage)?;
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
        let estimated_tokens_after = size_after + setup.instruction_tokens();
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

    /// Summarises the messages of a branch that is being left. Returns `None` if nothing was said on it.
    pub async fn summarise(
        &self,
        compactor: &dyn Compactor,
        messages: &[Arc<Message>],
        instructions: Option<String>,
    ) -> Result<Option<(Checkpoint, Option<Usage>)>, Error> {
        let items: Vec<_> = compaction::items(messages).into_iter().map(|(_, item)| item).collect();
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
            let (_, checkpoint) = plan.cut.ok_or("it returned no summary")?;
            check::check_summary(&checkpoint).map(|()| checkpoint)
        };
        self.request_plan(&setup, compactor, &job, accept).await.map(Some)
    }

    /// Returns the accepted plan and its cost. If there is no answer to save that with, it is booked here.
    async fn request_plan<T>(
        &self,
        setup: &Arc<Setup>,
        compactor: &dyn Compactor,
        job: &Job,
        accept: impl FnOnce(Plan) -> Result<T, String>,
    ) -> Result<(T, Option<Usage>), Error> {
        let (what, kind) =
            if job.reason.is_some() { ("Compaction", "compaction") } else { ("The branch summary", "branch_summary") };
        let failed =
            |reason: String| Error::Compaction(format!("{what} failed, so the history is unchanged. {reason}"));
        let (listeners, reason, written) = (self.agent.listeners.clone(), job.reason, self.agent.summary_bytes.clone());
        written.store(0, Ordering::Relaxed);
        let access = SideRequester::new(setup.clone(), Purpose::Summary { listeners, reason, written });
        let answer = match self.unless_aborted(compactor.plan(job.clone(), access.clone())).await {
            None => Err(Error::Aborted),
            Some(Err(reason)) => Err(failed(reason)),
            Some(Ok(plan)) => {
                accept(plan).map_err(|fault| failed(format!("The strategy's result was rejected: {fault}.")))
            }
        };
        let usage = Some(*access.spent.lock().unwrap()).filter(|usage| usage.total_tokens > 0);
        if let Some(usage) = usage.filter(|_| answer.is_err()) {
            self.agent.transcript.record_usage(kind, &setup.model, usage)?;
        }
        Ok((answer?, usage))
    }
}

fn job(setup: &Setup, reason: Option<CompactionReason>, items: Vec<Item>, past: Past, focus: Option<String>) -> Job {
    let size = items.iter().map(|item| item.tokens).sum();
    let was_refused = reason == Some(CompactionReason::Overflow);
    let budget = setup.compaction.budget(&setup.model, setup.instruction_tokens(), size, was_refused);
    Job { reason, items, past, budget, instructions: focus.filter(|text| !text.trim().is_empty()) }
}
