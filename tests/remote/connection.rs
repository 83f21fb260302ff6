//! What happens when the connection drops, the helper dies, or pinion ends.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use pinion_test_support::{Reply, Rpc, Screen, Sshd, World, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{add_program, is_locked, on_box, results};
use crate::unattended::fixture::{await_file, bash, blocking_call, finish, see, world};

/// A job that holds the lock `alive` for as long as any of its processes runs.
fn job() -> Reply {
    let command = "exec 9> alive; flock 9; (setsid sleep 600 &); touch locked; \
                   until [ -e go ]; do sleep 0.02; done; echo late; touch printed; sleep 600";
    Reply::call("job", json!({"action": "start", "name": "server", "command": command}))
}

fn start(world: &World) -> Rpc {
    let mut rpc = Rpc::start(on_box(world).args(["--tools", "+job"]));
    rpc.send(json!({"type": "prompt", "message": "go"}));
    rpc
}

#[test]
fn a_command_and_a_job_go_on_through_a_cut_and_run_once() {
    let mut world = world();
    let sshd = Sshd::start(&mut world);
    let command = "echo before; touch started; until [ -e go ]; do sleep 0.02; done; seq 5000; echo once >> count";
    let output = Reply::call("job", json!({"action": "output", "name": "server"}));
    world.server.script([job(), bash(command), output, Reply::say("done")]);
    let mut rpc = start(&world);
    await_file(&world, "started");
    sshd.cut();
    rpc.notice("has dropped");
    world.write("go", "");
    ["count", "printed"].iter().for_each(|name| await_file(&world, name));
    sshd.restore();
    rpc.next("type", "agent_settled");

    let results = results(&world);
    assert!(results[1].contains("4999\n5000\n") && results[1].contains("of 5001"), "{}", results[1]);
    assert!(results[2].contains("late") && is_locked(&world, "alive"), "{}", results[2]);
    assert_eq!(fs::read_to_string(world.path("count")).unwrap(), "once\n");
    assert_eq!(rpc.hang_up(), Some(0));
    assert!(!is_locked(&world, "alive"));
}

#[test]
fn writes_and_edits_land_whole_and_once_however_often_it_is_cut() {
    let mut world = world();
    let (sshd, filler) = (Sshd::start(&mut world), "x".repeat(300_000));
    let edit = Reply::call("edit", json!({"path": "f", "edits": [{"oldText": "end", "newText": "+end"}]}));
    let write = Reply::call("write", json!({"path": "f", "content": format!("{filler}\nend")}));
    world.server.script([write].into_iter().chain(vec![edit; 5]).chain([Reply::say("done")]));
    let mut rpc = start(&world);
    for _ in 0..3 {
        rpc.next("type", "tool_execution_start");
        sshd.cut();
        sshd.restore();
        assert!(fs::read_to_string(world.path("f")).ok().is_none_or(|text| text.ends_with("end")));
    }
    rpc.next("type", "agent_settled");
    assert_eq!(fs::read_to_string(world.path("f")).unwrap().trim_start_matches(&filler), "\n+++++end");
}

#[test]
fn a_call_fails_with_the_cause_if_the_machine_stays_away_and_the_session_goes_on_later() {
    let mut world = world();
    world.configure(
        &json!({"defaultProvider": "chat", "defaultModel": "m", "reconnectTimeoutMs": 1}),
        &json!({}),
        &json!({}),
    );
    let sshd = Sshd::start(&mut world);
    let again = bash("flock -n alive echo the job has ended");
    world.server.script([job(), blocking_call(), Reply::say("lost"), again, Reply::say("back")]);
    let mut rpc = start(&world);
    ["locked", "started"].iter().for_each(|name| await_file(&world, name));
    sshd.cut();
    rpc.next("type", "agent_settled");
    sshd.restore();
    rpc.prompt("again");
    let results = results(&world);
    assert!(results[1].contains("the connection to box was lost"), "{}", results[1]);
    assert!(results[2].starts_with("the job has ended\n"), "{}", results[2]);
}

