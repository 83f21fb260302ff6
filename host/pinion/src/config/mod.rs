//! The settings that hold in one workspace: the user's, with a trusted project's on top.

mod edit;
mod project;
mod settings;
mod trust;

use std::path::{Path, PathBuf};

use serde_json::Value;
pub(crate) use project::project_folder;
pub(crate) use settings::Settings;
pub use trust::save_trust;

use crate::files::{JsonFile, problem};
use crate::{Error, Options, Result, SandboxMode};

const SETTINGS_FILE: &str = "settings.json";

pub(crate) struct Config {
    pub agent_dir: PathBuf,
    /// A real path.
    pub workspace: PathBuf,
    /// All layers in one.
    pub settings: Settings,
    /// The user's, and then the project's if it is trusted. Lists are read from these.
    pub layers: Vec<Layer>,
    /// The project's resources that are left out for want of a decision on trust.
    pub undecided: Vec<PathBuf>,
}

/// A folder with settings and resources.
pub(crate) struct Layer {
    pub folder: PathBuf,
    pub settings: Settings,
    /// Its `.agents/skills` folders, which other agents read too.
    pub shared_skills: Vec<PathBuf>,
    home: Option<PathBuf>,
}

impl Layer {
    /// The full path for one in its settings.
    pub fn resolve(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").zip(self.home.as_ref()).map_or_else(|| self.folder.join(path), |(rest, home)| home.join(rest))
    }

    fn read(folder: PathBuf, shared_skills: Vec<PathBuf>, home: Option<PathBuf>) -> Result<Self> {
        let path = folder.join(SETTINGS_FILE);
        let file = JsonFile::read(&path)?;
        Ok(Self { settings: Settings { all: file.parse()?, ..file.parse()? }, folder, shared_skills, home })
    }
}

impl Config {
    /// The files and folders that it, and the resources, are read from.
    pub fn sources(&self) -> Vec<PathBuf> {
        let names = [SETTINGS_FILE, "SYSTEM.md", "APPEND_SYSTEM.md", "skills", "prompts"];
        let of_layer = |layer: &Layer| {
            let listed = layer.settings.skills.iter().chain(&layer.settings.prompts).filter(|entry| !entry.starts_with(['!', '-']));
            let paths = names.into_iter().chain(listed.map(|entry| entry.trim_start_matches('+'))).map(|name| layer.resolve(name));
            paths.chain(layer.shared_skills.iter().cloned()).collect::<Vec<_>>()
        };
        self.layers.iter().flat_map(of_layer).chain([self.agent_dir.join("trust.json")]).collect()
    }

    pub fn load(options: &Options, workspace: &Path) -> Result<Self> {
        let (agent_dir, home) = (options.agent_dir()?, options.variables.home());
        let workspace = real_workspace(workspace)?;
        let own_skills = home.iter().map(|home| home.join(project::SHARED_SKILLS)).collect();
        let mut layers = vec![Layer::read(agent_dir.clone(), own_skills, home.clone())?];
        let mut all = layers[0].settings.all.clone();

        let project = project::Project::find(&workspace, &agent_dir, home.as_deref());
        let mut undecided = project.resources();
        let decision = match options.trust_project {
            None if !undecided.is_empty() => trust::decide(&agent_dir, &workspace, &layers[0].settings)?,
            given => given,
        };
        if decision == Some(true) && !undecided.is_empty() {
            if let Some(unused) = project.shadowed() {
                options.warn(format!("{} is left out, because {} is there. Move its files.", unused.display(), project.folder.display()));
            }
            let layer = Layer::read(project.folder, project.shared_skills, home)?;
            merge(&mut all, allowed_to_project(options, &layer, &layers[0].settings));
            layers.push(layer);
        }
        undecided.retain(|_| decision.is_none());
        let merged =
            serde_json::from_value(all.clone()).map_err(|cause| problem(&agent_dir.join(SETTINGS_FILE), cause))?;
        Ok(Self { agent_dir, workspace, settings: Settings { all, ..merged }, layers, undecided })
    }
}

pub(crate) fn real_workspace(workspace: &Path) -> Result<PathBuf> {
    workspace
        .canonicalize()
        .map_err(|cause| Error::Invalid(format!("The workspace {} cannot be used: {cause}.", workspace.display())))
}

/// A project can tighten the sandbox, but not loosen it, and has no say in what is trusted.
fn allowed_to_project(options: &Options, project: &Layer, user: &Settings) -> Value {
    let mut all = project.settings.all.clone();
    let Some(keys) = all.as_object_mut() else { return all };
    keys.remove("defaultProjectTrust");
    let (asked, sandbox) = (keys.remove("sandbox").unwrap_or_default(), &project.settings.sandbox);
    if sandbox.mode != SandboxMode::Off && asked.get("mode").is_some() {
        keys.insert("sandbox".into(), serde_json::json!({"mode": asked["mode"]}));
    }
    if !sandbox.allow_write.is_empty() || (sandbox.mode == SandboxMode::Off && user.sandbox.mode != SandboxMode::Off) {
        let file = project.folder.join(SETTINGS_FILE);
        options.warn(format!(
            "{} loosens the sandbox, which only your own settings can. That part is ignored.",
            file.display()
        ));
    }
    all
}

/// Objects are merged key by key. Anything else replaces.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}

/// Whose settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The user's, in the agent directory.
    Global,
    /// The workspace's.
    Project,
}

/// Sets one setting, such as `["compaction", "enabled"]`, or removes it. All else in the file stays, comments too.
pub fn save_setting(options: &Options, scope: Scope, key: &[&str], value: Option<Value>) -> Result<()> {
    let agent_dir = options.agent_dir()?;
    let project = if scope == Scope::Project { project_folder(&real_workspace(&options.workspace)?, &agent_dir) } else { None };
    let folder = project.unwrap_or(agent_dir);
    edit::set::<Settings>(&folder.join(SETTINGS_FILE), key, value)
}
