//! A development server on loopback, with a shared folder beside it.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::process::{Process, wait_for};

pub const FLEET: &str = env!("CARGO_BIN_EXE_pinion-fleet");

pub struct Cluster {
    pub server: Process,
    pub address: String,
    pub port: u16,
    pub root: PathBuf,
    pub shared: PathBuf,
    _folder: TempDir,
}

impl Cluster {
    pub fn start() -> Self {
        // Not in /tmp, where a confined command may write.
        let folder = tempfile::Builder::new().prefix("pinion-fleet-").tempdir_in("/var/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["shared", "server", "submitter"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (server, address) = (serve(&root, port), format!("127.0.0.1:{port}"));
        Self { server, address, port, shared: root.join("shared"), root, _folder: folder }
    }

    /// Starts the server again on the same database and port.
    pub fn restart(&mut self) {
        self.server = serve(&self.root, self.port);
    }

    /// A command in the shared folder, whose home is the folder `user`.
    pub fn command(&self, program: impl AsRef<Path>, user: &str) -> Command {
        let beside = Path::new(FLEET).parent().unwrap().display();
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.shared).env_clear().env("HOME", self.root.join(user));
        command.env("PATH", format!("{beside}:{}", std::env::var("PATH").unwrap()));
        // Compiling pinion's plugins takes long, so all tests share the result.
        command.env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
        command
    }

    pub fn worker(&self, pinion: &Path) -> Command {
        let mut command = self.command(FLEET, "worker");
        command.args(["worker", "--temporal", &self.address, "--shared", "."]).arg("--pinion").arg(pinion);
        command
    }

    /// What Temporal's own command line prints.
    pub fn temporal(&self, args: &[&str]) -> String {
        let mut command = self.command(program("TEMPORAL"), "submitter");
        Process::start(command.args(args).args(["--address", &self.address])).finish(0)
    }

    /// Writes a file below the root, and makes its folders.
    pub fn write(&self, path: &str, content: impl ToString) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }

    /// The file below the root, or nothing if it is missing.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    /// Whether the text is anywhere in the server's database, which holds the histories unencoded.
    pub fn has_stored(&self, text: &str) -> bool {
        let mut files = self.root.join("server").read_dir().unwrap();
        files.any(|file| String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap_or_default()).contains(text))
    }
}

/// The program that a variable names.
pub fn program(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("${variable} is not set. Run `scripts/fleet test`")).into()
}

fn serve(root: &Path, port: u16) -> Process {
    let temporal = || {
        let mut command = Command::new(program("TEMPORAL"));
        command.env_clear().env("HOME", root).current_dir(root.join("server"));
        command
    };
    let address = format!("127.0.0.1:{port}");
    let flags = ["--headless", "--ip", "127.0.0.1", "--port", &port.to_string(), "--db-filename", "temporal.db"];
    let mut server = Process::start(temporal().args(["server", "start-dev"]).args(flags));
    wait_for("the server", || {
        assert!(!server.has_ended(), "the server did not start");
        let describe = ["operator", "namespace", "describe", "--namespace", "default", "--address", &address];
        TcpStream::connect(&address).is_ok() && temporal().args(describe).output().unwrap().status.success()
    });
    server
}
