//! File tools and commands get the same answers, in each mode.

use pinion_default_sandbox::Mode;

use crate::machine::on_every_machine;
use crate::world::{World, bash, check};

/// Each file, and whether it can be read and written in `workspace`, `read-only` and `strict`.
const FILES: [(&str, [&str; 3]); 14] = [
    ("project/file", ["rw", "r", "rw"]),
    ("temp/file", ["", "", ""]),
    ("allowed/file", ["rw", "r", "rw"]),
    (".cache/other/file", ["", "", ""]),
    (".cargo/bin/file", ["r", "r", "r"]),
    (".gitconfig", ["r", "r", "r"]),
    ("tools/lib/file", ["r", "r", "r"]),
    ("notes", ["", "", ""]),
    ("../beside-the-home", ["r", "r", ""]),
    (".ssh/id_ed25519", ["", "", ""]),
    (".ssh/known_hosts", ["r", "r", "r"]),
    (".cargo/credentials.toml", ["", "", ""]),
    (".config/agent/settings.json", ["", "", ""]),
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
        if !machine.namespaces {
            let error = world.launcher().spawn(bash("true")).await.unwrap_err().to_string();
            return assert!(error.contains("start pinion in a folder that does not contain it"), "{error}");
        }
        let guarded = ["echo >> .bashrc", "touch tools/bin/new", "mv tools old"].map(|script| (false, script));
        check(
            &world.launcher(),
            &[&guarded[..], &[(true, "touch new && test ! -e .zshrc -a ! -e .ssh -a ! -e .pub-cache")]].concat(),
        )
        .await;
    });
}
