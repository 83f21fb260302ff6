//! A throwaway home with a project in it, and ways to run commands there.

use std::ffi::OsString;
use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use pinion_default_sandbox::{
    Approver, Child, Command, Launcher, Lifetime, Mode, Permission, Policy, PolicyConfig, SandboxRequest,
};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A script that starts a web server in the background, and writes its port and its process id to `port` and `pid`.
pub fn serve() -> String {
    // The kernel would choose a port that is free in the sandbox, where another test may have it outside.
    static NEXT: AtomicU16 = AtomicU16::new(20_000);
    let is_free = |port: &u16| TcpStream::connect(("127.0.0.1", *port)).is_err();
    let port = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed)).find(is_free).unwrap();
    format!(
        "python3 -c 'import http.server as h; s = h.HTTPServer((\"\", {port}), h.SimpleHTTPRequestHandler); \
         print(s.server_port, flush=True); s.serve_forever()' > port 2> /dev/null & echo $! > pid; \
         until test -s port; do sleep 0.05; done"
    )
}

pub struct World {
    pub home: PathBuf,
    pub config: PolicyConfig,
    pub needs_proxy_password: bool,
    warnings: Arc<Mutex<Vec<String>>>,
    _root: TempDir,
}

impl World {
    pub fn new() -> World {
        // Not under /tmp, which the sandbox replaces.
        let root = tempfile::Builder::new().prefix("pinion-sandbox-").tempdir_in("/var/tmp").unwrap();
        let home = root.path().canonicalize().unwrap().join("home");
        let config = PolicyConfig {
            mode: Mode::Workspace,
            workspace: home.join("project"),
            home: Some(home.clone()),
            variables: [
                ("PATH".into(), PATH.into()),
                ("HOME".into(), home.clone().into()),
                ("TMPDIR".into(), home.join("temp").into()),
            ]
            .into(),
            state_dir: Some(home.join(".config/agent/sandbox")),
            cache_dir: Some(home.join(".cache/agent")),
            allow_write: vec!["~/allowed".into()],
            protected: vec![home.join(".config/agent"), home.join(".cache/agent")],
            hidden: vec![home.join(".config/agent/auth.json"), home.join(".config/agent/models.json")],
            ..PolicyConfig::default()
        };
        let world = World { home, config, needs_proxy_password: false, warnings: Arc::default(), _root: root };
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

    /// With a folder of programs in the home, and a name for git.
    pub fn usual(mode: Mode) -> World {
        let mut world = World::in_mode(mode);
        world.set("PATH", format!("{}:{PATH}", world.home.join("tools/bin").display()));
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

    /// Sets a variable of the user's. Commands do not get it.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.config.variables.insert(name.into(), value.into());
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
        pinion_default_sandbox::policy_with_proxy(self.config.clone(), self.needs_proxy_password).unwrap()
    }

    pub fn launcher(&self) -> Launcher {
        let env = vec![("PATH".into(), PATH.into()), ("HOME".into(), self.home.clone().into())];
        let warnings = self.warnings.clone();
        Launcher::new(Arc::new(self.policy()), env, Arc::new(move |text| warnings.lock().unwrap().push(text)))
    }

    /// A launcher with a user, who gives these answers in turn.
    pub fn attended<const N: usize>(&self, answers: [Option<Lifetime>; N]) -> (Launcher, Arc<User>) {
        let (launcher, user) = (self.launcher(), Arc::new(User { answers: answers.into(), asked: Mutex::default() }));
        launcher.policy().set_approver(user.clone());
        (launcher, user)
    }

    /// Returns when nothing of the launcher is left.
    pub async fn end(&self, launcher: Launcher) {
        let policy = Arc::downgrade(launcher.policy());
        drop(launcher);
        until(|| policy.strong_count() == 0).await;
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap().clone()
    }
}

pub struct User {
    answers: Vec<Option<Lifetime>>,
    asked: Mutex<Vec<Permission>>,
}

impl User {
    pub fn asked(&self) -> Vec<Permission> {
        self.asked.lock().unwrap().clone()
    }
}

impl Approver for User {
    fn approve<'a>(&'a self, request: &'a SandboxRequest) -> BoxFuture<'a, Option<Lifetime>> {
        let mut asked = self.asked.lock().unwrap();
        asked.push(request.permission.clone());
        Box::pin(std::future::ready(self.answers.get(asked.len() - 1).copied().flatten()))
    }
}

/// The limit is there only so that a failure does not hang.
pub async fn until(mut holds: impl FnMut() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.expect("it never came true");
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
pub async fn check(launcher: &Launcher, cases: &[(bool, impl AsRef<str>)]) {
    for (allowed, script) in cases.iter().map(|(allowed, script)| (*allowed, script.as_ref())) {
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
