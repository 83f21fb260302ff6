//! A throwaway home, agent directory and workspace, with a scripted model.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Api, Server};

/// The scripted providers' key, which they read from `SCRIPTED_KEY`.
pub const KEY: &str = "sk-scripted-5d1c7e9a40";

/// The timeout only keeps a broken test from hanging.
pub(crate) static TIMEOUT: LazyLock<Duration> =
    LazyLock::new(|| Duration::from_secs(std::env::var("TEST_TIMEOUT").map_or(240, |it| it.parse().unwrap())));

/// Where a test runs pinion.
pub struct World {
    /// `$HOME`.
    pub home: PathBuf,
    /// `~/.pinion`.
    pub agent_dir: PathBuf,
    /// The workspace, `~/project`.
    pub work: PathBuf,
    /// The model.
    pub server: Server,
    /// The whole environment.
    pub env: BTreeMap<String, String>,
    _root: TempDir,
}

impl World {
    /// Worlds share the compile cache below `cache`, since compiling is most of a test's time.
    pub fn new(cache: &str) -> Self {
        // Not in /tmp, where a confined command may write.
        let root = tempfile::Builder::new().prefix("pinion-test-").tempdir_in("/var/tmp").unwrap();
        let real = root.path().canonicalize().unwrap();
        let (home, temp) = (real.join("home"), real.join("tmp"));
        let (agent_dir, work) = (home.join(".pinion"), home.join("project"));
        [&agent_dir, &work, &temp].into_iter().for_each(|dir| fs::create_dir_all(dir).unwrap());
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("TMPDIR", temp.to_str().unwrap()),
            ("XDG_CACHE_HOME", cache),
            ("PATH", &std::env::var("PATH").unwrap()),
            ("LANG", "C.UTF-8"),
            ("SCRIPTED_KEY", KEY),
        ];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let world = Self { home, agent_dir, work, server: Server::start(), env, _root: root };
        world.configure(&json!({}), &json!({}), &json!({}));
        world
    }

    /// Writes `settings.json` and `models.json`, with these fields added to the settings, each provider and its model.
    pub fn configure(&self, settings: &Value, provider: &Value, model: &Value) {
        let with = |mut base: Value, more: &Value| {
            base.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
            base
        };
        let model =
            with(json!({"id": "m", "input": ["text", "image"], "contextWindow": 200_000, "maxTokens": 8000}), model);
        let providers = Api::ALL.into_iter().map(|api| {
            let base_url = format!("{}{}", self.server.url, if api == Api::Anthropic { "" } else { "/v1" });
            let fields = json!({"api": api.name(), "baseUrl": base_url, "apiKey": "$SCRIPTED_KEY", "models": [model]});
            (api.provider(), with(fields, provider))
        });
        self.write("~/.pinion/models.json", json!({"providers": Value::from_iter(providers)}).to_string());
        self.write("~/.pinion/settings.json", with(json!({"retry": {"baseDelayMs": 1}}), settings).to_string());
    }

    /// A path that is in the workspace unless it begins with `~/`.
    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.work.join(path), |path| self.home.join(path))
    }

    /// Writes a file, and makes its folders.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes a test guest or an example to `~/guests/NAME.wasm`, and returns that file's path.
    pub fn guest_file(&self, name: &str) -> String {
        let path = format!("~/guests/{name}.wasm");
        self.write(&path, crate::guest(name));
        self.path(&path).display().to_string()
    }

    /// A command in the workspace, with this world's environment, no input, and its output piped.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.work).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Every session file, the oldest first.
    pub fn session_files(&self) -> Vec<PathBuf> {
        let entries = |dir: &Path| dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let files = entries(&self.agent_dir.join("sessions")).flat_map(|folder| entries(&folder));
        let mut files: Vec<_> = files.filter(|file| file.extension().is_some_and(|ending| ending == "jsonl")).collect();
        files.sort_by_key(|file| (file.metadata().unwrap().modified().unwrap(), file.clone()));
        files
    }

    /// The lines of the session that was last added to.
    pub fn session(&self) -> Vec<Value> {
        self.session_files().last().map(|file| json_lines(&fs::read(file).unwrap())).unwrap_or_default()
    }
}

/// What pinion has printed, less the warning that any sandbox gives on a kernel before Landlock's ABI 9.
pub fn without_kernel_warning(printed: &str) -> String {
    let is_kept = |line: &&str| !line.contains("On this kernel, commands can reach Unix sockets");
    printed.split_inclusive('\n').filter(is_kept).collect()
}

/// Each line as JSON, or as a string if it is none.
pub fn json_lines(bytes: &[u8]) -> Vec<Value> {
    String::from_utf8_lossy(bytes)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| line.into()))
        .collect()
}

/// Polls until `condition` holds.
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < *TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
