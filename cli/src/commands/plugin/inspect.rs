//! `pinion plugin inspect` and `denials`: what a plugin asks for, and what it was refused.

use std::path::PathBuf;

use anyhow::Result;
use pinion::Options;
use pinion::inspection::{Inspection, content_hash, read_plugin};
use pinion::runtime::Capabilities;
use pinion_console::messages::local_time_ms;
use pinion_console::{print_line, report, shorten};
use serde_json::{Value, json};

/// A stranger wrote the text, so no part of it can fill the screen or pass for a line of ours.
const MAX_LINE_CHARS: usize = 1200;
const MAX_DENIAL_CHARS: usize = 2000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plugin's .wasm file
    file: PathBuf,

    /// Print one JSON object, with the whole manifest
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let bytes = read_plugin(&args.file)?;
    let inspection = Inspection::of(&args.file.display().to_string(), &bytes)?;
    let text = if args.json { as_json(&inspection, &bytes)?.to_string() } else { in_words(&inspection, &bytes) };
    Ok(print_line(&text)?)
}

fn as_json(inspection: &Inspection, bytes: &[u8]) -> Result<Value> {
    let asked = inspection.manifest.asked();
    Ok(json!({
        "hash": content_hash(bytes),
        "bytes": bytes.len(),
        "manifest": serde_json::from_str::<Value>(inspection.manifest_text.trim_start_matches('\u{feff}'))?,
        "capabilities": asked,
        "risks": pinion::inspection::risks(&asked),
        "imports": inspection.imports,
        "exports": inspection.exports,
    }))
}

fn in_words(Inspection { manifest, imports, exports, .. }: &Inspection, bytes: &[u8]) -> String {
    let asked = manifest.asked();
    let by_default = Capabilities::for_a_named_file();
    let capabilities = asked.0.iter().map(|capability| {
        let how = if by_default.covers(capability) { "" } else { "; -e needs --grant" };
        format!("{} ({capability}{how})", capability.in_words())
    });
    let described = |prefix, name, description| format!("{prefix}{name}: {description}");
    let tools = manifest.tools.iter().map(|tool| described("", &tool.definition.name, &tool.definition.description));
    let commands = manifest.commands.iter().map(|command| described("/", &command.name, &command.description));
    let model_ids = manifest.models.iter().filter_map(|model| model.get("id")?.as_str());
    let sections: [(&str, Vec<String>); 11] = [
        ("Tools", tools.collect()),
        ("Model APIs", manifest.providers.iter().map(|provider| provider.api.clone()).collect()),
        ("Models", model_ids.map(|id| format!("{}/{id}", manifest.name)).collect()),
        ("Compaction strategies", manifest.strategies.iter().map(|strategy| strategy.name.clone()).collect()),
        ("Hooks", manifest.hooks.clone()),
        ("Commands", commands.collect()),
        ("Flags", manifest.flags.iter().map(|flag| described("--", &flag.name, &flag.description)).collect()),
        ("Requested permissions", if asked.0.is_empty() { vec!["(none)".into()] } else { capabilities.collect() }),
        ("Risks", pinion::inspection::risks(&asked).into_iter().map(Into::into).collect()),
        ("Imports (these grant no permissions)", imports.clone()),
        ("Exports", exports.clone()),
    ];

    let line = |text: &str| shorten(text, MAX_LINE_CHARS);
    let title = line(&format!("{} {}  {}", manifest.name, manifest.version, manifest.description));
    let mut text = format!("{title}\n{}, {} bytes", content_hash(bytes), bytes.len());
    for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n\n{heading}:");
        text.extend(items.iter().map(|item| format!("\n  {}", line(item))));
    }
    text
}

#[derive(Debug, clap::Args)]
pub struct DenialsArgs {
    /// Show only this plugin's denials
    name: Option<String>,
}

pub fn denials(options: Options, args: DenialsArgs) -> Result<()> {
    let mut denials = pinion::denials(&options.context()?)?;
    denials.retain(|denial| args.name.as_ref().is_none_or(|name| *name == denial.plugin));
    if denials.is_empty() {
        report(&format!("No denials recorded for {}.", args.name.as_deref().unwrap_or("any plugin")));
    }
    for denial in denials {
        let time = local_time_ms(denial.timestamp);
        let line = format!("{time} {} in {}: {}", denial.plugin, denial.workspace, denial.message);
        print_line(&shorten(&line, MAX_DENIAL_CHARS))?;
    }
    Ok(())
}
