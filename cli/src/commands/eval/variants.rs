//! The ways of running the agent that are compared.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use pinion::types::Object;
use pinion::{AgentSession, Options, SandboxMode, SessionChoice};
use serde::Deserialize;
use serde_json::json;

use super::scratch::Scratch;
use super::suite::{Suite, part};
use crate::flags::AgentFlags;

const FILE: &str = "variants.json";

pub struct Variant {
    pub name: String,
    pub options: Options,
    pub model: String,
    /// Of what it is made from, so that results of another are not taken for its own.
    pub hash: blake3::Hash,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    flags: Vec<String>,
    settings: Object,
}

#[derive(Parser)]
#[command(name = "a variant", no_binary_name = true, disable_help_flag = true, args_override_self = true)]
struct Flags {
    #[command(flatten)]
    agent: AgentFlags,
}

/// Those of `--variant`, or else those of the suite, or else `base` alone.
pub fn read(suite: &Suite, given: &[String], base: &Options, scratch: &Scratch) -> Result<Vec<Arc<Variant>>> {
    let mut entries = Vec::<(String, Entry, &Path)>::new();
    for text in given {
        let parts = text.split_once('=').and_then(|(name, flags)| Some((name, shlex::split(flags)?)));
        let (name, flags) = parts
            .filter(|(name, _)| !name.is_empty() && !name.starts_with('-'))
            .context("Give a variant like --variant 'small=--model haiku'.")?;
        ensure!(entries.iter().all(|(other, ..)| other != name), "Two variants are named {name}. Rename one.");
        entries.push((name.to_owned(), Entry { flags, ..Entry::default() }, &*base.workspace));
    }
    if let Some(file) = part(&suite.folder, FILE).filter(|_| given.is_empty()) {
        for (name, entry) in pinion::read_json::<Object>(&file)? {
            let entry =
                serde_json::from_value(entry).with_context(|| format!("{}: in the variant {name}", file.display()))?;
            entries.push((name, entry, &*suite.folder));
        }
    }
    if entries.is_empty() {
        entries.push(("default".into(), Entry::default(), &*base.workspace));
    }
    let variant = |(name, entry, folder): (String, _, _)| {
        Variant::new(&name, entry, folder, base, scratch)
            .map(Arc::new)
            .with_context(|| format!("The variant {name} cannot run"))
    };
    entries.into_iter().map(variant).collect()
}

impl Variant {
    /// It opens a session, so that a wrong model or plugin is found before any trial.
    fn new(
        name: &str,
        Entry { flags, settings }: Entry,
        folder: &Path,
        base: &Options,
        scratch: &Scratch,
    ) -> Result<Self> {
        let parsed = Flags::try_parse_from(&flags).map_err(|error| {
            anyhow::anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        })?;
        let mut options = parsed.agent.apply(Options { settings, ..base.clone() }, folder)?;
        let workspace = scratch.renew(0)?;
        let session = AgentSession::open(Options { workspace, session: SessionChoice::Unsaved, ..options.clone() })?;
        if session.sandbox_mode() == SandboxMode::Off {
            ensure!(
                options.sandbox.is_none(),
                "Without the sandbox, the agent could read the checks. Leave out --sandbox off."
            );
            options.sandbox = Some(SandboxMode::Workspace);
        }
        let setup = session.agent().setup();
        let mut hasher = blake3::Hasher::new();
        let tools: Vec<_> = setup.tools.iter().map(|tool| tool.definition()).collect();
        let (prompts, budget) =
            ((&options.system_prompt, &options.append_system_prompt), (options.budget.turns, options.budget.cost));
        let made_of = json!([
            setup.model.reference(),
            setup.thinking.level,
            tools,
            prompts,
            options.settings,
            budget,
            options.grants
        ]);
        hasher.update(made_of.to_string().as_bytes());
        for path in [&options.plugins, &options.skills].into_iter().flat_map(|choice| &choice.paths) {
            let files = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten();
            files.for_each(|file| {
                _ = std::fs::File::open(file.path()).and_then(|file| hasher.update_reader(file).map(drop))
            });
        }
        Ok(Self { name: name.into(), options, model: setup.model.reference(), hash: hasher.finalize() })
    }
}
