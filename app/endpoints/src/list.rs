//! One list of endpoints and its files: the embedding program's entries, the user's on top, and a trusted project's on those.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use pinion_config::{
    Config, Context, MCP_FILE, Scope, claude, edit, endpoints_file, parse_json, project_folder, read_json, read_text,
    real_workspace, trust, trust_command,
};
use pinion_error::{Error, Result};
use pinion_types::Object;
use serde_json::Value;

use crate::entry::{Author, Entry, HOST_FIELDS, Syntax};

/// Entries are limited because each is a process or a connection.
const MAX_ENTRIES: usize = 200;

#[derive(Default)]
pub(crate) struct List {
    pub entries: IndexMap<String, Entry>,
    pub options: Object,
    pub problems: Vec<String>,
    /// A file could not be read at all.
    is_broken: bool,
    /// The project is another machine's, and can only turn the user's entries off.
    is_remote: bool,
}

pub(crate) fn key(list: &str) -> String {
    format!("{list}Servers")
}

impl List {
    pub fn read(name: &str, given: Option<&Object>, context: &Context, config: &Config) -> Self {
        let mut list = Self { is_remote: config.mirror.is_some(), ..Self::default() };
        for (entry, fields) in given.into_iter().flatten() {
            list.add(Entry::new(entry.clone(), Author::Program, None, fields.clone()));
        }
        for (layer, author) in config.layers.iter().zip([Author::User, Author::Project]) {
            if author == Author::Project && endpoints_file(name) == MCP_FILE {
                let added = list.add_claude_file(name, config);
                list.problems.extend(added.err().map(|cause| cause.to_string()));
            }
            let file = layer.folder.join(endpoints_file(name));
            let added = read_text(&file).and_then(|text| {
                let mut text = text.unwrap_or_default();
                if author == Author::Project {
                    text = list.trusted_version(context, config, &file, text)?;
                }
                list.add_file(name, author, &file, text)
            });
            list.is_broken |= added.is_err();
            list.problems.extend(added.err().map(|cause| cause.to_string()));
        }
        if list.entries.len() > MAX_ENTRIES {
            list.entries.truncate(MAX_ENTRIES);
            list.problems.push(format!("Only the first {MAX_ENTRIES} entries of {} are used.", endpoints_file(name)));
        }
        list
    }

    /// A slip in a file must not stop what is running.
    pub fn or_as_before(self, before: Option<&Self>) -> Self {
        match before.filter(|_| self.is_broken) {
            Some(before) => Self { entries: before.entries.clone(), options: before.options.clone(), ..self },
            None => self,
        }
    }

    fn trusted_version(&mut self, context: &Context, config: &Config, file: &Path, current: String) -> Result<String> {
        let key = config.workspace.join(file.file_name().unwrap_or_default());
        let (trusted, remedy) = match context.trust_project {
            Some(_) => {
                let mut approved = config.approved_lists.lock().unwrap();
                (approved.entry(file.into()).or_insert(current.clone()).clone(), "restart pinion".into())
            }
            None => (
                trust::trusted_version(&context.agent_dir, &key, &current)?,
                format!("run {}", trust_command(&config.workspace)),
            ),
        };
        if trusted != current {
            self.problems.push(format!(
                "{} {} since you trusted it, so the trusted version is used. To accept the change, {remedy}.",
                file.display(),
                if file.exists() { "has changed" } else { "has been removed" }
            ));
        }
        Ok(trusted)
    }

    fn add_file(&mut self, list: &str, author: Author, file: &Path, text: String) -> Result<()> {
        let (entries, options) = parse(list, file, text)?;
        self.options.extend(options);
        for (name, fields) in entries {
            self.add(Entry::new(name, author, Some(file.into()), fields));
        }
        Ok(())
    }

    /// The user's entry of the same name stays, since that is how to give a server more than a project may.
    fn add_claude_file(&mut self, list: &str, config: &Config) -> Result<()> {
        let Some((file, text)) = config.claude_servers() else { return Ok(()) };
        for (name, mut fields) in parse(list, file, text.clone())?.0 {
            claude::convert_server(&mut fields);
            let entry = Entry::new(name.clone(), Author::Project, Some(file.clone()), fields);
            self.entries.entry(name).or_insert(Entry { syntax: Syntax::Claude, ..entry });
        }
        Ok(())
    }

