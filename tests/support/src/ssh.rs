//! A real sshd on loopback, behind a network that can be slow, cut or down.

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::{KEY, World};

/// The host `box` of a world. Its logins have the world's files and variables, but not the model's key.
pub struct Sshd {
    folder: PathBuf,
    port: u16,
    network: Arc<Network>,
}

#[derive(Default)]
struct Network {
    open: Mutex<Vec<TcpStream>>,
    is_down: AtomicBool,
    is_closed: AtomicBool,
    delay_ms: AtomicU64,
}

fn program(name: &str) -> PathBuf {
    let folders = ["TEST_SSH_TOOLS", "PATH"].map(|variable| std::env::var(variable).unwrap_or_default()).join(":");
    let found = std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is missing. Run the tests with scripts/test, which sets it up."))
}

impl Sshd {
    /// Starts the server, and puts an `ssh` that knows it on the world's `PATH`.
    pub fn start(world: &mut World) -> Self {
        let (folder, listener) = (world.home.with_file_name("ssh"), TcpListener::bind("127.0.0.1:0").unwrap());
        fs::create_dir(&folder).unwrap();
        let key = folder.join("key");
        let made = Command::new(program("ssh-keygen")).args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key).status();
        assert!(made.unwrap().success());
        fs::copy(&key, folder.join("host-key")).unwrap();
        let (port, key) = (listener.local_addr().unwrap().port(), key.display());
        let client = format!(
            "Host box\nHostName 127.0.0.1\nPort {port}\nIdentityFile {key}\nIdentitiesOnly yes\nLogLevel ERROR\n\
             StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\nSendEnv *_KEY\n"
        );
        fs::write(folder.join("client"), client).unwrap();
        let wrappers = Path::new(env!("CARGO_MANIFEST_DIR")).join("bin");
        let added = [
            ("PATH", format!("{}:{}", wrappers.display(), world.env["PATH"])),
            ("TEST_SSH", program("ssh").display().to_string()),
            ("TEST_SSH_CONFIG", folder.join("client").display().to_string()),
        ];
        world.env.extend(added.map(|(name, value)| (name.into(), value)));

        let sshd = Self { folder, port, network: Arc::default() };
        sshd.pass_variables(world);
        let (network, config) = (sshd.network.clone(), sshd.folder.join("server"));
        std::thread::spawn(move || {
            let clients = listener.incoming().flatten().take_while(|_| !network.is_closed.load(Ordering::Relaxed));
            clients.filter(|_| !network.is_down.load(Ordering::Relaxed)).for_each(|it| network.serve(it, &config));
        });
        sshd
    }

    /// Gives later logins the variables that the world has now.
    pub fn pass_variables(&self, world: &World) {
        let quoted = |text: String| format!(" \"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
        let passed = world.env.iter().filter(|(_, value)| !value.contains(KEY) && !value.contains('\n'));
        let variables: String = passed.map(|(name, value)| quoted(format!("{name}={value}"))).collect();
        let folder = self.folder.display();
        let config = format!(
            "HostKey {folder}/host-key\nAuthorizedKeysFile {folder}/key.pub\nStrictModes no\nAcceptEnv *_KEY\nSetEnv ON_BOX=yes{variables}\n"
        );
        fs::write(self.folder.join("server"), config).unwrap();
    }

    /// The client's key.
    pub fn key(&self) -> PathBuf {
        self.folder.join("key")
    }

    /// Adds this much time to each round trip.
    pub fn set_delay(&self, round_trip: Duration) {
        self.network.delay_ms.store(round_trip.as_millis() as u64 / 2, Ordering::Relaxed);
    }

    /// Breaks every connection, and refuses new ones until [`restore`](Self::restore).
    pub fn cut(&self) {
        self.network.is_down.store(true, Ordering::Relaxed);
        self.network.open.lock().unwrap().drain(..).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }

    /// Takes connections again.
    pub fn restore(&self) {
        self.network.is_down.store(false, Ordering::Relaxed);
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut();
        self.network.is_closed.store(true, Ordering::Relaxed);
        _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Network {
    /// Runs an sshd for one connection, as inetd would. So none is left when the test ends.
    fn serve(self: &Arc<Self>, client: TcpStream, config: &Path) {
        let ((ours, theirs), mut command) = (UnixStream::pair().unwrap(), Command::new(program("sshd")));
        command.args(["-i", "-e", "-f"]).arg(config).stdin(OwnedFd::from(theirs.try_clone().unwrap()));
        let mut server = command.stdout(OwnedFd::from(theirs)).stderr(Stdio::null()).spawn().unwrap();
        client.set_nodelay(true).unwrap();
        self.open.lock().unwrap().push(client.try_clone().unwrap());
        let (to_client, to_server) = (client.try_clone().unwrap(), ours.try_clone().unwrap());
        self.carry(client, to_server, |stream| _ = stream.shutdown(Shutdown::Both));
        self.carry(ours, to_client, |stream| _ = stream.shutdown(Shutdown::Both));
        std::thread::spawn(move || server.wait());
    }

    fn carry<W: Write + Send + 'static>(
        self: &Arc<Self>,
        mut from: impl Read + Send + 'static,
        mut to: W,
        close: fn(W),
    ) {
        let (network, (sent, on_the_way)) = (self.clone(), mpsc::sync_channel::<(Instant, Vec<u8>)>(1024));
        std::thread::spawn(move || {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(length @ 1..) = from.read(&mut chunk) {
                let due = Instant::now() + Duration::from_millis(network.delay_ms.load(Ordering::Relaxed));
                _ = sent.send((due, chunk[..length].into()));
            }
        });
        std::thread::spawn(move || {
            _ = on_the_way.iter().try_for_each(|(due, chunk)| {
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&chunk)
            });
            close(to);
        });
    }
}
