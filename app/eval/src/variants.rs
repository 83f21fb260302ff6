//! The ways of running the agent that are compared.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pinion::types::Object;
use pinion::{AgentSession, Options, SandboxMode, SessionChoice};
use serde::Deserialize;
use serde_json::json;

use crate::scratch::Scratch;
use crate::suite::{Suite, find_entry};

const FILE: &str = "variants.json";

/// Lays a variant's command-line flags over the options. Their paths start at the given folder.
pub type ApplyFlags = fn(&[String], Options, &Path) -> Result<Options>;

pub struct Variant {
    pub name: String,
    pub options: Options,
    pub model: String,
    /// A hash of what the variant is made from, so that results of another are not taken for its own.
    pub hash: blake3::Hash,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    flags: Vec<String>,
    settings: Object,
}

/// Lists the variants of `--variant`, or else those of the suite, or else `base` alone. Each has its paths' folder.
pub fn list<'a>(suite: &'a Suite, given: &[String], base: &'a Options) -> Result<Vec<(String, Entry, &'a Path)>> {
    let mut entries = Vec::<(String, Entry, &Path)>::new();
    for text in given {
        let parts = text.split_once('=').and_then(|(name, flags)| Some((name, shlex::split(flags)?)));
        let (name, flags) = parts
            .filter(|(name, _)| !name.is_empty() && !name.starts_with('-'))
            .context("Invalid variant. Use the form --variant 'small=--model haiku'.")?;
        ensure!(entries.iter().all(|(other, ..)| other != name), "Two variants are named {name}. Rename one.");
        entries.push((name.to_owned(), Entry { flags, ..Entry::default() }, &*base.workspace));
    }
    if let Some(file) = find_entry(&suite.folder, FILE).filter(|_| given.is_empty()) {
        for (name, entry) in pinion::read_json::<Object>(&file)? {
            let entry =
                serde_json::from_value(entry).with_context(|| format!("{}: in the variant {name}", file.display()))?;
            entries.push((name, entry, &*suite.folder));
        }
    }
    if entries.is_empty() {
        entries.push(("default".into(), Entry::default(), &*base.workspace));
    }
    Ok(entries)
}

pub fn read(
    suite: &Suite,
    given: &[String],
    base: &Options,
    scratch: &Scratch,
    apply_flags: ApplyFlags,
) -> Result<Vec<Arc<Variant>>> {
    let variant = |(name, Entry { flags, settings }, folder): (String, _, _)| {
        let options = apply_flags(&flags, Options { settings, ..base.clone() }, folder);
        let variant = options.and_then(|options| Variant::new(&name, options, scratch));
        variant.map(Arc::new).with_context(|| format!("The variant {name} cannot run"))
    };
    list(suite, given, base)?.into_iter().map(variant).collect()
}

impl Variant {
    /// Opens a session, so that a wrong model or plugin is found before any trial.
    fn new(name: &str, mut options: Options, scratch: &Scratch) -> Result<Self> {
        let workspace = scratch.renew(0, "workspace")?;
        let session = AgentSession::open(Options { workspace, session: SessionChoice::Unsaved, ..options.clone() })?;
        if session.sandbox_mode() == SandboxMode::Off {
            ensure!(
                options.sandbox.is_none(),
                "Without the sandbox, the agent could read the checks. Remove --sandbox off."
            );
            options.sandbox = Some(SandboxMode::Workspace);
        }
        let setup = session.agent().setup();
        let mut hasher = blake3::Hasher::new();
        let tools: Vec<_> = setup.tools.iter().map(|tool| tool.definition()).collect();
        let (model, prompts) = (setup.model.reference(), (&options.system_prompt, &options.append_system_prompt));
        let budget = (options.budget.turns, options.budget.cost);
        let made_of = json!([model, setup.thinking.level, tools, prompts, options.settings, budget, options.grants]);
        hasher.update(made_of.to_string().as_bytes());
        for path in [&options.plugins, &options.skills].into_iter().flat_map(|choice| &choice.paths) {
            for entry in walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten() {
                _ = std::fs::File::open(entry.path()).and_then(|file| hasher.update_reader(file).map(drop));
            }
        }
        Ok(Self { name: name.into(), options, model, hash: hasher.finalize() })
    }
}
