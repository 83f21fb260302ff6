//! No command outlives its owner. A pipe that reaches its end shows that all who held it are gone.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use pinion_default_sandbox::{Child, Launcher, Mode};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{OpenOptions, Receiver};

use crate::machine::on_every_machine;
use crate::world::{World, bash, run};

/// Says it is ready from a session of its own, two generations down.
const DAEMON: &str = "setsid sh -c 'sleep 600 & echo; wait' &";

fn in_every_mode(test: impl AsyncFn(World) + Sync) {
    on_every_machine(async |_| {
        for mode in [Mode::Workspace, Mode::Off] {
            // Only so that a failure does not hang.
            tokio::time::timeout(Duration::from_secs(120), test(World::in_mode(mode)))
                .await
                .expect("a process lives on");
        }
    });
}

/// Returns once the script has printed one byte.
async fn start(launcher: &Launcher, script: &str) -> (Child, Receiver) {
    let mut child = launcher.spawn(bash(script)).await.unwrap();
    let mut output = child.stdout.take().unwrap();
    output.read_u8().await.unwrap();
    (child, output)
}

async fn assert_ends(mut output: Receiver) {
    output.read_to_end(&mut Vec::new()).await.expect("the pipe ends, or the timeout fails the test");
}

#[test]
fn a_command_gets_sigterm_first_and_then_sigkill() {
    in_every_mode(async |world| {
        let launcher = world.launcher();
        let (mut child, output) = start(&launcher, "trap '' TERM; echo; sleep 600").await;
        child.kill();
        assert_eq!(child.wait().await, 137);
        assert_ends(output).await;

        let (mut child, mut output) = start(&launcher, "(trap 'echo tidy; exit' TERM; echo; sleep 600 & wait) &").await;
        child.wait().await;
        world.end(launcher).await;
        let mut said = String::new();
        output.read_to_string(&mut said).await.unwrap();
        assert_eq!(said, "tidy\n");
    });
}

#[test]
fn killing_or_dropping_a_command_ends_all_that_it_started() {
    in_every_mode(async |world| {
        let launcher = world.launcher();
        for (script, exits) in [
            ("sleep 600 & echo; wait", false),
            ("sleep 600 & echo", true),
            (&format!("({DAEMON}); sleep 600"), false),
            (DAEMON, true),
        ] {
            let (mut child, output) = start(&launcher, script).await;
            if exits {
                child.wait().await;
            }
            child.kill();
            assert_eq!(child.wait().await, if exits { 0 } else { 143 });
            assert_ends(output).await;
        }
        let (_other, mut others_output) = start(&launcher, "mkfifo go; (setsid sh -c 'echo; cat go' &)").await;
        let (child, output) = start(&launcher, &format!("({DAEMON}); sleep 600")).await;
        drop(child);
        assert_ends(output).await;
        run(&launcher, "printf x > go").await;
        assert_eq!(others_output.read_u8().await.unwrap(), b'x', "another command's daemon lives on");
    });
}

#[test]
fn the_background_runs_on_for_the_next_command() {
    in_every_mode(async |world| {
        let launcher = world.launcher();
        let server = "mkfifo ask answer; (read word < ask; seq 100000 && echo $word > answer) &";
        let mut child = launcher.spawn(bash(server)).await.unwrap();
        assert_eq!(child.wait().await, 0);
        drop(child);
        assert_eq!(run(&launcher, "echo alive > ask; cat answer").await, (0, "alive\n".into()));
    });
}

#[test]
fn dropping_the_launcher_ends_every_descendant() {
    in_every_mode(async |world| {
        let launcher = world.launcher();
        let (mut exited, daemon_output) = start(&launcher, DAEMON).await;
        assert_eq!(exited.wait().await, 0);
        let (mut running, output) = start(&launcher, "echo; kill -STOP $PPID; sleep 600").await;
        drop(launcher);
        assert_eq!(running.wait().await, 143);
        assert_ends(daemon_output).await;
        assert_ends(output).await;
    });
}

#[test]
fn a_dead_supervisor_is_replaced() {
    in_every_mode(async |world| {
        let launcher = world.launcher();
        let (mut waiting, output) = start(&launcher, &format!("{DAEMON} sleep 600")).await;
        run(&launcher, "echo once >> log; kill -9 $PPID").await;
        assert_eq!(waiting.wait().await, 143);
        assert_ends(output).await;
        assert_eq!(run(&launcher, "cat log").await, (0, "once\n".into()));
    });
}

#[test]
fn killing_the_host_ends_every_descendant() {
    const WORKSPACE: &str = "HOST_WORKSPACE";
    const MODE: &str = "HOST_MODE";

    // The test runs itself again, to be the host.
    if let (Some(workspace), Ok(mode)) = (std::env::var_os(WORKSPACE), std::env::var(MODE)) {
        let config = pinion_default_sandbox::PolicyConfig {
            mode: mode.parse().unwrap(),
            workspace: workspace.into(),
            ..Default::default()
        };
        let policy = pinion_default_sandbox::new_policy(config).unwrap();
        let launcher = Launcher::new(policy.into(), std::env::vars_os().collect(), std::sync::Arc::new(drop));
        return tokio::runtime::Runtime::new().unwrap().block_on(async {
            let command = bash(&format!("exec 3> held; {DAEMON} sleep 600"));
            let mut child = launcher.spawn(command).await.unwrap();
            child.stdout.as_mut().unwrap().read_u8().await.unwrap();
            println!("ready");
            child.wait().await;
        });
    }

    in_every_mode(async |world| {
        let fifo = world.home.join("project/held");
        rustix::fs::mknodat(rustix::fs::CWD, &fifo, rustix::fs::FileType::Fifo, 0o600.into(), 0).unwrap();
        let held = OpenOptions::new().open_receiver(fifo).unwrap();
        let mut host = std::process::Command::new("/proc/self/exe")
            .args(["--exact", "cleanup::killing_the_host_ends_every_descendant", "--nocapture"])
            .env("PATH", crate::world::PATH)
            .env(WORKSPACE, &world.config.workspace)
            .env(MODE, world.config.mode.to_string())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let ready = BufReader::new(host.stdout.take().unwrap()).lines().any(|line| line.unwrap().ends_with("ready"));
        host.kill().unwrap();
        host.wait().unwrap();
        assert!(ready);
        assert_ends(held).await;
    });
}
