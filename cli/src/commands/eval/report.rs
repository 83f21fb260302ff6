//! The report: as tables or JSON on stdout, and as a page in the folder.

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::figures::{self, Figures};
use super::page;
use super::results::{Outcome, Results};
use crate::output::{self, dollars, milliseconds, print_line, tokens};

pub const VARIANT_HEAD: [&str; 10] =
    ["Variant", "Model", "Pass rate", "95% interval", "Passed", "Outages", "Errors", "Cost", "Tokens", "Time"];
pub const TRIAL_HEAD: [&str; 8] = ["Case", "Variant", "Try", "Verdict", "Cost", "Tokens", "Time", "Session"];

pub fn variant_cells(it: &Figures) -> [String; 10] {
    let percent = |part: f64| (part * 100.0).round();
    [
        it.variant.clone(),
        it.model.clone(),
        it.pass_rate.map_or("-".into(), |rate| format!("{}%", percent(rate))),
        it.interval.map_or("-".into(), |(low, high)| format!("{}–{}", percent(low), percent(high))),
        format!("{} of {}", it.passed, it.passed + it.failed),
        it.outages.to_string(),
        it.errors.to_string(),
        dollars(it.usage.cost.total),
        tokens(it.usage.total_tokens),
        milliseconds(it.duration_ms),
    ]
}

pub fn trial_cells(it: &Outcome) -> [String; 8] {
    [
        it.key.case.clone(),
        it.key.variant.clone(),
        it.key.repeat.to_string(),
        it.word(),
        dollars(it.usage.cost.total),
        tokens(it.usage.total_tokens),
        milliseconds(it.duration_ms),
        it.session.clone().unwrap_or_default(),
    ]
}

pub fn show(results: &Results, as_json: bool) -> Result<ExitCode> {
    let (variants, mut trials) = (figures::of(results), Vec::from_iter(results.outcomes()));
    trials.sort_by_key(|trial| &trial.key.case);
    let (path, missing) = (results.folder.join("report.html"), results.plan.trials.len() - trials.len());
    let html = page::of(&results.plan.suite, &variants, &trials, missing);
    pinion_files::replace(&path, html.as_bytes()).with_context(|| format!("{} cannot be written", path.display()))?;
    let printed = || {
        if as_json {
            let (suite, folder) = (&results.plan.suite, results.folder.to_string_lossy());
            let all =
                json!({"suite": suite, "folder": folder, "variants": variants, "trials": trials, "missing": missing});
            return print_line(&all.to_string());
        }
        output::table(
            [TRIAL_HEAD.map(str::to_uppercase)].into_iter().chain(trials.iter().map(|it| trial_cells(it))).collect(),
        )?;
        print_line("")?;
        output::table(
            [VARIANT_HEAD.map(str::to_uppercase)].into_iter().chain(variants.iter().map(variant_cells)).collect(),
        )?;
        let rest = if missing > 0 {
            format!("{missing} more trial(s) are planned, such as those of other shards.\n")
        } else {
            String::new()
        };
        print_line(&format!("\n{rest}The report and the sessions: {}", path.display()))
    };
    crate::commands::exit_code(printed().map_err(Into::into))
}
