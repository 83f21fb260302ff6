//! A throwaway agent directory and workspace, and plugins made to order.

use std::fs;
use std::path::{Path, PathBuf};

use pinion_inspection::Inspection;
use pinion_packages::{Installed, Manager, Offer, Places, Request, Result, Scope};
use pinion_runtime::Manifest;
use pinion_test_support::guest;
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Rig {
    pub places: Places,
    pub manager: Manager,
    _root: TempDir,
}

impl Rig {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let real = root.path().canonicalize().unwrap();
        let workspace = real.join("work");
        fs::create_dir(&workspace).unwrap();
        let (cache_dir, project_folder) = (Some(real.join("cache")), Some(workspace.join(".pinion")));
        let places = Places {
            agent_dir: real.join("agent"),
            cache_dir,
            workspace,
            project_folder,
            npm_registry: None,
            npm_config: None,
            registry_logins: vec![real.join("docker.json"), real.join("podman.json")],
        };
        let builtin =
            json!({"name": "shell", "version": "1", "tools": [tool("bash")], "strategies": [{"name": "summary"}]});
        let builtins = vec![Manifest::parse(builtin.to_string().as_bytes()).unwrap()];
        Self { manager: Manager::new(places.clone(), builtins), places, _root: root }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.places.workspace.join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        overwrite(&self.path(path), bytes);
    }

    pub fn fetch(&self, request: Request) -> Result<Offer> {
        block_on(self.manager.offer(request, &drop))
    }

    pub fn offer(&self, source: &str, scope: Scope) -> Result<Offer> {
        self.fetch(self.manager.request(source, scope, false)?)
    }

    pub fn install(&self, source: &str, scope: Scope) {
        self.manager.install(&self.offer(source, scope).unwrap()).unwrap();
    }

    pub fn update(&self, name: &str) -> Result<Offer> {
        self.fetch(self.manager.update_requests(Some(name), None)?.remove(0)?)
    }

    /// The one package that the project lists and that is not installed.
    pub fn offer_pinned(&self) -> Result<Offer> {
        let [request] = self.manager.project_requests()?.try_into().ok().unwrap();
        self.fetch(request?)
    }

    /// Another user, with a copy of the project's lock file.
    pub fn colleague(&self) -> Self {
        let other = Self::new();
        other.write(PROJECT_LOCK, fs::read(self.path(PROJECT_LOCK)).unwrap());
        other
    }

    pub fn load(&self) -> Installed {
        Installed::load(&self.places)
    }

    /// Each as `name version`.
    pub fn loaded(&self) -> Vec<String> {
        self.load()
            .plugins
            .iter()
            .map(|plugin| format!("{} {}", plugin.manifest.name, plugin.manifest.version))
            .collect()
    }

    /// Every file in the packages' folders, by its path in them.
    pub fn stored(&self) -> Vec<String> {
        let store = self.places.agent_dir.join("packages");
        let files = walkdir::WalkDir::new(&store).sort_by_file_name().into_iter().flatten();
        let inner = |path: &Path| path.strip_prefix(&store).unwrap().iter().skip(1).collect::<PathBuf>();
        files
            .filter(|entry| !entry.file_type().is_dir())
            .map(|entry| inner(entry.path()).display().to_string())
            .collect()
    }

    pub fn edit(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        let mut json = self.json(path);
        edit(&mut json);
        self.write(path, json.to_string());
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(path)).unwrap()).unwrap()
    }
}

pub const USER_LOCK: &str = "../agent/plugins.lock.json";
pub const PROJECT_LOCK: &str = ".pinion/plugins.lock.json";

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

/// In place, even if the file is read-only.
pub fn overwrite(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    _ = fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o644));
    fs::write(path, bytes).unwrap();
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "description": "", "parameters": {"type": "object"}})
}

/// A plugin with a tool of its own name.
pub fn plugin(name: &str, version: &str) -> Vec<u8> {
    component("unruly-tool", &json!({"name": name, "version": version, "tools": [tool(name)]}))
}

/// A guest with another manifest, which has to fit in the place of its own.
pub fn component(name: &str, manifest: &Value) -> Vec<u8> {
    let mut bytes = guest(name).to_vec();
    let old = Inspection::of(name, &bytes).unwrap().manifest_text;
    let at = bytes.windows(old.len()).rposition(|window| window == old.as_bytes()).unwrap();
    bytes[at..at + old.len()].copy_from_slice(format!("{:1$}", manifest.to_string(), old.len()).as_bytes());
    bytes
}

#[track_caller]
pub fn assert_says(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)) && !message.contains('\n'), "{message:?} lacks {words:?}");
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, words: &[&str]) {
    assert_says(&result.err().expect("it should fail").to_string(), words);
}
