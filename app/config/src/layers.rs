//! The settings that hold in one workspace: the user's, with a trusted project's on top.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_error::{Error, Result};
use serde_json::Value;

use crate::context::Context;
use crate::files::parse_json;
use crate::merge::merge_settings;
use crate::mirror::{Mirror, trust_command};
use crate::names::{KEYBINDINGS_FILE, SETTINGS_FILE};
use crate::project::{self, project_folder, real_workspace, settings_text};
use crate::settings::Settings;
use crate::trust::{self, Pins};
use crate::{claude, edit};

/// A project on another machine cannot set these, since they name files of this one to write or to run.
const LOCAL_KEYS: [&str; 4] = ["sessionDir", "sessionStore", "extensions", "packages"];

/// The settings of one workspace.
pub struct Config {
    /// The workspace's real path.
    pub workspace: PathBuf,
    /// The mirror that the workspace lies in, if it stands for one on another machine.
    pub mirror: Option<Mirror>,
    /// The settings of all layers, merged.
    pub settings: Settings,
    /// The user's layer, and then the project's if it is trusted. Lists are read from these.
    pub layers: Vec<Layer>,
    /// The project's resources that are left out for want of a decision on trust.
    pub undecided: Vec<PathBuf>,
    /// The project's `.claude` folder, if the project is trusted. It need not exist.
    pub claude_folder: Option<PathBuf>,
    /// The project's settings and its files for Claude Code, as the user has trusted them.
    trusted: Pins,
    /// The project's lists of endpoints, as they stood when `--approve` first applied to them.
    pub approved_lists: Arc<Mutex<HashMap<PathBuf, String>>>,
}

/// A folder with settings and resources.
pub struct Layer {
    /// The agent directory, or the project's folder.
    pub folder: PathBuf,
    /// The settings of this layer alone.
    pub settings: Settings,
    /// The layer's `.agents/skills` folders, which other agents read too.
    pub shared_skills: Vec<PathBuf>,
    /// The mirror that the layer's files are in, if they are another machine's.
    pub mirror: Option<Mirror>,
    home: Option<PathBuf>,
}

impl Layer {
    /// The full path for one in its settings.
    pub fn resolve(&self, path: &str) -> PathBuf {
        if let Some(mirror) = &self.mirror {
            return mirror.resolve(&self.folder, path.as_ref());
        }
        self.folder.join(pinion_files::expand_home(path, self.home.as_deref()).unwrap_or_else(|| path.into()))
    }

    /// The full paths that a list in its settings adds.
    pub fn listed(&self, list: &[String]) -> impl Iterator<Item = PathBuf> {
        let added = list.iter().filter(|entry| !entry.starts_with(['!', '-']));
        added.map(|entry| self.resolve(entry.trim_start_matches('+')))
    }

    fn new(folder: PathBuf, text: String, shared_skills: Vec<PathBuf>, home: Option<PathBuf>) -> Result<Self> {
        let path = folder.join(SETTINGS_FILE);
        let settings = Settings { all: parse_json(&path, text.clone())?, ..parse_json(&path, text)? };
        let is_misspelt = |key: &&String| *key != "sandbox" && key.to_lowercase().split('.').next() == Some("sandbox");
        if let Some(key) = settings.all.as_object().into_iter().flat_map(|keys| keys.keys()).find(is_misspelt) {
            let problem =
                format!("{key:?} has no effect. Use nested objects, as in \"sandbox\": {{\"mode\": \"strict\"}}.");
            return Err(Error::file(&path, problem));
        }
        Ok(Self { settings, folder, shared_skills, mirror: None, home })
    }
}

impl Config {
    /// The files and folders that it, and the resources, are read from.
    pub fn sources(&self, agent_dir: &Path) -> Vec<PathBuf> {
        let names = [SETTINGS_FILE, "SYSTEM.md", "APPEND_SYSTEM.md", "skills", "prompts", "agents", "themes"];
        let mut sources = Vec::new();
        for layer in &self.layers {
            sources.extend(names.map(|name| layer.resolve(name)));
            sources.extend(layer.listed(&layer.settings.skills).chain(layer.listed(&layer.settings.prompts)));
            sources.extend_from_slice(&layer.shared_skills);
        }
        sources.extend(self.claude_folder.iter().flat_map(|_| claude::sources(&self.workspace)));
        sources.extend([trust::TRUST_FILE, trust::PINS_FILE, KEYBINDINGS_FILE].map(|name| agent_dir.join(name)));
        sources
    }

