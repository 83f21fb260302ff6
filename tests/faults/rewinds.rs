//! Snapshots, pruning, rewinds and undoing them.

use std::cell::Cell;
use std::fs;

use pinion_test_support::{Reply, World};
use serde_json::json;

use super::injector::Fault;
use super::{agent, assert_no_drafts, at_each_write, contents, pinion, sh, succeed, with_faults, world};

const REWIND: &str = "rewind 2 -y";
const UNDO: &str = "rewind --undo -y";

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({"path": path, "content": content}))
}

/// The prompts that the conversation has, and the files.
type State = (usize, std::collections::BTreeMap<std::path::PathBuf, String>);

/// Also returns what a start says.
fn state(world: &World) -> (State, String) {
    let [list, warnings] = succeed(pinion(world, "rewind"));
    ((list.lines().filter(|line| line.starts_with("  ")).count(), contents(&world.work)), warnings)
}

/// The states before and after a second prompt, which makes each kind of change.
fn two_prompts(world: &World) -> [State; 2] {
    sh(world, "mkdir gone; echo 1 | tee edited gone/a; ln -s edited link");
    succeed(agent(world, "-p one", &[]));
    let earlier = state(world).0;
    succeed(agent(world, "-c -p two", &[write("edited", "2"), write("new/a", "2")]));
    sh(world, "rm -r gone; echo 2 > gone; ln -sf gone link");
    [earlier, state(world).0]
}

/// `command` leads from the first state to the second. Its undo has to lead back, however many tries it took.
fn try_rewind(world: &World, command: &str, [from, to]: [&State; 2]) {
    let run = |command| succeed(pinion(world, command));
    with_faults(
        world,
        &[&Fault::USUAL[..], &[Fault::Interrupt]].concat(),
        || pinion(world, command),
        |trial| {
            let (found, warnings) = state(world);
            assert_no_drafts(&world.work);
            let is_unfinished = warnings.contains("was interrupted");
            assert!(is_unfinished || [from, to].contains(&&found), "nothing is said of {found:?}");
            assert!(!trial.has_succeeded || (found == *to && !is_unfinished));
            let is_undone_at_once = is_unfinished && command == REWIND && trial.nth % 2 == 0;
            if (is_unfinished || found == *from) && !is_undone_at_once {
                run(command);
                assert_eq!(contents(&world.work), to.1);
            }
            run(UNDO);
            let (found, warnings) = state(world);
            assert!(found == *from && !warnings.contains("was interrupted"), "{found:?} {warnings}");
        },
    );
}

#[test]
fn rewind() {
    let world = world();
    let [earlier, later] = two_prompts(&world);
    try_rewind(&world, REWIND, [&later, &earlier]);
}

#[test]
fn undo() {
    let world = world();
    let [earlier, later] = two_prompts(&world);
    succeed(pinion(&world, REWIND));
    try_rewind(&world, UNDO, [&earlier, &later]);
}

/// A rewind to the second prompt either refuses or gives the file as it was then.
fn try_snapshot(world: &World, after_rerun: impl Fn()) {
    let content = || fs::read_to_string(world.path("file")).unwrap();
    let run = |replies: &[Reply]| agent(world, "--sandbox off -c -p go", replies);
    at_each_write(
        world,
        || run(&[write("file", "tried")]),
        |trial| {
            // The session may not know of the first write, and a file is written only as it was last seen.
            succeed(run(&[Reply::call("read", json!({"path": "file"})), write("file", "again")]));
            assert_eq!(content(), "again");
            after_rerun();
            let rewind = pinion(world, REWIND).output().unwrap();
            assert_eq!(content(), if rewind.status.success() { "old" } else { "again" }, "{rewind:?}");
            let was_told = !trial.has_succeeded || trial.stderr.contains("will not be able to restore");
            assert!(rewind.status.success() || was_told, "{rewind:?}");
        },
    );
}

#[test]
fn snapshot_and_prune() {
    let world = world();
    world.write("file", "expired");
    succeed(agent(&world, "-p go", &[write("file", "newest")]));
    sh(&world, "touch -t 200001010000 ~/.pinion/snapshots/*/snapshots/*");
    succeed(agent(&world, "-p go", &[write("file", "old")]));
    sh(&world, "touch -t 200001010000 ~/.pinion/snapshots/*/pruned");
    try_snapshot(&world, || {
        let stored = contents(&world.agent_dir.join("snapshots"));
        assert!(!stored.values().any(|content| content.ends_with(" expired")), "it is not pruned");
    });
}

#[test]
fn snapshot_into_packs() {
    let world = world();
    world.write("file", "old");
    world.write("large", "text\n".repeat(1 << 20));
    sh(&world, "touch -t 200001010000 file large; git init -q --template=; git add .");
    sh(&world, "git -c user.name=a -c user.email=a@example.com commit -qm a; git repack -adq; seq 70 | split -l 1");
    succeed(agent(&world, "-p go", &[]));
    let has_packed = Cell::new(false);
    try_snapshot(&world, || {
        let stored = contents(&world.agent_dir.join("snapshots"));
        let has = |ending: &str| stored.keys().any(|path| path.extension().is_some_and(|it| it == ending));
        has_packed.set(has_packed.get() || (has("gitpack") && has("pack")));
    });
    assert!(has_packed.get());
}

#[test]
fn snapshot_outside_a_project() {
    let mut world = world();
    world.work = world.home.clone();
    world.write("file", "old");
    world.write("other", "not to be copied");
    succeed(agent(&world, "-p go", &[]));
    try_snapshot(&world, || {
        assert!(!contents(&world.agent_dir).values().any(|content| content.ends_with("not to be copied")));
    });
}
