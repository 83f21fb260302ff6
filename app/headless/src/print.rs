//! `-p`: the last reply on stdout, and nothing else.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::ensure;
use pinion::types::{Event, StopReason};
use pinion_console::{output_failed, print_line, report, signals};

use crate::prompts::{Prompt, Series, over_budget};
use crate::run::Run;

/// Runs the prompts, and prints the last reply.
pub async fn run(run: &Run, prompts: Vec<Prompt>) -> anyhow::Result<ExitCode> {
    let listener = Arc::new(|events: &[Event]| events.iter().filter_map(remark).for_each(|remark| report(&remark)));
    let series = match run.finish(prompts, listener, &signals::listen()?).await? {
        ControlFlow::Continue(series) => series,
        ControlFlow::Break(code) => return Ok(code),
    };
    series.check_request()?;
    let Series { last, limit } = series;
    let reply = last.map(|last| last.reply().clone()).unwrap_or_default();
    let text = run.session().result().unwrap_or_else(|| reply.text());
    if !text.is_empty()
        && let Err(cause) = print_line(&text)
    {
        return Ok(output_failed(&cause).into());
    }
    if let Some(limit) = limit {
        return Ok(over_budget(&run.session(), limit));
    }
    ensure!(
        reply.stop_reason != StopReason::Length,
        "The reply was cut off at the model's output limit. Ask for the rest with -c, or raise maxTokens in models.json."
    );
    Ok(ExitCode::SUCCESS)
}

/// Explains an event that delays the run: a retry or a compaction.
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
