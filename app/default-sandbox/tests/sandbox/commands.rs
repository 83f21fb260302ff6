//! Starting commands and talking to them.

use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;

use pinion_default_sandbox::{Command, Mode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::machine::on_every_machine;
use crate::world::{PATH, World, bash, finish, run};

#[test]
fn a_command_starts_clean() {
    // Without close-on-exec, as a careless library would leave it.
    let _leaked = rustix::io::dup(std::io::stderr()).unwrap();
    let cases = [
        ("echo out; echo err >&2; echo out; exit 3", 3, "out\nerr\nout\n"),
        ("kill -TERM $$", 143, ""),
        ("cat", 0, ""),
        ("ls /proc/self/fd", 0, "0\n1\n2\n3\n"),
        // The last seven digits leave out two signals that glibc keeps for itself.
        ("grep -cE '^Sig(Blk|Ign):.*0{7}$' /proc/self/status", 0, "2\n"),
        ("read -a stat < /proc/self/stat; echo $((stat[4] - $$)) $((stat[5] - $$)) ${stat[6]}", 0, "0 0 0\n"),
        ("env | cut -d= -f1 | grep -E '^(HOME|PATH|CARGO_PKG.*|PINION.*)$' | sort", 0, "HOME\nPATH\n"),
    ];
    on_every_machine(async |_| {
        for mode in [Mode::Workspace, Mode::Off] {
            let world = World::in_mode(mode);
            let launcher = world.launcher();
            for (script, code, output) in cases {
                assert_eq!(run(&launcher, script).await, (code, output.into()), "{script}");
            }
        }
    });
}

#[test]
fn a_monitor_takes_another_command_only_when_nothing_of_its_last_is_left() {
    on_every_machine(async |_| {
        let world = World::new();
        let launcher = world.launcher();
        let mut parents = Vec::new();
        for _ in 0..20 {
            parents.push(run(&launcher, "echo $PPID").await);
        }
        // A command can come before the monitor has said that it is free.
        assert!(parents.windows(2).any(|pair| pair[0] == pair[1]), "{parents:?}");
        let busy = run(&launcher, "sleep 600 >/dev/null 2>&1 & echo $PPID").await;
        for _ in 0..3 {
            assert_ne!(run(&launcher, "echo $PPID").await, busy);
        }
    });
}

#[tokio::test]
async fn streams_folder_and_environment_are_as_asked() {
    let world = World::new();
    let launcher = world.launcher();
    let command = Command {
        env: vec![("HOME".into(), "other".into())],
        cwd: Some("../allowed".into()),
        pipe_stdin: true,
        merge_stderr: false,
        ..bash("cat; echo $HOME $PWD >&2")
    };
    let mut child = launcher.spawn(command).await.unwrap();
    child.stdin.take().unwrap().write_all(b"input").await.unwrap();
    let mut errors = String::new();
    child.stderr.take().unwrap().read_to_string(&mut errors).await.unwrap();
    assert_eq!(errors, format!("other {}/allowed\n", world.home.display()));
    assert_eq!(finish(child).await, (0, "input".into()));
}

#[tokio::test]
async fn the_workspace_need_not_be_utf8() {
    let mut world = World::new();
    world.config.workspace = world.home.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::create_dir(&world.config.workspace).unwrap();
    assert_eq!(run(&world.launcher(), "touch new").await.0, 0);
    assert!(world.config.workspace.join("new").exists());
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why() {
    let world = World::new();
    let launcher = world.launcher();
    let closed = world.home.join("closed");
    std::fs::DirBuilder::new().mode(0o400).create(&closed).unwrap();
    let program = |name: &str| Command { program: name.into(), ..Command::default() };
    let closed_path = vec![("PATH".into(), format!("{}:{PATH}", closed.display()))];
    for (command, kind, text) in [
        (program("no-such-program"), ErrorKind::NotFound, "`no-such-program` was not found"),
        (Command { env: closed_path, ..program("no-such-program") }, ErrorKind::NotFound, "not found"),
        (program("./missing"), ErrorKind::NotFound, "No such file"),
        (program("./file"), ErrorKind::PermissionDenied, "Permission denied"),
        (Command { cwd: Some("missing".into()), ..bash("true") }, ErrorKind::NotADirectory, "project/missing"),
        (bash("echo \0"), ErrorKind::InvalidInput, "nul"),
        (bash(&"#".repeat(3 << 20)), ErrorKind::ArgumentListTooLong, "too long"),
    ] {
        let error = launcher.spawn(command).await.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(text), "{error:?}");
    }
    assert_eq!(run(&launcher, "true").await.0, 0);
}

#[tokio::test]
async fn long_commands_run_side_by_side() {
    let world = World::new();
    let launcher = Arc::new(world.launcher());
    let mut tasks = tokio::task::JoinSet::new();
    for number in 0..8 {
        let launcher = launcher.clone();
        let mut command = bash(&format!("printf %s \"$@\" | wc -c; exit {number}"));
        command.args.extend(vec!["é\n\"".repeat(25_000); 6]);
        tasks.spawn(async move { (number, finish(launcher.spawn(command).await.unwrap()).await) });
    }
    for (number, result) in tasks.join_all().await {
        assert_eq!(result, (number, "500000\n".into()));
    }
}

#[tokio::test]
async fn waiting_can_be_cancelled_and_repeated() {
    let world = World::new();
    let launcher = world.launcher();
    let mut child = launcher.spawn(Command { pipe_stdin: true, ..bash("cat; exit 7") }).await.unwrap();
    tokio::select! {
        biased;
        code = child.wait() => panic!("it ended early, with {code}"),
        () = tokio::task::yield_now() => {}
    }
    child.stdin = None;
    assert_eq!([child.wait().await, child.wait().await], [7, 7]);
}
