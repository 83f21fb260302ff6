//! The user's answers to one script, which last from run to run.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::ScriptPlaces;
use super::agent_writes::could_write;
use crate::Capabilities;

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
    /// When the modules were last known to be those.
    checked: Option<SystemTime>,
}

impl Record {
    fn has_answers(&self) -> bool {
        !self.granted.0.is_empty() || !self.refused.0.is_empty()
    }
}

pub(crate) struct Consent {
    agent_dir: PathBuf,
    file: PathBuf,
    record: Mutex<Record>,
    /// What the user refused when they installed it.
    withheld: Capabilities,
    /// What the script says that it is likely to need.
    pub expected: Mutex<Capabilities>,
    /// What it has needed in this run, and did not get.
    pub missed: Mutex<Capabilities>,
    is_postponed: AtomicBool,
    /// This lock is held while the user is asked.
    pub turn: tokio::sync::Mutex<()>,
}

impl Consent {
    /// A file that cannot be read grants nothing.
    pub fn read(places: &ScriptPlaces, identity: &str) -> Self {
        let file = places.agent_dir.join(FOLDER).join(format!("{identity}.json"));
        let saved = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let record = Record { path: places.path.clone(), ..saved.unwrap_or_default() }.into();
        let (agent_dir, withheld) = (places.agent_dir.clone(), places.withheld.clone());
        let (expected, missed, is_postponed, turn) = Default::default();
        let consent = Self { agent_dir, file, record, withheld, expected, missed, is_postponed, turn };
        consent.check_modules();
        consent
    }

    pub fn granted(&self) -> Capabilities {
        self.record.lock().unwrap().granted.clone()
    }

    pub fn refused(&self) -> Capabilities {
        self.record.lock().unwrap().refused.0.union(&self.withheld.0).cloned().collect()
    }

    /// Whether the user has said "not now". That holds until they or the model next use the script.
    pub fn is_postponed(&self) -> bool {
        self.is_postponed.load(Ordering::Relaxed)
    }

    pub fn postpone(&self, is_postponed: bool) {
        self.is_postponed.store(is_postponed, Ordering::Relaxed);
    }

    pub fn note(&self, asked: Capabilities, is_granted: bool) -> io::Result<()> {
        {
            let record = &mut *self.record.lock().unwrap();
            if is_granted { &mut record.granted } else { &mut record.refused }.0.extend(asked.0);
            self.save(record)?;
        }
        self.check_modules();
        Ok(())
    }

    fn is_users(&self, module: &Path, checked: Option<SystemTime>) -> bool {
        checked.is_some_and(|checked| !could_write(&self.agent_dir, module, checked))
    }

    /// Notes the time if no agent has changed a module, so that the next change can be told to be the user's.
    pub fn check_modules(&self) {
        let (record, now) = (&mut *self.record.lock().unwrap(), SystemTime::now());
        let is_same = |(module, then): (&PathBuf, &Option<String>)| {
            super::hash_at(module).map(|hash| hash.to_string()) == *then && self.is_users(module, Some(now))
        };
        let is_due = || record.modules.keys().any(|module| !self.is_users(module, record.checked));
        if record.has_answers() && is_due() && record.modules.iter().all(is_same) {
            record.checked = Some(now);
            _ = self.save(record);
        }
    }

    /// Forgets all answers if an agent may have changed the module, so that it gains no right by editing it.
    pub fn see(&self, module: &Path, hash: Option<blake3::Hash>) {
        let (record, hash) = (&mut *self.record.lock().unwrap(), hash.map(|hash| hash.to_string()));
        let had_answers = record.has_answers();
        match record.modules.insert(module.into(), hash.clone()) {
            Some(before) if before == hash => return,
            Some(_) if !self.is_users(module, record.checked) => (record.granted, record.refused) = Default::default(),
            _ => {}
        }
        if had_answers {
            _ = self.save(record);
        }
    }

    fn save(&self, record: &Record) -> io::Result<()> {
        pinion_files::replace_private(&self.file, &serde_json::to_vec_pretty(record)?)
    }
}