    /// Adds an entry. One with no command and no URL only changes the earlier entry of its name.
    fn add(&mut self, entry: Entry) {
        let changes = entry.fields.as_object().filter(|it| !it.contains_key("command") && !it.contains_key("url"));
        let Some((earlier, changes)) = self.entries.get_mut(&entry.name).zip(changes) else {
            // A change that turns an entry off may be meant for one that this run does not have.
            if changes.is_none_or(|changes| changes.get("enabled") != Some(&false.into())) {
                self.entries.insert(entry.name.clone(), entry);
            }
            return;
        };
        for (field, value) in changes {
            let is_foreign = self.is_remote
                && earlier.author != Author::Project
                && (field, value) != (&"enabled".into(), &false.into());
            if entry.author == Author::Project && (is_foreign || HOST_FIELDS.contains(&field.as_str())) {
                let (name, file) = (&entry.name, entry.file.as_deref().unwrap_or(Path::new("")).display());
                self.problems.push(format!(
                    "{file} sets {field} for {name}, which only your user config can do. It is ignored."
                ));
            } else if let Some(fields) = earlier.fields.as_object_mut() {
                fields.insert(field.clone(), value.clone());
            }
        }
        earlier.file = entry.file.clone();
    }
}

/// Splits a file into its entries and its other keys.
fn parse(list: &str, file: &Path, text: String) -> Result<(Object, Object)> {
    let (mut all, key): (Object, _) = (parse_json(file, text)?, key(list));
    let is_meant = |other: &&String| key.to_lowercase().ends_with(&other.to_lowercase().replace(['_', '-'], ""));
    let entries = match (all.shift_remove(&key), all.keys().find(is_meant)) {
        (Some(Value::Object(entries)), _) => entries,
        (Some(_), _) => {
            return Err(Error::file(file, format!("{key} must be an object, with an entry for each name.")));
        }
        (None, Some(other)) => {
            return Err(Error::file(file, format!("{other:?} has no effect. Rename it to {key:?}.")));
        }
        (None, None) => Object::new(),
    };
    Ok((entries, all))
}

/// The file of `list` in `scope`, which need not exist, and who speaks in it.
fn file_in(context: &Context, workspace: &Path, scope: Scope, list: &str) -> (PathBuf, Author) {
    match project_folder(workspace, &context.agent_dir).filter(|_| scope == Scope::Project) {
        Some(project) => (project.join(endpoints_file(list)), Author::Project),
        None => (context.agent_dir.join(endpoints_file(list)), Author::User),
    }
}

/// Fails unless the user's or the project's file of `list` has the entry.
pub fn require_endpoint(context: &Context, scope: Scope, list: &str, name: &str) -> Result<()> {
    let (file, _) = file_in(context, &real_workspace(&context.cwd)?, scope, list);
    let found = read_json::<Value>(&file)?[key(list)].get(name).map(drop);
    found.ok_or_else(|| Error::Invalid(format!("{} has no entry {name:?}.", file.display())))
}

/// Adds or replaces an entry, or removes it. Returns the file's path.
pub fn save_endpoint(context: &Context, scope: Scope, list: &str, name: &str, new: Option<Value>) -> Result<PathBuf> {
    let workspace = real_workspace(&context.cwd)?;
    let (file, author) = file_in(context, &workspace, scope, list);
    match new.clone().map(|fields| Entry::new(name.into(), author, None, fields)) {
        Some(entry) => _ = entry.target().map_err(|cause| Error::Invalid(entry.unusable(&cause)))?,
        None => require_endpoint(context, scope, list, name)?,
    }
    set(&context.agent_dir, &workspace, &file, &[&key(list), name], new).map(|()| file)
}

/// Changes one value, and leaves the rest of the file as the user wrote it.
pub(crate) fn set(agent_dir: &Path, workspace: &Path, file: &Path, key: &[&str], value: Option<Value>) -> Result<()> {
    let change = || edit::set::<Value>(file, key, value);
    match file.parent() == Some(agent_dir) {
        true => change(),
        false => trust::change_pinned(agent_dir, &workspace.join(file.file_name().unwrap_or_default()), file, change),
    }
}