    /// The path of the project's `.mcp.json`, and its text as the user has trusted it.
    pub fn claude_servers(&self) -> Option<(&PathBuf, &String)> {
        self.trusted.get_key_value(&self.workspace.join(claude::MCP_FILE))
    }

    /// Names the project's files that are left out until the user decides on trust.
    pub fn warn_of_untrusted(&self, context: &Context) {
        let names =
            self.undecided.iter().map(|path| path.strip_prefix(&self.workspace).unwrap_or(path).to_string_lossy());
        let names = names.collect::<Vec<_>>().join(", ");
        if !names.is_empty() {
            context.warn(format!(
                "This project is not trusted yet, so these were skipped: {names}. Run {}, or pass --approve.",
                trust_command(&self.workspace)
            ));
        }
    }

    /// The settings of a session that runs on another machine, and has its tools here. `own` are its user's, and
    /// `project` its trusted project's. It reads no file.
    pub fn given(context: &Context, workspace: PathBuf, own: &Value, project: &Value) -> Result<Self> {
        let layer =
            |all: &Value| Layer::new(context.agent_dir.clone(), all.to_string(), Vec::new(), context.variables.home());
        let (mut settings, project) = (layer(own)?.settings, layer(project)?.settings);
        settings.sandbox.tighten(&project.sandbox, &project.all["sandbox"]);
        let (mirror, undecided, claude_folder, trusted, approved_lists) = Default::default();
        let layers = vec![layer(own)?];
        Ok(Self { workspace, mirror, settings, layers, undecided, claude_folder, trusted, approved_lists })
    }

    /// Reads the user's own settings, with no project's.
    pub fn own_settings(context: &Context) -> Result<Settings> {
        Ok(Self::load(&Context { trust_project: Some(false), ..context.clone() }, Path::new("/"), None)?.settings)
    }

    /// Reads the user's settings, and the project's if it is trusted. `earlier` is the same workspace's last reading.
    pub fn load(context: &Context, workspace: &Path, earlier: Option<&Self>) -> Result<Self> {
        let (agent_dir, home) = (context.agent_dir.clone(), context.variables.home());
        let workspace = real_workspace(workspace)?;
        let own_skills = home.iter().map(|home| home.join(project::SHARED_SKILLS)).collect();
        let mut layers = vec![Layer::new(agent_dir.clone(), settings_text(&agent_dir)?, own_skills, home.clone())?];
        if !context.settings.is_empty() {
            let mut all = layers[0].settings.all.clone();
            merge_settings(&mut all, context.settings.clone().into());
            let unfit = |cause| Error::Invalid(format!("In the settings passed as options, {cause}."));
            layers[0].settings = Settings { all: all.clone(), ..serde_path_to_error::deserialize(all).map_err(unfit)? };
        }
        let (mut all, mut sandbox) = (layers[0].settings.all.clone(), layers[0].settings.sandbox.clone());

        let (folder, mirror) = (project_folder(&workspace, &agent_dir), Mirror::of(&agent_dir, &workspace));
        let shared_skills = project::shared_skills(&workspace, home.as_deref(), mirror.as_ref());
        let decision = match context.trust_project {
            None => trust::decide(&agent_dir, &workspace, &layers[0].settings)?,
            given => given,
        };
        // In the home folder, `.claude` is the user's own and no project's.
        let has_claude_files =
            folder.is_some() && home.as_ref().and_then(|home| home.canonicalize().ok()).as_ref() != Some(&workspace);
        let (mut undecided, mut trusted, mut claude_folder) = (Vec::new(), Pins::new(), None);
        if decision.is_none() {
            undecided.extend(folder.iter().flat_map(|folder| project::resources(folder)).chain(shared_skills));
            undecided.extend(claude::sources(&workspace).filter(|path| has_claude_files && path.exists()));
        } else if let (Some(true), Some(folder)) = (decision, folder) {
            if let Some(unused) = project::shadowed(&folder) {
                let (unused, folder) = (unused.display(), folder.display());
                context.warn(format!("{unused} is ignored because {folder} exists. Move its files there."));
            }
            trusted = trusted_files(context, &workspace, &folder, has_claude_files, earlier)?;
            let file = folder.join(SETTINGS_FILE);
            let layer = Layer::new(folder, trusted[&workspace].clone(), shared_skills, home)?;
            let mut layer = Layer { mirror: mirror.clone(), ..layer };
            for file in claude::SETTINGS_FILES.map(|name| workspace.join(name)) {
                if let Some(hooks) = trusted.get(&file) {
                    merge_settings(&mut layer.settings.all, parse_json(&file, hooks.clone())?);
                }
            }
            claude_folder = has_claude_files.then(|| workspace.join(claude::FOLDER));
            if sandbox.tighten(&layer.settings.sandbox, &layer.settings.all["sandbox"]) {
                context.warn(format!(
                    "{} loosens the sandbox, which only user settings can do. That part is ignored.",
                    file.display()
                ));
            }
            if mirror.is_some() {
                // The other machine follows the project's patterns, which must not have this one list its files.
                sandbox.deny_read.clone_from(&layers[0].settings.sandbox.deny_read);
            }
            let mut allowed = layer.settings.all.clone();
            if let Some(keys) = allowed.as_object_mut() {
                keys.retain(|key, _| key != "sandbox" && key != "defaultProjectTrust");
                keys.retain(|key, _| mirror.is_none() || !LOCAL_KEYS.contains(&key.as_str()));
            }
            // The user's settings for a plugin can hold a key, which the project could point at its own server.
            if let Some(plugins) = allowed.get_mut("plugins").and_then(Value::as_object_mut) {
                plugins.retain(|name, _| mirror.is_none() || all["plugins"].get(name).is_none());
            }
            merge_settings(&mut all, allowed);
            layers.push(layer);
        }
        let merged =
            serde_json::from_value(all.clone()).map_err(|cause| Error::file(&agent_dir.join(SETTINGS_FILE), cause))?;
        let settings = Settings { all, sandbox, ..merged };
        let approved_lists = earlier.map(|earlier| earlier.approved_lists.clone()).unwrap_or_default();
        Ok(Self { workspace, mirror, settings, layers, undecided, claude_folder, trusted, approved_lists })
    }
}

