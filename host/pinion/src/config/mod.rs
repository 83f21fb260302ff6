//! The settings that hold in one workspace: the user's, with a trusted project's on top.

pub(crate) mod edit;
pub(crate) mod pins;
mod project;
mod settings;
mod trust;

use std::path::{Path, PathBuf};

pub(crate) use project::project_folder;
use serde_json::Value;
pub(crate) use settings::{Settings, SubagentSettings};
pub use trust::save_trust;

use crate::files::{JsonFile, problem, read_text};
use crate::{Error, Options, Result};

pub(crate) const SETTINGS_FILE: &str = "settings.json";
pub(crate) const KEYBINDINGS_FILE: &str = "keybindings.json";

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
    /// The project's settings as the user has trusted them.
    trusted_settings: Option<String>,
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
        path.strip_prefix("~/")
            .zip(self.home.as_ref())
            .map_or_else(|| self.folder.join(path), |(rest, home)| home.join(rest))
    }

    fn new(folder: PathBuf, text: String, shared_skills: Vec<PathBuf>, home: Option<PathBuf>) -> Result<Self> {
        let path = folder.join(SETTINGS_FILE);
        let file = JsonFile::from_text(&path, text)?;
        let settings = Settings { all: file.parse()?, ..file.parse()? };
        let is_misspelt = |key: &&String| *key != "sandbox" && key.to_lowercase().split('.').next() == Some("sandbox");
        if let Some(key) = settings.all.as_object().into_iter().flat_map(|keys| keys.keys()).find(is_misspelt) {
            return Err(problem(
                &path,
                format!("{key:?} would do nothing. Write it like \"sandbox\": {{\"mode\": \"strict\"}}."),
            ));
        }
        Ok(Self { settings, folder, shared_skills, home })
    }
}

fn settings_text(folder: &Path) -> Result<String> {
    Ok(read_text(&folder.join(SETTINGS_FILE))?.unwrap_or_default())
}

impl Config {
    /// The files and folders that it, and the resources, are read from.
    pub fn sources(&self) -> Vec<PathBuf> {
        let names = [SETTINGS_FILE, "SYSTEM.md", "APPEND_SYSTEM.md", "skills", "prompts", "agents", "themes"];
        let of_layer = |layer: &Layer| {
            let listed = layer
                .settings
                .skills
                .iter()
                .chain(&layer.settings.prompts)
                .filter(|entry| !entry.starts_with(['!', '-']));
            let paths = names
                .into_iter()
                .chain(listed.map(|entry| entry.trim_start_matches('+')))
                .map(|name| layer.resolve(name));
            paths.chain(layer.shared_skills.iter().cloned()).collect::<Vec<_>>()
        };
        self.layers
            .iter()
            .flat_map(of_layer)
            .chain([trust::TRUST_FILE, pins::PINS_FILE, KEYBINDINGS_FILE].map(|name| self.agent_dir.join(name)))
            .collect()
    }

    pub fn warn_of_untrusted(&self, options: &Options) {
        let names =
            self.undecided.iter().map(|path| path.strip_prefix(&self.workspace).unwrap_or(path).to_string_lossy());
        let names = names.collect::<Vec<_>>().join(", ");
        if !names.is_empty() {
            options.warn(format!(
                "This project is not trusted yet, so these are left out: {names}. Use --approve, or run `pinion trust`."
            ));
        }
    }

    pub fn load(options: &Options, workspace: &Path) -> Result<Self> {
        Self::read(options, workspace, None)
    }

    /// `--approve` was for the project's settings as they stood at the start.
    pub fn load_again(&self, options: &Options) -> Result<Self> {
        Self::read(options, &self.workspace, self.trusted_settings.clone().filter(|_| options.trust_project.is_some()))
    }

    fn read(options: &Options, workspace: &Path, approved: Option<String>) -> Result<Self> {
        let (agent_dir, home) = (options.agent_dir()?, options.variables.home());
        let workspace = real_workspace(workspace)?;
        let own_skills = home.iter().map(|home| home.join(project::SHARED_SKILLS)).collect();
        let mut layers = vec![Layer::new(agent_dir.clone(), settings_text(&agent_dir)?, own_skills, home.clone())?];
        if !options.settings.is_empty() {
            let mut all = layers[0].settings.all.clone();
            merge(&mut all, options.settings.clone().into());
            let unfit = |cause| Error::Invalid(format!("In the settings of the options, {cause}."));
            layers[0].settings = Settings { all: all.clone(), ..serde_path_to_error::deserialize(all).map_err(unfit)? };
        }
        let (mut all, mut sandbox) = (layers[0].settings.all.clone(), layers[0].settings.sandbox.clone());

        let project = project::Project::find(&workspace, &agent_dir, home.as_deref());
        let decision = options
            .trust_project
            .map_or_else(|| trust::decide(&agent_dir, &workspace, &layers[0].settings), |given| Ok(Some(given)))?;
        let (undecided, mut trusted_settings) =
            (if decision.is_none() { project.resources() } else { Vec::new() }, None);
        if decision == Some(true) && !project.is_users_own {
            if let Some(unused) = project.shadowed() {
                options.warn(format!(
                    "{} is left out, because {} is there. Move its files.",
                    unused.display(),
                    project.folder.display()
                ));
            }
            let current = settings_text(&project.folder)?;
            let trusted = match options.trust_project {
                Some(_) => approved.unwrap_or_else(|| current.clone()),
                None => pins::trusted_version(&agent_dir, &workspace, &current)?,
            };
            let file = project.folder.join(SETTINGS_FILE);
            if trusted != current {
                let remedy = if options.trust_project.is_some() { "restart pinion" } else { "run `pinion trust`" };
                options.warn(format!(
                    "{} has changed since you trusted it, so the change is left out. Read it, and then {remedy}.",
                    file.display()
                ));
            }
            let layer =
                Layer::new(project.folder, trusted_settings.insert(trusted).clone(), project.shared_skills, home)?;
            if sandbox.tighten(&layer.settings.sandbox, &layer.settings.all["sandbox"]) {
                options.warn(format!(
                    "{} loosens the sandbox, which only your own settings can. That part is ignored.",
                    file.display()
                ));
            }
            let mut allowed = layer.settings.all.clone();
            allowed
                .as_object_mut()
                .into_iter()
                .for_each(|keys| keys.retain(|key, _| key != "sandbox" && key != "defaultProjectTrust"));
            merge(&mut all, allowed);
            layers.push(layer);
        }
        let merged =
            serde_json::from_value(all.clone()).map_err(|cause| problem(&agent_dir.join(SETTINGS_FILE), cause))?;
        Ok(Self {
            agent_dir,
            workspace,
            settings: Settings { all, sandbox, ..merged },
            layers,
            undecided,
            trusted_settings,
        })
    }
}

pub(crate) fn real_workspace(workspace: &Path) -> Result<PathBuf> {
    workspace
        .canonicalize()
        .map_err(|cause| Error::Invalid(format!("The workspace {} cannot be used: {cause}.", workspace.display())))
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
    let workspace = (scope == Scope::Project).then(|| real_workspace(&options.workspace)).transpose()?;
    let Some((folder, workspace)) =
        workspace.and_then(|workspace| Some((project_folder(&workspace, &agent_dir)?, workspace)))
    else {
        return edit::set::<Settings>(&agent_dir.join(SETTINGS_FILE), key, value);
    };
    let file = folder.join(SETTINGS_FILE);
    pins::keeping(&agent_dir, &workspace, &file, || edit::set::<Settings>(&file, key, value))
}
