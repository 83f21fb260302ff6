//! Records where and when an agent could write, so that its edits to a script can be told from the user's.
//!
//! Each writable folder has a marker file. Every pinion process whose agent can write there holds a shared lock on it,
//! and sets its time.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const FOLDER: &str = "sandbox/agent-writes";

fn marker(agent_dir: &Path, folder: &Path) -> PathBuf {
    agent_dir.join(FOLDER).join(&blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex()[..32])
}

/// Says that an agent can write in some folders, until it is dropped.
pub struct AgentWrites(Vec<File>);

impl AgentWrites {
    /// `folders` are real paths.
    pub fn begin<'a>(agent_dir: &Path, folders: impl Iterator<Item = &'a Path>) -> std::io::Result<Self> {
        use std::os::unix::fs::DirBuilderExt;
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(agent_dir.join(FOLDER))?;
        let hold = |folder| {
            let file = File::options().create(true).append(true).open(marker(agent_dir, folder))?;
            file.lock_shared().and_then(|()| file.set_modified(SystemTime::now())).map(|()| file)
        };
        folders.map(hold).collect::<Result<_, _>>().map(Self)
    }
}

impl Drop for AgentWrites {
    fn drop(&mut self) {
        self.0.iter().for_each(|file| _ = (file.set_modified(SystemTime::now()), file.unlock()));
    }
}

/// Whether an agent can write this real path now, or could at some time after `since`.
pub(super) fn could_write(agent_dir: &Path, path: &Path, since: SystemTime) -> bool {
    let mut markers = path.ancestors().filter_map(|folder| File::open(marker(agent_dir, folder)).ok());
    markers.any(|file| {
        file.try_lock().is_err() || !file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at < since)
    })
}