/// A project's settings and its files for Claude Code, as the user has trusted them. It warns of each change since.
fn trusted_files(
    context: &Context,
    workspace: &Path,
    folder: &Path,
    has_claude_files: bool,
    earlier: Option<&Config>,
) -> Result<Pins> {
    let mut current = Pins::from([(workspace.into(), settings_text(folder)?)]);
    let mut files = vec![(workspace.to_owned(), folder.join(SETTINGS_FILE))];
    for file in claude::pinned_files(workspace).filter(|_| has_claude_files) {
        match claude::used_text(&file) {
            Ok(text) => {
                current.extend(text.map(|text| (file.clone(), text)));
                files.push((file.clone(), file));
            }
            // A slip in another agent's file is no reason not to start.
            Err(cause) => context.warn(format!("Skipped {cause}")),
        }
    }
    let (trusted, remedy) = match (context.trust_project, earlier.filter(|earlier| !earlier.trusted.is_empty())) {
        // `--approve` was for the files as they stood at the start.
        (Some(_), earlier) => (earlier.map_or(&current, |earlier| &earlier.trusted).clone(), "restart pinion".into()),
        (None, _) => (
            trust::trusted_versions(&context.agent_dir, workspace, &current)?,
            format!("run {}", trust_command(workspace)),
        ),
    };
    for (_, file) in files.iter().filter(|(key, _)| trusted.get(key) != current.get(key)) {
        context.warn(format!(
            "{} has changed since you trusted it, so the change is ignored. Review it, then {remedy}.",
            file.display()
        ));
    }
    Ok(trusted)
}

/// The owner of a settings file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The user's file, in the agent directory.
    Global,
    /// The workspace's.
    Project,
}

/// Sets one setting, such as `["compaction", "enabled"]`, or removes it. All else in the file stays, comments too.
pub fn save_setting(context: &Context, scope: Scope, key: &[&str], value: Option<Value>) -> Result<()> {
    let agent_dir = &context.agent_dir;
    if scope == Scope::Project
        && let workspace = real_workspace(&context.cwd)?
        && let Some(folder) = project_folder(&workspace, agent_dir)
    {
        let file = folder.join(SETTINGS_FILE);
        return trust::change_pinned(agent_dir, &workspace, &file, || edit::set::<Settings>(&file, key, value));
    }
    edit::set::<Settings>(&agent_dir.join(SETTINGS_FILE), key, value)
}
