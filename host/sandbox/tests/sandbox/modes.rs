//! File tools and commands get the same answers, in each mode.

use pinion_sandbox::Mode;

use crate::machine::on_every_machine;
use crate::world::{World, bash, check};

/// Each file, and whether it can be read and written in `workspace`, `read-only` and `strict`.
const FILES: [(&str, [&str; 3]); 12] = [
    ("project/file", ["rw", "r", "rw"]),
    ("temp/file", ["rw", "rw", "rw"]),
    ("allowed/file", ["rw", "r", "rw"]),
    (".cache/pip/file", ["rw", "r", "rw"]),
    (".cache/other/file", ["r", "r", ""]),
    (".cargo/bin/file", ["r", "r", "r"]),
    ("tools/lib/file", ["r", "r", "r"]),
    ("notes", ["r", "r", ""]),
    (".ssh/id_ed25519", ["", "", ""]),
    (".ssh/known_hosts", ["r", "r", "r"]),
    (".cargo/credentials.toml", ["", "", ""]),
    (".mozilla/firefox/logins.json", ["", "", ""]),
];

#[test]
fn each_mode_reads_and_writes_what_it_says() {
    on_every_machine(async |machine| {
        for (column, mode) in [Mode::Workspace, Mode::ReadOnly, Mode::Strict].into_iter().enumerate() {
            let mut world = World::usual(mode);
            world.config.allow_read.push("~/.ssh/known_hosts".into());
            FILES.iter().for_each(|(name, _)| world.write(name, "text"));
            let (policy, launcher) = (world.policy(), world.launcher());
            if mode == Mode::Strict && !machine.landlock {
                return assert!(launcher.spawn(bash("true")).await.unwrap_err().to_string().contains("Landlock"));
            }
            for (name, rights) in FILES {
                let (path, reads, writes) =
                    (format!("~/{name}"), rights[column].contains('r'), rights[column].contains('w'));
                assert_eq!(
                    (policy.readable(&path).is_ok(), policy.writable(&path).is_ok()),
                    (reads, writes),
                    "{mode}: {name}"
                );
                check(&launcher, &[(reads, &format!("cat {path}")), (writes, &format!("echo >> {path}"))]).await;
            }
        }
    });
}

#[test]
fn in_the_home_folder_start_up_files_are_guarded_and_none_is_made() {
    on_every_machine(async |machine| {
        let mut world = World::usual(Mode::Workspace);
        world.config.workspace = world.home.clone();
        world.write("tools/bin/program", "");
        assert!([".bashrc", ".zshrc", "tools/bin/new"].iter().all(|path| world.policy().writable(path).is_err()));
        let guarded =
            ["echo >> .bashrc", "touch tools/bin/new", "mv tools old"].map(|script| (!machine.namespaces, script));
        check(
            &world.launcher(),
            &[&guarded[..], &[(true, "touch new && test ! -e .zshrc -a ! -e .ssh -a ! -e .gradle")]].concat(),
        )
        .await;
    });
}

#[test]
fn what_the_user_opens_holds_from_the_next_command_on() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::ReadOnly);
        let policy = std::sync::Arc::new(world.policy());
        let launcher = pinion_sandbox::Launcher::new(policy.clone(), Vec::new(), std::sync::Arc::new(drop));
        check(&launcher, &[(false, "echo > file")]).await;
        assert!(policy.openable("~/.ssh").is_err() && policy.openable("~/.config/agent/x").is_err());
        policy.allow_write(policy.openable(".").unwrap());
        check(&launcher, &[(true, "echo > file"), (false, "echo > ../.bashrc")]).await;
    });
}
