//! The file with what the user always allows in one project.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Policy;
use crate::error::Context;
use crate::storage::{id_of, save};
use crate::{Grant, Lifetime, Permission};

#[derive(Serialize, Deserialize)]
struct Saved {
    /// It is there for whoever reads the file, whose name is a hash.
    project: String,
    allowed: Vec<Permission>,
}

impl Policy {
    fn saved_file(&self) -> Option<PathBuf> {
        let name = format!("{}.json", id_of(&self.project, &self.config.label));
        Some(self.config.state_dir.as_ref()?.join("permissions").join(name))
    }

    fn read_saved(&self) -> io::Result<Vec<Permission>> {
        let Some(file) = self.saved_file() else { return Ok(Vec::new()) };
        let saved = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            text => text.and_then(|text| Ok(serde_json::from_str::<Saved>(text.trim_start_matches('\u{feff}'))?)),
        };
        saved.map(|saved| saved.allowed).context(format_args!("mend or delete {}", file.display()))
    }

    /// A damaged file allows nothing. The user hears of it when their next answer cannot be saved.
    pub(super) fn load_saved(&self) {
        for permission in self.read_saved().unwrap_or_default() {
            self.add_grant(Grant { permission, lifetime: Lifetime::Project });
        }
    }

    /// It reads the file again, since another session may have added to it.
    pub(super) fn edit_saved(&self, edit: impl FnOnce(&mut Vec<Permission>)) -> io::Result<()> {
        let file = self.saved_file().ok_or_else(|| io::Error::other("there is no agent directory"))?;
        let mut saved = Saved { project: self.project.to_string_lossy().into(), allowed: self.read_saved()? };
        edit(&mut saved.allowed);
        save(&file, &serde_json::to_vec_pretty(&saved)?).map(drop).context(file.display())
    }
}
