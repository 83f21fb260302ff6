//! What commands can and cannot do.

use std::fs;
use std::process::Stdio;

use pinion_default_sandbox::Mode;
use rustix::fs::{CWD, FileType, makedev, mknodat};

use crate::machine::{landlock_abi, on_every_machine};
use crate::world::{World, bash, check, is_installed, run};

fn with_namespaces(test: impl AsyncFn() + Sync) {
    on_every_machine(async |machine| {
        if machine.namespaces {
            test().await;
        }
    });
}

#[test]
fn writes_stay_in_the_writable_folders() {
    on_every_machine(async |machine| {
        let mut world = World::new();
        world.config.allow_write.extend(["~/not/there/yet".into(), "~/one-file".into()]);
        world.write("one-file", "");
        world.write("shown", "");
        world.config.allow_read.push("~/shown".into());
        world.link("project/up", "..");
        let cases = [
            (true, "echo x > file && chmod +x file && rm file"),
            (true, "echo x > $TMPDIR/new && echo x > ~/allowed/new && echo x > ~/not/there/yet/new"),
            (true, "echo x > ~/one-file"),
            (true, "rm $(mktemp) $(mktemp -p /dev/shm)"),
            (false, "cat ~/.bashrc"),
            (false, "ls ~/.config/agent"),
            (true, "cat ~/shown"),
            (false, "echo x >> ~/.bashrc"),
            (false, "echo x > up/.bashrc"),
            (false, "truncate -s 0 ~/shown"),
            (false, "rm ~/shown"),
            (false, "mv ~/.bashrc ~/moved"),
            (false, "ln ~/shown hard"),
            (false, "mkdir ~/new"),
            (false, "mv ~/project ~/moved"),
            (false, "echo x > ~/.config/agent/settings.json"),
            (false, "echo x > ~/.config/agent/models.json"),
            (false, "cat ~/.config/agent/auth.json"),
            (false, "ln ~/.config/agent/auth.json hard"),
            (!machine.namespaces, "chmod 600 ~/shown"),
            (!machine.namespaces, "touch -c -d 2001-01-01 ~/shown"),
        ];
        check(&world.launcher(), &cases).await;
        assert_eq!(world.read(".bashrc"), "original");
    });
}

#[test]
fn nothing_is_forbidden_when_it_is_off() {
    on_every_machine(async |_| {
        let world = World::in_mode(Mode::Off);
        check(&world.launcher(), &[(true, "echo x > ~/.bashrc"), (true, "cat ~/.config/agent/auth.json")]).await;
        assert_eq!((world.read(".bashrc"), world.warnings()), ("x\n".into(), vec![]));
    });
}

#[test]
fn guarded_paths_hold_inside_the_workspace() {
    with_namespaces(async || {
        let mut world = World::at_home();
        world.write("dotfiles/real/file", "original");
        world.write("secrets/file", "planted-key");
        world.link("linked", "dotfiles/real");
        world.config.protected.extend([world.home.join(".state/compiled"), world.home.join("linked")]);
        world.config.hidden.push(world.home.join("secrets"));
        let cases = [
            (true, "echo x > .config/other && ln .config/other hard && mv project renamed"),
            (true, "cat .config/agent/settings.json linked/file"),
            (false, "echo x > .config/agent/settings.json"),
            (false, "echo x > .config/agent/models.json"),
            (false, "chmod 777 .config/agent"),
            (false, "cat .config/agent/auth.json"),
            (false, "cat secrets/file"),
            (false, "unshare -Um --keep-caps sh -c 'umount -l .config/agent/auth.json; cat .config/agent/auth.json'"),
            (false, "unshare -Um --keep-caps sh -c 'mount -o remount,bind,rw .config/agent; touch .config/agent/x'"),
            (false, "mv .config/agent .config/old"),
            (false, "mv .config old"),
            (false, "mkdir -p .state/compiled/new"),
            (false, "mv .state old"),
            (false, "echo x > linked/file"),
            (false, "ln -sfn renamed linked"),
            (false, "mv dotfiles old"),
        ];
        check(&world.launcher(), &cases).await;
        assert!(!world.warnings().concat().contains("/home"), "no path lapses: {:?}", world.warnings());
    });
}

#[test]
fn the_more_specific_rule_wins_and_protection_wins_a_tie() {
    on_every_machine(async |_| {
        let mut world = World::new();
        world.config.workspace = world.home.join(".config/agent");
        check(&world.launcher(), &[(true, "cat settings.json"), (false, "touch new")]).await;

        world.write(".config/agent/skills/file", "");
        world.config.workspace = world.home.join(".config/agent/skills");
        let cases = [(true, "echo x > new && cat new"), (false, "touch ../new"), (false, "cat ../auth.json")];
        check(&world.launcher(), &cases).await;
    });
}

