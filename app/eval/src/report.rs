//! The report: as tables or JSON on stdout, and as a page in the folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use maud::{Markup, html};
use pinion::types::Usage;
use pinion_console::{exit_code, print_line, table};
use pinion_text::{counted, dollars, milliseconds, tokens};
use serde::Serialize;
use serde_json::json;

use crate::page;
use crate::results::{Outcome, Results, Verdict};

/// Joins folders of results in `into`, and prints their report.
pub fn merge(folders: &[PathBuf], into: &Path, as_json: bool) -> Result<ExitCode> {
    show(&Results::merge(folders, into)?, as_json)
}

pub fn show(results: &Results, as_json: bool) -> Result<ExitCode> {
    let (variants, mut trials) = (by_variant(results), Vec::from_iter(results.outcomes()));
    trials.sort_by_key(|trial| &trial.key.case);
    let missing = results.plan.trials.len() - trials.len();
    let path = page::save(&results.folder, &results.plan.suite, content(&variants, &trials, missing))?;
    let printed = || {
        if as_json {
            let (suite, folder) = (&results.plan.suite, results.folder.to_string_lossy());
            let all =
                json!({"suite": suite, "folder": folder, "variants": variants, "trials": trials, "missing": missing});
            return print_line(&all.to_string());
        }
        table(None, [TRIAL_HEAD.map(str::to_uppercase)].into_iter().chain(trials.iter().copied().map(trial_cells)))?;
        print_line("")?;
        table(None, [VARIANT_HEAD.map(str::to_uppercase)].into_iter().chain(variants.iter().map(variant_cells)))?;
        let rest = format!("{} not run yet, for example in other shards.\n", counted(missing, "planned trial"));
        let rest = if missing > 0 { &*rest } else { "" };
        print_line(&format!("\n{rest}Report and sessions: {}", path.display()))
    };
    exit_code(printed().map_err(Into::into))
}

const VARIANT_HEAD: [&str; 10] =
    ["Variant", "Model", "Pass rate", "95% interval", "Passed", "Outages", "Errors", "Cost", "Tokens", "Time"];
const TRIAL_HEAD: [&str; 8] = ["Case", "Variant", "Try", "Verdict", "Cost", "Tokens", "Time", "Session"];

fn variant_cells(it: &Figures) -> [String; 10] {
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

fn trial_cells(it: &Outcome) -> [String; 8] {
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

fn content(variants: &[Figures], trials: &[&Outcome], missing: usize) -> Markup {
    html! {
        table {
            tr { @for name in VARIANT_HEAD { th { (name) } } }
            @for variant in variants { tr { @for cell in variant_cells(variant) { td { (cell) } } } }
        }
        p {
            "Outages and errors are not counted in the pass rate."
            @if missing > 0 { " " (counted(missing, "planned trial")) " not run yet." }
        }
        h2 { "Trials" }
        table {
            tr { @for name in TRIAL_HEAD { th { (name) } } th { "Output" } }
            @for trial in trials {
                tr class=(format!("{:?}", trial.verdict).to_lowercase()) {
                    @for cell in &trial_cells(trial)[..TRIAL_HEAD.len() - 1] { td { (cell) } }
                    td { @if trial.page.is_some() { a href=(trial.key.session_file("html")) { "open" } } }
                    td { @if !trial.detail.is_empty() { details { summary { "show" } pre { (trial.detail) } } } }
                }
            }
        }
    }
}

/// The z-score of a 95 percent interval.
const Z: f64 = 1.96;

/// What a variant's trials add up to.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures {
    variant: String,
    model: String,
    passed: usize,
    failed: usize,
    outages: usize,
    errors: usize,
    /// The share of passes among the trials that passed or failed.
    pass_rate: Option<f64>,
    interval: Option<(f64, f64)>,
    usage: Usage,
    duration_ms: u64,
}

fn by_variant(results: &Results) -> Vec<Figures> {
    let mut groups = Vec::<Vec<&Outcome>>::new();
    for outcome in results.outcomes() {
        match groups.iter_mut().find(|group| group[0].key.variant == outcome.key.variant) {
            Some(group) => group.push(outcome),
            None => groups.push(vec![outcome]),
        }
    }
    groups.iter().map(|group| Figures::of(group)).collect()
}

impl Figures {
    fn of(outcomes: &[&Outcome]) -> Self {
        let mut cases = BTreeMap::<_, (f64, f64)>::new();
        for outcome in outcomes.iter().filter(|outcome| outcome.verdict.is_final()) {
            let (passes, tries) = cases.entry(&outcome.key.case).or_default();
            (*passes, *tries) = (*passes + f64::from(outcome.verdict == Verdict::Pass), *tries + 1.0);
        }
        let count = |verdict| outcomes.iter().filter(|outcome| outcome.verdict == verdict).count();
        let (pass_rate, interval) = estimate(&Vec::from_iter(cases.into_values())).unzip();
        Self {
            variant: outcomes[0].key.variant.clone(),
            model: outcomes[0].model.clone(),
            passed: count(Verdict::Pass),
            failed: count(Verdict::Fail),
            outages: count(Verdict::Outage),
            errors: count(Verdict::Error),
            pass_rate,
            interval,
            usage: outcomes.iter().map(|outcome| outcome.usage).sum(),
            duration_ms: outcomes.iter().map(|outcome| outcome.duration_ms).fold(0, u64::saturating_add),
        }
    }
}

/// The rate and its Wilson interval, from each case's passes and tries.
///
/// Tries of one case tend to end alike, so they count only for as much as the spread between cases shows.
fn estimate(cases: &[(f64, f64)]) -> Option<(f64, (f64, f64))> {
    let (passes, tries) = cases.iter().fold((0.0, 0.0), |(passes, tries), case| (passes + case.0, tries + case.1));
    let rate = Some(passes / tries).filter(|rate| rate.is_finite())?;
    let variance = cases.iter().map(|(passes, tries)| (passes - rate * tries).powi(2)).sum::<f64>() / tries.powi(2);
    let size = (rate * (1.0 - rate) / variance).max(cases.len() as f64).min(tries);
    let (middle, scale) = (rate + Z * Z / (2.0 * size), 1.0 + Z * Z / size);
    let reach = Z * (rate * (1.0 - rate) / size + (Z / (2.0 * size)).powi(2)).sqrt();
    Some((rate, (((middle - reach) / scale).max(0.0), ((middle + reach) / scale).min(1.0))))
}

#[cfg(test)]
mod tests {
    fn percents(cases: &[(f64, f64)]) -> [f64; 3] {
        let (rate, (low, high)) = super::estimate(cases).unwrap();
        [rate, low, high].map(|part| (part * 100.0).round())
    }

    #[test]
    fn single_tries_get_wilsons_interval_and_repeats_that_end_alike_add_nothing() {
        let eight_of_ten = |tries| [vec![(tries, tries); 8], vec![(0.0, tries); 2]].concat();
        assert_eq!(percents(&eight_of_ten(1.0)), [80.0, 49.0, 94.0]);
        assert_eq!(percents(&eight_of_ten(5.0)), [80.0, 49.0, 94.0]);
        assert_eq!(percents(&[(4.0, 5.0); 10]), [80.0, 67.0, 89.0]);
        assert_eq!(percents(&[(3.0, 3.0); 10]), [100.0, 72.0, 100.0]);
        assert_eq!(super::estimate(&[]), None);
    }
}
