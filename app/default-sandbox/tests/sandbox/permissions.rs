//! What the user allows, for how long, and how they take it back.

use pinion_default_sandbox::{Lifetime, Mode, Permission, open_mentioned};

use crate::machine::on_every_machine;
use crate::servers::Server;
use crate::world::{World, bash, check, serve};

#[test]
fn an_answer_lasts_as_long_as_it_says() {
    on_every_machine(async |_| {
        let (world, server) = (World::usual(Mode::Workspace), Server::plain());
        let host = Permission::Host { host: format!("localhost:{}", server.port) };
        // One goes through the proxy, and one connects by itself.
        let get = format!("curl -sf --noproxy '' http://localhost:{0}/ && curl -sf http://127.0.0.1:{0}/", server.port);
        let (launcher, user) =
            world.attended([None, Some(Lifetime::Once), Some(Lifetime::Session), Some(Lifetime::Project)]);
        check(&launcher, &[(false, &format!("{get} || {get}")), (true, &get)]).await;
        assert_eq!((user.asked(), server.take().len()), (vec![host.clone(); 2], 2));
        check(&launcher, &[(true, &get), (true, &get)]).await;
        assert_eq!(user.asked().len(), 3);
        check(&world.launcher(), &[(false, &get)]).await;

        launcher.policy().revoke(&host).unwrap();
        check(&launcher, &[(true, &get)]).await;
        let next = world.launcher();
        check(&next, &[(true, &get)]).await;
        assert_eq!(next.policy().grants().len(), 1);
        next.policy().revoke(&host).unwrap();
        check(&next, &[(false, &get)]).await;
        check(&world.launcher(), &[(false, &get)]).await;
    });
}

#[test]
fn a_server_can_be_reached_and_stopped_after_the_rules_were_widened() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::Workspace);
        let launcher = world.launcher();
        check(&launcher, &[(true, &*serve()), (false, "echo >> ~/.bashrc")]).await;
        let lease =
            launcher.policy().grant(launcher.policy().permission_to_write("~/.bashrc").unwrap(), Lifetime::Once);
        let get = "curl -sf http://localhost:$(cat port)/file";
        check(&launcher, &[(true, "echo >> ~/.bashrc"), (true, get)]).await;
        drop(lease);
        let stop = "kill $(cat pid) && while kill -0 $(cat pid); do sleep 0.01; done";
        check(&launcher, &[(false, "echo >> ~/.bashrc"), (true, stop), (false, get)]).await;
    });
}

#[test]
fn a_stricter_mode_ends_the_commands_that_have_more_rights() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::ReadOnly);
        let launcher = world.launcher();
        let (policy, mut running) = (launcher.policy(), launcher.spawn(bash("sleep 600")).await.unwrap());
        assert!(
            policy.permission_to_write("~/.ssh").is_err() && policy.permission_to_write("~/.config/agent/x").is_err()
        );
        check(&launcher, &[(false, "echo > file")]).await;
        assert_eq!(policy.set_mode(Mode::Workspace), 0);
        check(&launcher, &[(true, "echo > file"), (false, "cat ~/.bashrc")]).await;
        assert_eq!(policy.set_mode(Mode::Off), 0);
        let mut unconfined = launcher.spawn(bash("sleep 600")).await.unwrap();
        check(&launcher, &[(true, "echo > ~/.bashrc")]).await;
        assert!(policy.set_mode(Mode::ReadOnly) >= 2);
        assert_eq!((running.wait().await, unconfined.wait().await), (143, 143));
        check(&launcher, &[(true, "cat file"), (false, "echo > file")]).await;
    });
}

#[test]
fn a_path_that_the_user_types_is_opened_and_nothing_beside_it() {
    let cases = [
        ("Why? See ~/Downloads/crash.log.", "Downloads/crash.log"),
        ("`$HOME/a/trace.txt:12:3`, please", "a/trace.txt"),
        ("the file \"~/b/Screen Shot 1.png\" shows it", "b/Screen Shot 1.png"),
        ("~/c/dropped\\ here.txt", "c/dropped here.txt"),
        ("compare (../sibling/) with this", "sibling/src/main.c"),
        ("open ~/shortcut/notes", "shortcut/notes"),
    ];
    on_every_machine(async |_| {
        let world = World::usual(Mode::Workspace);
        ["Downloads/crash", "d/beside", "real/notes", "private/file", ".ssh/key", ".config/gh/hosts.yml"]
            .iter()
            .for_each(|it| world.write(it, ""));
        world.link("shortcut", "real");
        world.link("project/docs", "../private");
        let launcher = world.launcher();
        let policy = launcher.policy();
        for (typed, name) in cases {
            world.write(name, "");
            let (path, cat) = (format!("~/{name}"), format!("cat ~/'{name}'"));
            check(&launcher, &[(false, &cat)]).await;
            open_mentioned(policy, typed);
            assert!(policy.readable(&path).is_ok() && policy.writable(&path).is_err(), "{typed}");
            check(&launcher, &[(true, &cat)]).await;
        }
        open_mentioned(
            policy,
            &format!(
                "~ ~/ / ../ ~/.missing ~/d/.missing ~/.ssh/key ~/.config {}/docs/file",
                policy.workspace().display()
            ),
        );
        for name in ["Downloads/crash", "d/beside", ".bashrc", "private/file", ".ssh/key", ".config/gh/hosts.yml"] {
            assert!(policy.readable(&format!("~/{name}")).is_err(), "{name}");
            check(&launcher, &[(false, &format!("cat ~/{name}"))]).await;
        }
    });
}