#[test]
fn guarded_paths_hold_when_the_workspace_holds_the_home() {
    with_namespaces(async || {
        let mut world = World::new();
        world.config.workspace = world.home.parent().unwrap().into();
        let cases = [(true, "touch ~/new"), (false, "touch ~/.config/agent/new"), (false, "mv ~/.config ~/old")];
        check(&world.launcher(), &cases).await;
    });
}

#[test]
fn a_key_saved_during_the_session_is_hidden_too() {
    on_every_machine(async |_| {
        let mut world = World::new();
        world.config.readable.push(world.home.join(".config/agent"));
        let launcher = world.launcher();
        let mut earlier = launcher.spawn(bash("until [ -e go ]; do sleep 0.01; done")).await.unwrap();
        for name in ["auth.json", "models.json"] {
            world.write(".config/agent/next", "planted-key");
            fs::rename(world.home.join(".config/agent/next"), world.home.join(".config/agent").join(name)).unwrap();
            check(&launcher, &[(false, &format!("cat ~/.config/agent/{name}"))]).await;
        }
        world.write("project/go", "");
        assert_eq!(earlier.wait().await, 0);
    });
}

#[test]
fn the_project_gets_no_stray_files() {
    on_every_machine(async |_| {
        let mut world = World::new();
        world.config.hidden.push(".env".into());
        world.config.allow_write.push("build".into());
        assert_eq!(run(&world.launcher(), "ls -A").await, (0, "file\n".into()));
        assert_eq!(world.config.workspace.read_dir().unwrap().count(), 1);
    });
}

#[test]
fn commands_have_no_capabilities() {
    on_every_machine(async |machine| {
        let (_, status) = run(&World::new().launcher(), "cat /proc/self/status").await;
        let mut sets = vec!["CapInh", "CapPrm", "CapEff", "CapAmb"];
        // Emptying the bounding set takes a capability, which an ordinary user has only in a namespace.
        if machine.namespaces || rustix::process::geteuid().is_root() {
            sets.push("CapBnd");
        }
        for set in sets {
            assert!(status.contains(&format!("{set}:\t0000000000000000")), "{set} in {status}");
        }
        assert!(status.contains("NoNewPrivs:\t1"));
    });
}

#[test]
fn other_processes_are_out_of_reach() {
    on_every_machine(async |machine| {
        let mut cat = std::process::Command::new("cat");
        let mut outsider = cat.env("KEY", "planted-key").stdin(Stdio::piped()).spawn().unwrap();
        let read = format!("grep -q planted-key /proc/{}/environ", outsider.id());
        let signal = format!("kill -0 {}", outsider.id());
        check(&World::in_mode(Mode::Off).launcher(), &[(true, &read), (true, &signal)]).await;

        let scoped = machine.namespaces || landlock_abi() >= 6;
        let cases = [(false, &*read), (!scoped, &signal), (false, "cat /proc/$PPID/environ")];
        check(&World::new().launcher(), &cases).await;
        assert!(outsider.wait().unwrap().success());
    });
}

#[test]
fn devices_outside_are_closed() {
    on_every_machine(async |_| {
        let mut world = World::new();
        // A second /dev/null stands in for a disk. Only root can make one.
        let made = mknodat(CWD, world.home.join("disk"), FileType::CharacterDevice, 0o666.into(), makedev(1, 3));
        let launcher = world.launcher();
        check(&launcher, &[(true, "echo x > /dev/null"), (false, "mknod disk c 1 3")]).await;
        if made.is_ok() {
            check(&launcher, &[(false, "echo x > ~/disk")]).await;
            world.config.allow_write.push("~/disk".into());
            check(&world.launcher(), &[(true, "echo x > ~/disk")]).await;
        }
    });
}

#[test]
fn typing_into_a_terminal_is_refused() {
    // On a file that is no terminal, the kernel itself answers ENOTTY. EPERM is the filter's.
    let script = "python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b\"x\")' < file";
    if is_installed("python3") {
        on_every_machine(async |_| {
            for (mode, errno) in [(Mode::Workspace, libc::EPERM), (Mode::Off, libc::ENOTTY)] {
                let (_, output) = run(&World::in_mode(mode).launcher(), script).await;
                assert!(output.contains(&format!("[Errno {errno}]")), "{output}");
            }
        });
    }
}
