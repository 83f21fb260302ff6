//! A throwaway home with a project in it, and ways to run commands there.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pinion_sandbox::{Child, Command, Launcher, Mode, Policy, PolicyConfig};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub struct World {
    pub home: PathBuf,
    pub config: PolicyConfig,
    warnings: Arc<Mutex<Vec<String>>>,
    _root: TempDir,
}

impl World {
    pub fn new() -> World {
        // Not under /tmp, which is always writable.
        let root = tempfile::Builder::new().prefix("pinion-sandbox-").tempdir_in("/var/tmp").unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let config = PolicyConfig {
            mode: Mode::Workspace,
            workspace: home.join("project"),
            home: Some(home.clone()),
            temp_dir: home.join("temp"),
            allow_write: vec!["~/allowed".into()],
            protected: vec![home.join(".config/agent")],
            hidden: vec![home.join(".config/agent/auth.json"), home.join(".config/agent/models.json")],
            ..PolicyConfig::default()
        };
        let world = World { home, config, warnings: Arc::default(), _root: root };
        for name in [".bashrc", "project/file", "temp/file", "allowed/file", ".config/agent/settings.json"] {
            world.write(name, "original");
        }
        world.write(".config/agent/auth.json", "planted-key");
        world
    }

    pub fn in_mode(mode: Mode) -> World {
        let mut world = World::new();
        world.config.mode = mode;
        world
    }

    /// With the usual secrets, start-up files and caches.
    pub fn usual(mode: Mode) -> World {
        let mut world = World::in_mode(mode);
        let path = format!("{}:{PATH}", world.home.join("tools/bin").display());
        world.config = world.config.with_usual_places(|name| (name == "PATH").then_some(path.as_ref()));
        world.write(".gitconfig", "[user]\nname = A\nemail = a@example.com\n");
        world
    }

    /// Runs a script outside the sandbox, in the workspace.
    pub fn prepare(&self, script: &str) {
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(&self.config.workspace)
            .env_clear()
            .env("PATH", PATH)
            .env("HOME", &self.home);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "`{script}`: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// The agent's folder then lies inside the workspace.
    pub fn at_home() -> World {
        let mut world = World::new();
        world.config.workspace = world.home.clone();
        world
    }

    pub fn write(&self, name: &str, content: &str) {
        let path = self.home.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.join(name)).unwrap()
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.home.join(name)).unwrap();
    }

    pub fn policy(&self) -> Policy {
        Policy::new(self.config.clone()).unwrap()
    }

    pub fn launcher(&self) -> Launcher {
        let env = vec![
            ("PATH".into(), PATH.into()),
            ("HOME".into(), self.home.clone().into()),
            ("TMPDIR".into(), self.config.temp_dir.clone().into()),
        ];
        let warnings = self.warnings.clone();
        Launcher::new(Arc::new(self.policy()), env, Arc::new(move |text| warnings.lock().unwrap().push(text)))
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().clone()
    }
}

pub fn bash(script: &str) -> Command {
    Command { program: "bash".into(), args: vec!["-c".into(), script.into()], merge_stderr: true, ..Command::default() }
}

/// The exit code and the output.
pub async fn run(launcher: &Launcher, script: &str) -> (i32, String) {
    finish(launcher.spawn(bash(script)).await.unwrap()).await
}

pub async fn finish(mut child: Child) -> (i32, String) {
    let mut output = String::new();
    child.stdout.as_mut().unwrap().read_to_string(&mut output).await.unwrap();
    (child.wait().await, output)
}

/// Runs each script, and checks whether it succeeds.
pub async fn check(launcher: &Launcher, cases: &[(bool, &str)]) {
    for &(allowed, script) in cases {
        let (code, output) = run(launcher, script).await;
        assert_eq!(code == 0, allowed, "`{script}` gave {code}: {output}");
        assert!(allowed || code != 127, "`{script}` did not run: {output}");
    }
}

pub fn is_installed(program: &str) -> bool {
    let found = PATH.split(':').any(|folder| Path::new(folder).join(program).exists());
    if !found {
        eprintln!("skipped: there is no {program} in {PATH}");
    }
    found
}
