use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use pinion_snapshot::{Config, Plan, SnapshotId, Snapshots};
use tempfile::TempDir;

/// A workspace, with a store and a home folder beside it.
pub struct Fixture {
    pub config: Config,
    _dir: TempDir,
}

impl Fixture {
    pub fn with(files: &[(&str, &str)]) -> Fixture {
        let dir = tempfile::tempdir().unwrap();
        let real = dir.path().canonicalize().unwrap();
        let config = Config {
            store: real.join("store"),
            workspace: real.join("work"),
            home: Some(real.join("home")),
            excluded: Arc::new(|_| false),
            limits: Default::default(),
        };
        fs::create_dir(&config.workspace).unwrap();
        let fixture = Fixture { config, _dir: dir };
        for (path, content) in files {
            fixture.write(path, content);
        }
        fixture
    }

    pub fn snapshots(&self) -> Snapshots {
        Snapshots::new(self.config.clone())
    }

    pub fn take(&self) -> SnapshotId {
        self.snapshots().take().unwrap()
    }

    pub fn restore(&self, plan: &Plan) -> Result<(), pinion_snapshot::Error> {
        self.snapshots().restore_until(plan, &|| false)
    }

    pub fn rewind(&self, id: &SnapshotId) -> Plan {
        let plan = self.snapshots().plan(id).unwrap();
        self.restore(&plan).unwrap();
        plan
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.config.workspace.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn link(&self, path: &str, target: &str) {
        symlink(target, self.path(path)).unwrap();
    }

    pub fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.path(path), Permissions::from_mode(mode)).unwrap();
    }

    /// Removes whatever is there, if anything.
    pub fn remove(&self, path: impl AsRef<Path>) {
        let _ = fs::remove_file(self.path(&path)).or_else(|_| fs::remove_dir_all(self.path(&path)));
    }

    /// Runs a shell script in the workspace.
    pub fn sh(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = shell.args(["-ec", script]).current_dir(&self.config.workspace).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn state(&self) -> BTreeMap<PathBuf, String> {
        state(&self.config.workspace)
    }

    /// Where the store keeps this content, if it has it.
    pub fn object(&self, content: &str) -> Option<PathBuf> {
        self.stored(blake3::hash(content.as_bytes()).to_hex().as_str()).pop()
    }

    /// Whether the store has these bytes, other than in what it took over from git.
    pub fn has_copy(&self, content: &[u8]) -> bool {
        let is_own = |path: &PathBuf| path.is_file() && path.extension().is_none_or(|extension| extension == "pack");
        let has = |path| memchr::memmem::find(&fs::read(path).unwrap(), content).is_some();
        state(&self.config.store).into_keys().filter(is_own).any(has)
    }

    pub fn with_extension(&self, extension: &str) -> Vec<PathBuf> {
        state(&self.config.store).into_keys().filter(|path| path.extension() == Some(extension.as_ref())).collect()
    }

    /// The store's files with this name.
    pub fn stored(&self, name: &str) -> Vec<PathBuf> {
        state(&self.config.store).into_keys().filter(|path| path.ends_with(name)).collect()
    }
}

/// Everything below a folder, with its mode and content.
pub fn state(folder: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        let content = if metadata.is_file() {
            blake3::hash(&fs::read(&path).unwrap()).to_string()
        } else {
            format!("{:?}", fs::read_link(&path).ok())
        };
        if metadata.is_dir() {
            found.extend(state(&path));
        }
        found.insert(path, format!("{:o} {content}", metadata.permissions().mode()));
    }
    found
}

pub fn changes(plan: &Plan) -> Vec<String> {
    plan.changes.iter().map(|change| format!("{:?} {}", change.action, change.path.display())).collect()
}

pub fn skipped(plan: &Plan) -> Vec<String> {
    plan.skipped.iter().map(|skipped| format!("{}: {}", skipped.path.display(), skipped.reason)).collect()
}

pub fn backdate(path: &Path, days: u64) {
    let file = File::open(path).unwrap();
    let modified: SystemTime = file.metadata().unwrap().modified().unwrap();
    file.set_modified(modified - Duration::from_hours(24 * days)).unwrap();
}

/// Lets files grow old enough for the stat cache to trust them.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(60));
}

/// Holds this thread, and those it starts, to file permissions even as root.
pub fn obey_permissions() {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
        let mut sets = capabilities(None).unwrap();
        sets.effective -= CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH;
        set_capabilities(None, sets).unwrap();
    }
}