#[test]
fn a_write_that_is_aborted_during_a_drop_is_not_made_later() {
    let mut world = world();
    let sshd = Sshd::start(&mut world);
    let write = Reply::call("write", json!({"path": "late", "content": ""}));
    world.server.script([Reply::say("ready"), write, bash("true"), Reply::say("done")]);
    let mut rpc = start(&world);
    rpc.next("type", "agent_settled");
    sshd.cut();
    rpc.notice("has dropped");
    rpc.send(json!({"type": "prompt", "message": "write it"}));
    rpc.next("type", "tool_execution_start");
    rpc.ask(json!({"type": "abort"}));
    sshd.restore();
    rpc.prompt("go on");
    assert_eq!(rpc.hang_up(), Some(0));
    assert!(!world.path("late").exists());
}

#[test]
fn nothing_is_left_running_after_a_signal_and_what_was_planted_is_set_aside() {
    for signal in [Signal::INT, Signal::KILL] {
        let mut world = world();
        let _sshd = Sshd::start(&mut world);
        world.server.script([job(), bash("git init -q; touch .git/hooks/pre-commit started; sleep 600")]);
        let mut child = on_box(&world).args(["--tools", "+job", "-p", "go"]).spawn().unwrap();
        ["locked", "started"].iter().for_each(|name| await_file(&world, name));
        kill_process(Pid::from_child(&child), signal).unwrap();
        child.wait().unwrap();
        wait_for("the job's end", || !is_locked(&world, "alive") && !world.path(".git/hooks/pre-commit").exists());
        if signal == Signal::KILL {
            await_file(&world, "~/.pinion/remote-warnings.txt");
            world.server.script([Reply::say("done")]);
            assert!(finish(on_box(&world).args(["-p", "go"]), 0).1.contains("pre-commit"));
        }
    }
}

/// On one machine the other side has the port itself, so it is forwarded from another.
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has its ports forwarded")]
#[test]
fn the_port_of_a_dev_server_is_forwarded() {
    let mut world = world();
    let _sshd = Sshd::start(&mut world);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let command = format!("echo served > index.html; python3 -m http.server -b 127.0.0.1 {port}");
    world
        .server
        .script([Reply::call("job", json!({"action": "start", "name": "web", "command": command})), Reply::say("up")]);
    let mut rpc = start(&world);
    let told = rpc.notice(&format!("Port {port} of box is at localhost:"));
    let here: u16 = told.trim_end_matches('.').rsplit(':').next().unwrap().parse().unwrap();
    assert_ne!(here, port);
    let (mut stream, mut page) = (TcpStream::connect(("127.0.0.1", here)).unwrap(), String::new());
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    assert!(page.ends_with("served\n"), "{page}");
}

#[test]
fn the_terminal_shows_a_drop_and_asks_for_the_passphrase_in_a_dialog() {
    let mut world = world();
    let sshd = Sshd::start(&mut world);
    add_program(&mut world, "lock-key", &format!("ssh-keygen -q -p -a 1 -N sesame -f {}", sshd.key().display()));
    let screen = Screen::start(on_box(&world));
    see(&screen, "box:/");
    finish(world.command("sh").args(["-c", "lock-key"]), 0);
    sshd.cut();
    see(&screen, "offline");
    sshd.restore();
    ["Sign in to box", "passphrase"].iter().for_each(|text| see(&screen, text));
    screen.write("sesame\r");
    see(&screen, "Reconnected");
    screen.write("!printf '\\033]52;c;eA==\\007on-box-%s? ' $ON_BOX; read a\r");
    see(&screen, "on-box-yes?");
    screen.wait("the shell's own screen", |screen| screen.written().contains("on-box-yes? ")).unwrap();
    assert!(!screen.written().contains("sesame") && !screen.written().contains("\x1b]52"));
}
