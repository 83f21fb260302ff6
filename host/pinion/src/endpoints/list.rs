//! Reads one list of endpoints: the embedding program's entries, the user's on top, and a trusted project's on those.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use indexmap::IndexMap;
use pinion_types::Object;
use serde_json::Value;

use super::entry::{Author, Entry, HOST_FIELDS};
use super::{LISTS_FOLDER, USUAL_FILE};
use crate::config::{Config, pins};
use crate::files::{JsonFile, problem, read_text};
use crate::{Options, Result};

/// Each is a process or a connection.
const MAX_ENTRIES: usize = 200;

/// Projects' files as they stood when `--approve` first applied to them.
pub(crate) type Approved = Mutex<HashMap<PathBuf, String>>;

#[derive(Default)]
pub(super) struct List {
    pub entries: IndexMap<String, Entry>,
    pub options: Object,
    pub problems: Vec<String>,
    /// A file could not be read at all.
    is_broken: bool,
}

/// A plugin names the list and is shown its other fields, so the name must not lead to a file such as `auth.json`.
pub(crate) fn file_name(list: &str) -> String {
    Some(format!("{list}.json")).filter(|name| name == USUAL_FILE).unwrap_or(format!("{LISTS_FOLDER}/{list}.json"))
}

pub(super) fn key(list: &str) -> String {
    format!("{list}Servers")
}

impl List {
    pub fn read(name: &str, options: &Options, config: &Config, approved: &Approved) -> Self {
        let mut list = Self::default();
        for (entry, fields) in options.endpoints.get(name).into_iter().flatten() {
            list.add(Entry { name: entry.clone(), author: Author::Program, file: None, fields: fields.clone() });
        }
        for (layer, author) in config.layers.iter().zip([Author::User, Author::Project]) {
            let file = layer.folder.join(file_name(name));
            let added = read_text(&file).and_then(|text| {
                let mut text = text.unwrap_or_default();
                if author == Author::Project {
                    text = list.trusted_version(options, config, approved, &file, text)?;
                }
                list.add_file(name, author, &file, text)
            });
            list.is_broken |= added.is_err();
            list.problems.extend(added.err().map(|cause| cause.to_string()));
        }
        if list.entries.len() > MAX_ENTRIES {
            list.entries.truncate(MAX_ENTRIES);
            list.problems.push(format!("Only the first {MAX_ENTRIES} entries of {} are used.", file_name(name)));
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

    fn trusted_version(
        &mut self,
        options: &Options,
        config: &Config,
        approved: &Approved,
        file: &Path,
        current: String,
    ) -> Result<String> {
        let key = config.workspace.join(file.file_name().unwrap_or_default());
        let (trusted, remedy) = match options.trust_project {
            Some(_) => {
                (approved.lock().unwrap().entry(file.into()).or_insert(current.clone()).clone(), "restart pinion")
            }
            None => (pins::trusted_version(&config.agent_dir, &key, &current)?, "run `pinion trust`"),
        };
        if trusted != current {
            self.problems.push(format!(
                "{} {} since you trusted it, and counts as it was then. If you agree to that change, {remedy}.",
                file.display(),
                if file.exists() { "has changed" } else { "has been removed" }
            ));
        }
        Ok(trusted)
    }

    fn add_file(&mut self, list: &str, author: Author, file: &Path, text: String) -> Result<()> {
        let (mut all, key): (Object, _) = (JsonFile::from_text(file, text)?.parse()?, key(list));
        let is_meant = |other: &&String| key.to_lowercase().ends_with(&other.to_lowercase().replace(['_', '-'], ""));
        let entries = match (all.shift_remove(&key), all.keys().find(is_meant)) {
            (Some(Value::Object(entries)), _) => entries,
            (Some(_), _) => {
                return Err(problem(file, format!("{key} must be an object, with an entry for each name.")));
            }
            (None, Some(other)) => return Err(problem(file, format!("{other:?} would do nothing. Call it {key:?}."))),
            (None, None) => Object::new(),
        };
        self.options.extend(all);
        entries
            .into_iter()
            .for_each(|(name, fields)| self.add(Entry { name, author, file: Some(file.into()), fields }));
        Ok(())
    }

    /// One with no command and no URL only changes the entry of its name.
    fn add(&mut self, entry: Entry) {
        let changes = entry.fields.as_object().filter(|it| !it.contains_key("command") && !it.contains_key("url"));
        let Some((earlier, changes)) = self.entries.get_mut(&entry.name).zip(changes) else {
            // It may be meant for an entry that this run does not have.
            if changes.is_none_or(|changes| changes.get("enabled") != Some(&false.into())) {
                self.entries.insert(entry.name.clone(), entry);
            }
            return;
        };
        for (field, value) in changes {
            if entry.author == Author::Project && HOST_FIELDS.contains(&field.as_str()) {
                let (name, file) = (&entry.name, entry.file.as_deref().unwrap_or(Path::new("")).display());
                self.problems
                    .push(format!("{file} sets {field} for {name}, which only your own file can. That is ignored."));
            } else if let Some(fields) = earlier.fields.as_object_mut() {
                fields.insert(field.clone(), value.clone());
            }
        }
        earlier.file = entry.file.clone();
    }
}
