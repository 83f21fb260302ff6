//! Imports from pi.

use std::fs;
use std::io;
use std::path::Path;

use pinion_config::{
    AUTH_FILE, Context, KEYBINDINGS_FILE, MCP_FILE, MODELS_FILE, SETTINGS_FILE, Settings, edit, read_json,
};
use pinion_error::{Error, Result};
use pinion_types::Object;
use serde_json::Value;

use crate::copy::copy_file;
use crate::report::Imported;

/// The files that are copied.
const FILES: [&str; 6] = [MODELS_FILE, MCP_FILE, KEYBINDINGS_FILE, "AGENTS.md", "SYSTEM.md", "APPEND_SYSTEM.md"];
/// The folders that are copied, each with what one of its files is called.
const FOLDERS: [(&str, &str); 6] = [
    ("skills", "skill file"),
    ("prompts", "prompt template"),
    ("agents", "named agent"),
    ("themes", "theme"),
    ("extensions", "extension file"),
    ("sessions", "session"),
];
/// The files whose entries are added to pinion's own, each with its list and what an entry is called.
const MERGED: [(&str, &str, &str); 2] =
    [(MODELS_FILE, "providers", "provider"), (MCP_FILE, "mcpServers", "MCP server")];
const PATH_LISTS: [&str; 4] = ["extensions", "skills", "prompts", "themes"];

/// Copies settings, API keys, models, skills, templates, themes and sessions. A second run brings only what is new.
pub fn import_from_pi(context: &Context, from: &Path) -> Result<Imported> {
    let (from, to) = (context.resolve(from), &*context.agent_dir);
    let from = from.canonicalize().map_err(|cause| Error::unreadable(&from, cause))?;
    let nearest = to.ancestors().find_map(|folder| folder.canonicalize().ok());
    if nearest.is_some_and(|real| real.starts_with(&from)) {
        let from = from.display();
        return Err(Error::Invalid(format!("pinion's own folder is in {from}, so there is nothing to import.")));
    }
    fs::create_dir_all(to).map_err(|cause| Error::file(to, format!("it cannot be created: {cause}.")))?;
    let mut done = Imported::new("pi");
    let count = done.settings(&from, to);
    done.record(count, "setting");
    let count = done.keys(&from, to);
    done.record(count, "API key");
    for name in FILES {
        if let Some((_, list, what)) = MERGED.iter().find(|(file, ..)| *file == name && to.join(name).exists()) {
            done.record(merge(&from.join(name), &to.join(name), list), what);
        } else if done.copy(&from.join(name), &to.join(name)) > 0 {
            done.brought.push(name.into());
        }
    }
    for (name, what) in FOLDERS {
        let count = done.copy(&from.join(name), &to.join(name));
        done.record(Ok(count), what);
    }
    if from.join("mcp-auth.json").exists() {
        done.left.push("MCP server sign-ins were not imported. Run `pinion mcp login NAME`.".into());
    }
    Ok(done)
}

impl Imported {
    fn settings(&mut self, from: &Path, to: &Path) -> Result<usize> {
        let (file, mut count) = (to.join(SETTINGS_FILE), 0);
        for (key, mut value) in missing(&from.join(SETTINGS_FILE), &file)? {
            if key == "sessionDir" {
                self.left.push(format!("sessionDir was not imported, because both agents would write to {value}."));
                continue;
            }
            if key == "packages" {
                let sources =
                    value.as_array().into_iter().flatten().filter_map(|it| it.get("source").unwrap_or(it).as_str());
                let advice = |source| {
                    format!(
                        "The package {source} was not imported. To review and install it, run `pinion install \
                         {source}`."
                    )
                };
                self.left.extend(sources.map(advice));
                continue;
            }
            let listed = value.as_array_mut().filter(|_| PATH_LISTS.contains(&&*key));
            listed.into_iter().flatten().for_each(|entry| anchor(entry, from));
            match edit::set::<Settings>(&file, &[&key], Some(value)) {
                Ok(()) => count += 1,
                Err(error) => self.failed.push(error.to_string()),
            }
        }
        Ok(count)
    }

    /// A sign-in cannot be shared: refreshing it in one agent would end it in the other.
    fn keys(&mut self, from: &Path, to: &Path) -> Result<usize> {
        let (file, mut count) = (to.join(AUTH_FILE), 0);
        for (provider, credential) in missing(&from.join(AUTH_FILE), &file)? {
            if credential["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("api_key")) {
                edit::set_secrets(&file, [(&*provider, Some(credential))])?;
                count += 1;
            } else {
                self.left.push(format!(
                    "The sign-in for {provider} was not imported. Run /login or `pinion auth login {provider}`."
                ));
            }
        }
        Ok(count)
    }

    /// Returns how many files were new.
    fn copy(&mut self, from: &Path, to: &Path) -> usize {
        let (mut count, mut differing) = (0, 0);
        let walk = ignore::WalkBuilder::new(from).standard_filters(false).follow_links(true).build();
        for entry in walk.filter(|_| from.exists()) {
            let copied = entry.map_err(io::Error::other).and_then(|entry| {
                let inside = entry.path().strip_prefix(from).expect("it was found there");
                let target = if entry.depth() == 0 { to.into() } else { to.join(inside) };
                if entry.path().is_file() && target.is_file() {
                    differing += usize::from(fs::read(entry.path())? != fs::read(&target)?);
                }
                if entry.path().is_file() { copy_file(entry.path(), &target) } else { Ok(false) }
            });
            match copied {
                Ok(is_new) => count += usize::from(is_new),
                Err(cause) => self.failed.push(format!("A file in {} was not copied: {cause}.", from.display())),
            }
        }
        if differing > 0 {
            let which = if from.is_dir() { format!("{differing} of the files in ") } else { String::new() };
            self.left.push(format!("Kept pinion's existing version of {which}{}.", from.display()));
        }
        count
    }
}

/// Adds the entries of one file's list that the other's lacks.
fn merge(from: &Path, to: &Path, list: &str) -> Result<usize> {
    let (theirs, own): (Value, Value) = (read_json(from)?, read_json(to)?);
    let new = theirs[list].as_object().into_iter().flatten().filter(|(name, _)| own[list].get(name).is_none());
    new.map(|(name, entry)| edit::set::<Value>(to, &[list, name], Some(entry.clone())).map(|()| 1)).sum()
}

/// The fields of one file that the other lacks.
fn missing(from: &Path, to: &Path) -> Result<Object> {
    let (mut theirs, own): (Object, Object) = (read_json(from)?, read_json(to)?);
    theirs.retain(|key, _| !own.contains_key(key) && key != "$schema");
    Ok(theirs)
}

/// A relative path starts at the agent directory, so one that leads to nothing copied has to keep starting at pi's.
fn anchor(entry: &mut Value, from: &Path) {
    let Some(text) = entry.as_str().filter(|text| !text.starts_with('!')) else { return };
    let (sign, path) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let is_copied = PATH_LISTS.iter().any(|folder| Path::new(path.trim_start_matches("./")).starts_with(folder));
    if !is_copied && !path.starts_with('~') {
        *entry = format!("{sign}{}", from.join(path).display()).into();
    }
}
