//! The frame of a report's page, which has no script and loads nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub const FILE: &str = "report.html";

const STYLE: &str = "
    :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
    body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
    table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
    th, td { padding: .3rem .7rem .3rem 0; border-bottom: 1px solid #8884; text-align: left; vertical-align: top }
    pre { white-space: pre-wrap; overflow-wrap: anywhere; font-size: 13px }
    td pre { max-width: 30rem }
    ins, del { text-decoration: none }
    tr.pass td:nth-child(4), .passed, ins { color: light-dark(#1a7f37, #56d364) }
    tr.fail td:nth-child(4), .failed, del { color: light-dark(#cf222e, #ff7b72) }
    tr:is(.outage, .error) td:nth-child(4), :not(tr):is(.error, .limit) { color: light-dark(#9a6700, #e3b341) }";

/// Saves the page in `folder`, and returns its path.
pub fn save(folder: &Path, title: &str, content: Markup) -> Result<PathBuf> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(STYLE)) }
            }
            body { h1 { (title) } (content) }
        }
    };
    let path = folder.join(FILE);
    pinion_files::replace(&path, page.0.as_bytes()).with_context(|| format!("Cannot write {}", path.display()))?;
    Ok(path)
}
