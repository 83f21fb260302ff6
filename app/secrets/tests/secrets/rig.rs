use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pinion_secrets::{Config, Refusal, Secrets, Variable};

pub const KEY: &str = "planted-0123456789";

pub struct Rig {
    pub root: PathBuf,
    pub secrets: Secrets,
    pub is_on: Arc<AtomicBool>,
    _folder: tempfile::TempDir,
}

impl Rig {
    pub fn new(dotenv: &str) -> Self {
        let rig = Self::starting_in("", Vec::new());
        rig.write(".env", dotenv);
        rig
    }

    pub fn starting_in(subfolder: &str, variables: Vec<Variable>) -> Self {
        let (folder, is_on) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(true)));
        let (root, switch) = (folder.path().canonicalize().unwrap(), is_on.clone());
        let workspace = root.join(subfolder).components().collect();
        let secrets = Secrets::new(Config {
            workspace,
            home: None,
            variables,
            shown: Vec::new(),
            is_on: Box::new(move || switch.load(Ordering::Relaxed)),
            hides: Box::new(|real| real.iter().any(|step| step == "hidden")),
        });
        Self { root, secrets, is_on, _folder: folder }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn sh(&self, script: &str) {
        let status = std::process::Command::new("sh").args(["-ec", script]).current_dir(&self.root).status();
        assert!(status.unwrap().success(), "{script}");
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.secrets.mask_text(&mut text);
        text
    }

    pub fn restore(&self, path: &str, new: &str) -> Result<String, Refusal> {
        let path = self.root.join(path);
        let restored = self.secrets.restore(&path, &std::fs::read(&path).unwrap_or_default(), new.as_bytes(), true);
        restored.map(|content| String::from_utf8(content).unwrap())
    }
}
