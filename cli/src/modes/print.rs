//! `-p`: the last reply on stdout, and nothing else.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;
use pinion::AgentSession;
use pinion::types::{Event, StopReason};

use super::prompts::{Series, over_budget};
use super::{Ending, Prompt, output_failed, run_prompts};
use crate::{output, signals};

pub async fn run(session: &AgentSession, prompts: Vec<Prompt>) -> anyhow::Result<ExitCode> {
    session
        .agent()
        .subscribe(Arc::new(|events| events.iter().filter_map(remark).for_each(|remark| output::report(&remark))));
    let series = match run_prompts(session, prompts, &signals::listen()?).await? {
        Ending::Settled(series) => series,
        Ending::Stopped(code) => return Ok(code),
    };
    series.check_request()?;
    let Series { last, limit } = series;
    let reply = last.map(|last| last.reply().clone()).unwrap_or_default();
    let text = reply.text();
    if !text.is_empty()
        && let Err(cause) = output::print_line(&text)
    {
        return Ok(output_failed(&cause).into());
    }
    if let Some(limit) = limit {
        return Ok(over_budget(session, limit));
    }
    if reply.stop_reason == StopReason::Length {
        bail!(
            "The reply was cut off at the model's output limit. Ask for the rest with -c, or raise maxTokens in models.json."
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// Why the run takes longer than it should.
pub fn remark(event: &Event) -> Option<String> {
    match event {
        Event::AutoRetryStart { attempt, max_attempts, delay_ms, error_message }
        | Event::SummarizationRetryScheduled { attempt, max_attempts, delay_ms, error_message } => {
            Some(format!("{error_message} Retry {attempt} of {max_attempts} in {} s.", *delay_ms as f64 / 1000.0))
        }
        Event::CompactionEnd { result: Some(result), .. } => Some(format!(
            "Compacted the context from {} to about {} tokens.",
            result.tokens_before, result.estimated_tokens_after
        )),
        Event::CompactionEnd { error_message, .. } => error_message.clone(),
        _ => None,
    }
}
