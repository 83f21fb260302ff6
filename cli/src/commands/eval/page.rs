//! The report as one page, which has no script and loads nothing.

use maud::{DOCTYPE, PreEscaped, html};

use super::figures::Figures;
use super::report::{TRIAL_HEAD, VARIANT_HEAD, trial_cells, variant_cells};
use super::results::Outcome;

const STYLE: &str = "
    :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
    body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
    table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
    th, td { padding: .3rem .7rem .3rem 0; border-bottom: 1px solid #8884; text-align: left; vertical-align: top }
    pre { white-space: pre-wrap; overflow-wrap: anywhere; max-width: 30rem }
    .pass td:nth-child(4) { color: light-dark(#1a7f37, #56d364) }
    .fail td:nth-child(4) { color: light-dark(#cf222e, #ff7b72) }
    .outage td:nth-child(4), .error td:nth-child(4) { color: light-dark(#9a6700, #e3b341) }";

pub fn of(suite: &str, variants: &[Figures], trials: &[&Outcome], missing: usize) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (suite) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (suite) }
                table {
                    tr { @for name in VARIANT_HEAD { th { (name) } } }
                    @for variant in variants { tr { @for cell in variant_cells(variant) { td { (cell) } } } }
                }
                p {
                    "Outages and errors are not counted in the pass rate."
                    @if missing > 0 { " " (missing) " more trial(s) are planned." }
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
    };
    page.into_string()
}
