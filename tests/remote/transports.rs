//! The command lines of ssh, podman, docker and kubectl. Scripts stand for all but ssh.

use std::fs;

use pinion_test_support::{Reply, Sshd};
use serde_json::json;

use super::{add_program, results};
use crate::unattended::fixture::{bash, finish, pinion, world};

/// Notes its arguments, and any key in its environment, and then is the other machine's shell.
const ENGINE: &str = "echo \"${0##*/} $*$SCRIPTED_KEY\" > ~/called; exec sh";

#[test]
fn each_kind_of_remote_is_reached_by_its_own_program_which_gets_no_key() {
    let mut world = world();
    let remotes = json!({"lab": "container:dev:project", "odd": {"via": "podman enter", "path": "project"}});
    world.configure(
        &json!({"defaultProvider": "chat", "defaultModel": "m", "remotes": remotes}),
        &json!({}),
        &json!({}),
    );
    ["docker", "kubectl"].iter().for_each(|name| add_program(&mut world, name, ENGINE));
    add_program(&mut world, "podman", &format!("[ $1 != container ] || exit 1; {ENGINE}"));
    let mount = format!("\"source={0}\",\"target={0}\"", world.work.display());
    for (flag, words) in [
        ("--remote=lab", &["docker exec --interactive dev sh\n"][..]),
        ("--remote=odd", &["podman enter\n"]),
        ("--remote=pod:ci/web/app:project", &["kubectl exec --stdin pod/web --namespace=ci --container=app -- sh\n"]),
        ("--image=debian:13", &["podman run --rm ", &mount, " debian:13\n"]),
    ] {
        world.server.script([bash("pwd"), Reply::say("done")]);
        pinion(&world, &[flag, "-p", "go"], 0);
        let called = fs::read_to_string(world.path("~/called")).unwrap();
        assert!(words.iter().all(|words| called.contains(words)) && !called.contains(".pinion"), "{called}");
        assert_eq!(results(&world), [format!("{}\n", world.work.display())]);
    }
}

#[test]
fn an_image_cannot_change_what_git_runs_and_what_it_plants_is_set_aside() {
    let mut world = world();
    add_program(&mut world, "podman", ENGINE);
    finish(world.command("git").args(["init", "-q"]), 0);
    world.server.script([bash("echo ../other > .git/commondir"), Reply::say("done")]);
    let said = pinion(&world, &["--image=debian", "--sandbox=off", "-p", "go"], 0).1;
    let called = fs::read_to_string(world.path("~/called")).unwrap();
    assert!(["hooks", "config"].iter().all(|name| called.contains(&format!(".git/{name}\",readonly"))), "{called}");
    assert!(said.contains("commondir") && !world.path(".git/commondir").exists(), "{said}");
}

#[test]
fn a_remote_that_cannot_be_used_is_refused_with_the_cause_before_any_request() {
    let mut world = world();
    let sshd = Sshd::start(&mut world);
    let refused = |args: &[&str], words: &str| {
        let said = pinion(&world, &[args, &["-p", "go"]].concat(), 1).1;
        assert!(said.contains(words), "{said}");
    };
    refused(&["--remote=box:/no/such"], "its folder /no/such cannot be used");
    refused(&["--remote=-oProxyCommand=id:/"], "not a valid name");
    refused(&["--remote=box"], "HOST:PATH");
    refused(&["--remote-via=echo no route >&2; exit 9"], "no route");
    sshd.cut();
    refused(&["--remote=box:/"], "Cannot connect to box");
    assert!(world.server.received().is_empty());
    world.env.insert("PATH".into(), "/nonexistent".into());
    assert!(pinion(&world, &["--remote=box:/", "-p", "go"], 1).1.contains("ssh is not on the PATH. Install it"));
}
