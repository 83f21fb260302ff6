//! A file for each session that is running, so that the next server knows which runs were interrupted.

use std::path::{Path, PathBuf};
use std::{fs, io};

use pinion::Budget;
use serde::{Deserialize, Serialize};

use crate::Target;

const FOLDER: &str = "running";

/// An interrupted run. Its limits are kept too, since the next server may be started with none.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunFile {
    #[serde(skip)]
    path: PathBuf,
    #[serde(flatten)]
    pub target: Target,
    pub max_turns: Option<u32>,
    pub max_cost: Option<f64>,
}

impl RunFile {
    pub fn new(directory: &Path, target: Target, budget: Budget) -> Self {
        let name = blake3::hash(target.session.as_deref().unwrap_or_default().as_bytes()).to_hex();
        let path = directory.join(FOLDER).join(format!("{}.json", &name[..32]));
        Self { path, target, max_turns: budget.turns, max_cost: budget.cost }
    }

    pub fn all_in(directory: &Path) -> Vec<Self> {
        let paths = directory.join(FOLDER).read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let read = |path: PathBuf| serde_json::from_slice(&fs::read(&path).ok()?).ok().map(|run| Self { path, ..run });
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "json")).filter_map(read).collect()
    }

    pub fn set(&self) -> io::Result<()> {
        pinion_files::replace_private(&self.path, &serde_json::to_vec(self)?)
    }

    pub fn clear(&self) {
        _ = fs::remove_file(&self.path);
    }
}
