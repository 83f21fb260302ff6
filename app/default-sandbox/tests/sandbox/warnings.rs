//! What the user is told when the machine cannot enforce the policy.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};

use pinion_default_sandbox::{Lifetime, Mode, Permission};

use crate::machine::{Machine, NOBODY, User, landlock_abi, on_every_machine, users};
use crate::world::{World, bash, check};

#[test]
fn an_ordinary_set_up_warns_only_of_an_old_kernel_or_as_root_without_namespaces() {
    on_every_machine(async |machine| {
        let world = World::new();
        check(&world.launcher(), &[(true, "true")]).await;
        let abi = if machine.landlock { landlock_abi() } else { 0 };
        // With namespaces, only Landlock refuses new Unix sockets. Without them, only Landlock refuses signals.
        let expected =
            usize::from(if machine.namespaces { abi < 9 } else { abi < 6 || machine.user != User::Ordinary });
        assert_eq!(world.warnings().len(), expected, "{:?}", world.warnings());
    });
}

#[test]
fn a_lapse_is_named_once() {
    on_every_machine(async |machine| {
        if machine.namespaces {
            return;
        }
        let mut world = World::new();
        world.config.hidden.push("file".into());
        let launcher = world.launcher();
        assert!(world.warnings().is_empty());
        check(&launcher, &[(true, "true")]).await;
        // The second command needs a new supervisor.
        launcher.policy().grant(Permission::Read { path: "/usr".into() }, Lifetime::Session).unwrap();
        check(&launcher, &[(true, "cat file"), (false, "touch ../new")]).await;
        let [warning] = &world.warnings()[..] else { panic!("{:?}", world.warnings()) };
        assert!(warning.contains(&format!("read and change {}/project/file", world.home.display())), "{warning}");
    });
}

#[test]
fn nothing_runs_where_writes_cannot_be_confined() {
    for user in users() {
        Machine { user, namespaces: false, landlock: false }.run(async || {
            let world = World::new();
            let error = world.launcher().spawn(bash("touch ran")).await.unwrap_err().to_string();
            assert!(["Landlock", "namespaces", "`--sandbox off`"].iter().all(|word| error.contains(word)), "{error}");
            assert!(!world.home.join("project/ran").exists());
            check(&World::in_mode(Mode::Off).launcher(), &[(true, "touch ran")]).await;
        });
    }
}

#[test]
fn root_is_told_when_the_workspace_is_another_users() {
    for machine in Machine::all().into_iter().filter(|machine| machine.user != User::Ordinary) {
        machine.run(async || {
            let world = World::new();
            fs::set_permissions(&world.config.workspace, fs::Permissions::from_mode(0o755)).unwrap();
            chown(&world.config.workspace, Some(NOBODY), Some(NOBODY)).unwrap();
            check(&world.launcher(), &[(true, "cat file"), (false, "touch new")]).await;
            assert!(world.warnings().concat().contains("Run pinion as that user"), "{:?}", world.warnings());
        });
    }
}
