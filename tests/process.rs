//! What a case cannot say: signals, live output and closed pipes.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use pinion_test_support::{Api, Reply, Screen, World, json_lines, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

fn world(script: impl IntoIterator<Item = Reply>) -> World {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    world.server.script(script);
    world
}

fn start(world: &World, args: &[&str]) -> Child {
    world.command(env!("CARGO_BIN_EXE_pinion")).args(["--model", "claude/m"]).args(args).spawn().unwrap()
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

fn events_until(stdout: &mut impl BufRead, text: &str) {
    assert!(stdout.lines().any(|line| line.unwrap().contains(text)), "no event had {text}");
}

#[test]
fn a_signal_ends_the_commands_and_leaves_a_session_that_continues() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        // The lock is held for as long as any descendant lives.
        let script = "trap 'echo bye; touch tidy; exit' TERM; exec 9>alive; flock 9; setsid sleep 600 & echo begun-$((6 * 7)); wait";
        // After a kill nobody reads the output, so the trap could not print.
        let world =
            world([bash(&if signal == Signal::KILL { script.replace("echo bye; ", "") } else { script.into() })]);
        let mut agent = start(&world, &["--mode", "json", "go"]);
        let mut stdout = BufReader::new(agent.stdout.take().unwrap());
        events_until(&mut stdout, "begun-42");
        kill_process(Pid::from_child(&agent), signal).unwrap();
        let mut rest = Vec::new();
        stdout.read_to_end(&mut rest).unwrap();
        let code = agent.wait().unwrap().code();
        wait_for("the command to end", || std::fs::File::open(world.path("alive")).unwrap().try_lock().is_ok());
        assert!(world.path("tidy").exists(), "{signal:?} left the command no time to clean up");

        if signal != Signal::KILL {
            assert_eq!(code, Some(128 + signal.as_raw()));
            assert_eq!(json_lines(&rest).last(), Some(&json!({"type": "agent_settled", "aborted": true})));
        }
        world.server.script([Reply::say("ok")]);
        assert_eq!(start(&world, &["-c", "-p", "go on"]).wait_with_output().unwrap().stdout, b"ok\n");
        let items = world.server.received().pop().unwrap().items;
        let result = items.iter().find(|item| item["kind"] == "result").unwrap()["text"].to_string();
        let expected = if signal == Signal::KILL { vec!["interrupted"] } else { vec!["begun-42", "aborted"] };
        assert!(expected.iter().all(|word| result.contains(word)), "{result}");
    }
}

#[test]
fn several_processes_lose_none_of_each_others_edits() {
    const EDITS: usize = 15;
    for is_linked in [false, true] {
        let (names, padding) = (["A", "B", "C"], "padding\n".repeat(20_000));
        let edits = |name: &'static str| {
            let edit = move |n| json!({"path": "f", "edits": [{"oldText": format!("{name}{n}=0"), "newText": "done"}]});
            let replies = (0..EDITS).map(move |n| Reply::call("edit", edit(n))).chain([Reply::say("ok")]);
            replies.map(move |reply| Reply { when: name.into(), ..reply })
        };
        let world = world(names.into_iter().flat_map(edits));
        let lines: String = names.iter().flat_map(|name| (0..EDITS).map(move |n| format!("{name}{n}=0\n"))).collect();
        world.write("f", lines + &padding);
        is_linked.then(|| std::fs::hard_link(world.path("f"), world.path("link")).unwrap());
        for mut agent in names.map(|name| start(&world, &["--no-session", "-p", name])) {
            assert!(agent.wait().unwrap().success());
        }
        let edited = std::fs::read_to_string(world.path(if is_linked { "link" } else { "f" })).unwrap();
        assert_eq!(edited.strip_suffix(&padding), Some(&*"done\n".repeat(names.len() * EDITS)));
    }
}

#[test]
fn a_kill_does_not_tear_a_file_that_is_written_in_place() {
    let edit = json!({"path": "f", "edits": [{"oldText": "HEAD", "newText": "HEAD and more"}]});
    let world = world([Reply::call("edit", edit), Reply { hang_after: Some(0), ..Reply::say("ok") }]);
    let (rest, link) = ("0123456789abcdef\n".repeat(1 << 19), world.path("link"));
    world.write("f", format!("HEAD\n{rest}"));
    std::fs::hard_link(world.path("f"), &link).unwrap();
    let mut agent = start(&world, &["--no-session", "-p", "go"]);
    let (file, mut head) = (std::fs::File::open(&link).unwrap(), [0; 5]);
    // Sleeping between two looks would let the write finish.
    while &head != b"HEAD " && agent.try_wait().unwrap().is_none() {
        std::os::unix::fs::FileExt::read_exact_at(&file, &mut head, 0).unwrap();
    }
    agent.kill().and_then(|()| agent.wait()).unwrap();
    wait_for("the backup to go", || world.work.read_dir().unwrap().count() == 2);
    assert!(std::fs::read_to_string(link).unwrap() == format!("HEAD and more\n{rest}"));
}

#[test]
fn a_reply_streams_and_an_abort_keeps_what_came() {
    let world = world([Reply { hang_after: Some(3), ..Reply::say("the beginning and the rest") }]);
    let mut agent = start(&world, &["--mode", "json", "go"]);
    let mut stdout = BufReader::new(agent.stdout.take().unwrap());
    events_until(&mut stdout, "text_delta");
    kill_process(Pid::from_child(&agent), Signal::INT).unwrap();
    assert_eq!(agent.wait().unwrap().code(), Some(130));
    let saved = &world.session().into_iter().rfind(|entry| entry["type"] == "message").unwrap()["message"];
    assert_eq!((&saved["stopReason"], &saved["content"][0]["text"]), (&json!("aborted"), &json!("the beg")));
}

