//! A real `pinion serve`, and clients that remember all they hear.

use std::fs::{self, File};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use pinion_rpc::answer::Answer;
use pinion_rpc::{Command as Rpc, Refusal};
use pinion_serve::{Address, Client, Snapshot, Target, Update};
use pinion_test_support::{Reply, Screen, World, wait_for, without_kernel_warning};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub const PINION: &str = env!("CARGO_BIN_EXE_pinion");

/// Its default model is `chat/m`, at a dollar for a thousand tokens.
pub fn world() -> World {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    let settings = json!({"defaultProvider": "chat", "defaultModel": "m"});
    world.configure(&settings, &json!({}), &json!({"cost": {"input": 1000, "output": 1000}}));
    world
}

pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

/// Makes the file `started`, and adds a line to `count` once there is a file `go`.
pub fn blocking_call() -> Reply {
    bash("echo waiting; touch started; until [ -e go ]; do sleep 0.02; done; echo once >> count")
}

pub fn await_file(world: &World, name: &str) {
    wait_for(name, || world.path(name).exists());
}

pub fn see(screen: &Screen, text: &str) {
    screen.wait(text, |screen| screen.text().contains(text)).unwrap_or_else(|problem| panic!("{problem}"));
}

/// Checks the exit code, and returns stdout and stderr.
pub fn finish(command: &mut Command, code: i32) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| without_kernel_warning(str::from_utf8(&bytes).unwrap()));
    assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
    (stdout, stderr)
}

pub fn pinion(world: &World, args: &[&str], code: i32) -> (String, String) {
    finish(world.command(PINION).args(args), code)
}

/// What `pinion ps` says of the session that was last used.
pub fn listed(world: &World) -> Value {
    serde_json::from_str(pinion(world, &["ps", "--json"], 0).0.lines().next().unwrap_or("null")).unwrap()
}

pub fn prompts_saved(world: &World) -> Vec<Value> {
    let prompts = world.session().into_iter().filter(|entry| entry["message"]["role"] == "user");
    prompts.map(|entry| entry["message"]["content"][0]["text"].clone()).collect()
}

/// A server, which is killed when this is dropped.
pub struct Served {
    child: Child,
    /// Its TCP port, if it has one.
    pub port: u16,
}

impl Served {
    pub fn start(world: &World, args: &[&str]) -> Self {
        let log = world.path("~/serve.log");
        let child = world.command(PINION).arg("serve").args(args).stderr(File::create(&log).unwrap()).spawn().unwrap();
        let (mut served, read) = (Self { child, port: 0 }, || fs::read_to_string(&log).unwrap());
        wait_for("the server", || {
            assert!(served.child.try_wait().unwrap().is_none(), "{}", read());
            read().matches("Serving").count()
                == 1 + args.iter().filter(|it| ["--listen", "--http"].contains(it)).count()
                && read().ends_with('\n')
        });
        served.port =
            read().split_once(" too").map_or(0, |(start, _)| start.rsplit(':').next().unwrap().parse().unwrap());
        served
    }

    pub fn of(child: Child, port: u16) -> Self {
        Self { child, port }
    }

    pub fn end(mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn token(world: &World) -> String {
    fs::read_to_string(world.agent_dir.join("server/token")).unwrap().trim().into()
}

pub struct Watcher {
    pub client: Client,
    pub runtime: Runtime,
    updates: Arc<Mutex<Vec<Update>>>,
}

impl Watcher {
    /// Attaches to the workspace's latest session.
    pub fn local(world: &World) -> Self {
        Self::attach(Address::Local(world.agent_dir.join("server")), Target::latest_in(&world.work))
    }

    pub fn attach(address: Address, target: Target) -> Self {
        let (runtime, updates) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let (client, heard) = (runtime.block_on(Client::connect(address)).unwrap(), updates.clone());
        runtime.block_on(client.attach(target, move |update| heard.lock().unwrap().push(update))).unwrap();
        Self { client, runtime, updates }
    }

    pub fn send(&self, command: Value) -> Result<Answer, Refusal> {
        self.runtime.block_on(self.client.send(serde_json::from_value(command).unwrap()))
    }

    pub fn prompt(&self, message: &str) {
        self.runtime.block_on(self.client.send(Rpc::prompt(message))).unwrap();
    }

    pub fn updates(&self) -> Vec<Update> {
        self.updates.lock().unwrap().clone()
    }

    pub fn snapshots(&self) -> Vec<Snapshot> {
        self.updates()
            .into_iter()
            .filter_map(|it| if let Update::Snapshot(it) = it { Some(*it) } else { None })
            .collect()
    }

    /// Those of the changes. It checks that each change follows the last, or a snapshot.
    pub fn records(&self) -> Vec<Value> {
        let (mut all, mut last) = (Vec::new(), 0);
        for update in self.updates() {
            match update {
                Update::Snapshot(snapshot) => last = snapshot.position.seq,
                Update::Change { seq, records } => {
                    assert_eq!(seq, std::mem::replace(&mut last, seq) + 1);
                    all.extend(records.iter().map(|record| json!(record)));
                }
                _ => {}
            }
        }
        all
    }

    /// Waits until a change or a snapshot has `text` in its JSON.
    pub fn hears(&self, text: &str) {
        wait_for(text, || json!([self.records(), self.snapshots()]).to_string().contains(text));
    }
}
