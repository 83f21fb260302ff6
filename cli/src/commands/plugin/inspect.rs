//! `pinion plugin inspect`.

use std::path::PathBuf;

use anyhow::Result;
use pinion::runtime::{Capabilities, Inspection, content_hash, read_plugin};
use serde_json::{Value, json};

use crate::output;

/// A stranger wrote the text, so no part of it can fill the screen or pass for a line of ours.
const MAX_LINE_CHARS: usize = 1200;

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
    Ok(output::print_line(&text)?)
}

fn as_json(inspection: &Inspection, bytes: &[u8]) -> Result<Value> {
    let asked = inspection.manifest.asked();
    Ok(json!({
        "hash": content_hash(bytes),
        "bytes": bytes.len(),
        "manifest": serde_json::from_str::<Value>(inspection.manifest_text.trim_start_matches('\u{feff}'))?,
        "capabilities": asked,
        "risks": asked.risks(),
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
    let model_ids = manifest.models.iter().filter_map(|model| model.get("id")?.as_str());
    let sections: [(&str, Vec<String>); 11] = [
        ("Tools", tools.collect()),
        ("Model APIs", manifest.providers.iter().map(|provider| provider.api.clone()).collect()),
        ("Models", model_ids.map(|id| format!("{}/{id}", manifest.name)).collect()),
        ("Compaction strategies", manifest.strategies.iter().map(|strategy| strategy.name.clone()).collect()),
        ("Hooks", manifest.hooks.clone()),
        (
            "Commands",
            manifest.commands.iter().map(|command| described("/", &command.name, &command.description)).collect(),
        ),
        ("Flags", manifest.flags.iter().map(|flag| described("--", &flag.name, &flag.description)).collect()),
        ("It asks to", if asked.0.is_empty() { vec!["use no capability".into()] } else { capabilities.collect() }),
        ("Risks", asked.risks().into_iter().map(Into::into).collect()),
        ("Imports, which grant nothing", imports.clone()),
        ("Exports", exports.clone()),
    ];

    let line = |text: &str| output::one_line(text, MAX_LINE_CHARS);
    let title = line(&format!("{} {}  {}", manifest.name, manifest.version, manifest.description));
    let mut text = format!("{title}\n{}, {} bytes", content_hash(bytes), bytes.len());
    for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        text += &format!("\n\n{heading}:");
        text.extend(items.iter().map(|item| format!("\n  {}", line(item))));
    }
    text
}
