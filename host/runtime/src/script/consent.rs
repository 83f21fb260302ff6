//! The user's answers to one script, which last from run to run.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::ScriptPlaces;
use crate::{Capabilities, Capability};

const FOLDER: &str = "extension-grants";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The script's path is only for whoever looks at the file.
    path: PathBuf,
    granted: Capabilities,
    refused: Capabilities,
    /// The hashes of its modules that the agent can write. The answers were for these.
    modules: BTreeMap<PathBuf, Option<String>>,
}

pub(crate) struct Consent {
    file: PathBuf,
    record: Mutex<Record>,
    /// This lock is held while the user is asked.
    pub turn: tokio::sync::Mutex<()>,
}

impl Consent {
    /// A file that cannot be read grants nothing.
    pub fn read(places: &ScriptPlaces, identity: &str) -> Self {
        let file = places.agent_dir.join(FOLDER).join(format!("{identity}.json"));
        let saved = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let record = Record { path: places.path.clone(), ..saved.unwrap_or_default() };
        Self { file, record: record.into(), turn: Default::default() }
    }

    pub fn granted(&self) -> Capabilities {
        self.record.lock().unwrap().granted.clone()
    }

    pub fn refused(&self) -> Capabilities {
        self.record.lock().unwrap().refused.clone()
    }

    pub fn note(&self, wanted: Capability, is_granted: bool) -> io::Result<()> {
        let record = &mut *self.record.lock().unwrap();
        if is_granted { &mut record.granted } else { &mut record.refused }.0.insert(wanted);
        self.save(record)
    }

    /// Forgets all answers if the module is not what it was, so that the agent gains no right by editing it.
    pub fn see(&self, module: &Path, hash: Option<blake3::Hash>) {
        let (record, hash) = (&mut *self.record.lock().unwrap(), hash.map(|hash| hash.to_string()));
        let has_answers = !record.granted.0.is_empty() || !record.refused.0.is_empty();
        match record.modules.insert(module.into(), hash.clone()) {
            Some(before) if before == hash => return,
            Some(_) => (record.granted, record.refused) = Default::default(),
            None => {}
        }
        if has_answers {
            _ = self.save(record);
        }
    }

    fn save(&self, record: &Record) -> io::Result<()> {
        pinion_files::replace_private(&self.file, &serde_json::to_vec_pretty(record)?)
    }
}