#[test]
fn a_signal_ends_the_wait_for_a_retry() {
    let world = world([Reply::status(503, "down")]);
    world.configure(
        &json!({"retry": {"baseDelayMs": 3_600_000, "maxAgentDelayMs": 3_600_000}}),
        &json!({}),
        &json!({}),
    );
    let mut agent = start(&world, &["--mode", "json", "go"]);
    let mut stdout = BufReader::new(agent.stdout.take().unwrap());
    events_until(&mut stdout, "auto_retry_start");
    kill_process(Pid::from_child(&agent), Signal::TERM).unwrap();
    events_until(&mut stdout, r#"{"type":"agent_settled","aborted":true}"#);
    assert_eq!(agent.wait().unwrap().code(), Some(143));
}

#[test]
fn a_reader_that_leaves_stops_the_run_quietly() {
    let world = world([bash("while :; do echo more; sleep 0.05; done")]);
    let mut agent = start(&world, &["--mode", "json", "go"]);
    events_until(&mut BufReader::new(agent.stdout.take().unwrap()), "tool_execution_update");
    let ended = agent.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(141));
    assert!(!String::from_utf8_lossy(&ended.stderr).contains("pipe"));
}

#[test]
fn a_silent_pipe_is_mentioned() {
    let world = world([Reply::say("ok")]);
    let mut command = world.command(env!("CARGO_BIN_EXE_pinion"));
    let mut agent = command.args(["--model", "chat/m", "-p", "go"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(agent.stderr.take().unwrap());
    events_until(&mut stderr, "Waiting for piped input");
    assert_eq!(agent.wait_with_output().unwrap().stdout, b"ok\n");
}

#[test]
fn each_request_extends_the_one_before() {
    fn without_cache_marks(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.remove("cache_control");
                fields.values_mut().for_each(without_cache_marks);
            }
            Value::Array(items) => items.iter_mut().for_each(without_cache_marks),
            _ => {}
        }
    }
    for api in Api::ALL {
        let thoughtful = Reply { thinking: "hm".into(), text: "first".into(), ..bash("echo 1") };
        let world = world([thoughtful, bash("exit 2"), bash("echo 3"), Reply::say("ok"), Reply::say("still ok")]);
        world.configure(&json!({}), &json!({}), &json!({"reasoning": true}));
        for _ in 0..2 {
            let model = format!("{}/m", api.provider());
            assert!(start(&world, &["--model", &model, "-c", "-p", "go"]).wait().unwrap().success());
        }
        let mut bodies: Vec<_> = world.server.received().into_iter().map(|request| request.body).collect();
        // The turns that the host keeps encoded must not keep the mark that they had as the last.
        let marks: Vec<_> = bodies.iter().map(|body| body.to_string().matches("cache_control").count()).collect();
        assert_eq!(marks, [marks[0]; 5], "{api:?}");
        bodies.iter_mut().for_each(without_cache_marks);
        let list = if api == Api::Responses { "input" } else { "messages" };
        for pair in bodies.windows(2) {
            let mut shortened = pair[1].clone();
            shortened[list].as_array_mut().unwrap().truncate(pair[0][list].as_array().unwrap().len());
            assert_eq!(shortened.to_string(), pair[0].to_string(), "{api:?}");
        }
    }
}

#[test]
fn the_reference_shows_the_current_help() {
    let world = world([]);
    let help_of =
        |command: &[&str]| world.command(env!("CARGO_BIN_EXE_pinion")).args(command).arg("-h").output().unwrap().stdout;
    let mut help = String::from_utf8(help_of(&[])).unwrap();
    for command in ["sessions", "rewind", "trust", "install", "update", "web", "attach", "send", "stats"] {
        let own = String::from_utf8(help_of(&[command])).unwrap();
        help += &format!("\n{}", &own[own.find("Usage").unwrap()..own.find("\nFolders and trust").unwrap()]);
    }
    let help: String = help.lines().map(|line| line.trim_end().to_owned() + "\n").collect();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, rest) = page.split_once("```text\n").unwrap();
    let current = format!("{before}```text\n{help}```{}", rest.split_once("```").unwrap().1);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/cli.md is out of date. Run the tests with UPDATE_DOCS=1.");
}

#[test]
fn a_panic_or_an_abort_on_any_thread_restores_the_terminal() {
    const INSIDE: &str = "PINION_TEST_CRASH";
    if let Ok(how) = std::env::var(INSIDE) {
        let no_core = rustix::process::Rlimit { current: Some(0), maximum: Some(0) };
        rustix::process::setrlimit(rustix::process::Resource::Core, no_core).unwrap();
        let capabilities = pinion_widgets::Capabilities::detect(|_| String::new());
        let _terminal = pinion_widgets::Terminal::open(capabilities, true).unwrap();
        _ = std::thread::spawn(move || if how == "abort" { std::process::abort() } else { panic!("on purpose") })
            .join();
        return;
    }
    for (how, code, words) in [("panic", Some(101), "on purpose"), ("abort", None, "")] {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_or_an_abort"]).env(INSIDE, how);
        let mut screen = Screen::start(command);
        assert_eq!(screen.end().unwrap().code(), code);
        assert!(screen.written().contains("\x1b[?1049h") && screen.text().contains(words), "{}", screen.text());
    }
}
