//! What the policy allows and refuses.

use std::io::ErrorKind;

use pinion_default_sandbox::{Error, Mode, Policy};

use crate::world::World;

/// Each case is a path, whether it may be read, and whether it may be written.
fn check(policy: &Policy, cases: &[(&str, bool, bool)]) {
    for &(path, read, write) in cases {
        for (result, allowed) in [(policy.readable(path).map(drop), read), (policy.writable(path).map(drop), write)] {
            match result {
                Ok(()) => assert!(allowed, "{path} was allowed"),
                Err(Error::Io(error)) if error.kind() == ErrorKind::NotFound && !allowed => {}
                Err(refusal @ (Error::Refused(_) | Error::NeedsPermission { .. })) => {
                    let text = refusal.to_string();
                    assert!(!allowed, "{text}");
                    assert!(text.contains(path) && text.contains("`--sandbox off`"), "{text}");
                }
                Err(error) => panic!("{path}: {error}"),
            }
        }
        assert_eq!(policy.hides(&policy.resolve(path).unwrap()), !read, "{path}");
    }
}

#[test]
fn writes_stay_in_the_writable_folders() {
    let mut world = World::new();
    world.config.allow_write.extend(["../beside".into(), "~/.config/agent/plugins".into()]);
    world.link("project/up", "..");
    world.link("project/dangling", "../new");
    world.link("project/key", "../.config/agent/auth.json");
    world.link("project/self", "/proc/self");
    world.link("shortcut", "project");
    world.config.allow_read.push("~/.bashrc".into());
    let cases = [
        ("file", true, true),
        ("new/folder/file", true, true),
        ("~other", true, true),
        ("~/shortcut/file", true, true),
        ("up/project/file", true, true),
        ("~/temp/file", false, false),
        ("/tmp/new", true, true),
        ("~/allowed/new", true, true),
        ("~/beside/new", true, true),
        ("/proc/cpuinfo", true, false),
        ("~/.bashrc", true, false),
        ("../.bashrc", true, false),
        ("up/.bashrc", true, false),
        ("up/../project/file", true, false),
        ("dangling", false, false),
        ("../project-two/file", false, false),
        ("~/.config/agent/settings.json", false, false),
        ("~/.config/agent/plugins/new.wasm", true, false),
        ("~/.config/agent/auth.json", false, false),
        ("~/.config/agent/models.json", false, false),
        ("key", false, false),
        ("/proc/self/environ", false, false),
        ("/proc/thread-self/mem", false, false),
        ("self/cmdline", false, false),
    ];
    check(&world.policy(), &cases);
    assert!(world.policy().writable("~/.bashrc").unwrap_err().to_string().contains("`sandbox.allowWrite`"));

    world.config.mode = Mode::Off;
    check(&world.policy(), &cases.map(|(path, ..)| (path, true, true)));
}

#[test]
fn the_more_specific_rule_wins_and_protection_wins_a_tie() {
    let mut world = World::at_home();
    check(&world.policy(), &[(".config/other", true, true), (".config/agent/new", true, false)]);

    world.config.workspace = world.home.join(".config/agent");
    check(&world.policy(), &[("settings.json", true, false), ("auth.json", false, false)]);

    world.write(".config/agent/skills/file", "");
    world.config.workspace = world.home.join(".config/agent/skills");
    check(&world.policy(), &[("file", true, true), ("../settings.json", false, false)]);
}

#[test]
fn configured_paths_may_be_links() {
    let mut world = World::new();
    world.link("to-project", "project");
    world.link("to-temp", "temp");
    world.link("to-agent", "project/agent");
    world.link("to-key", "project/key");
    world.config.workspace = world.home.join("to-project");
    world.set("TMPDIR", world.home.join("to-temp"));
    world.config.protected = vec![world.home.join("to-agent")];
    world.config.hidden = vec![world.home.join("to-key")];
    let policy = world.policy();
    check(&policy, &[("file", true, true), ("agent/new", true, false), ("key", false, false)]);
    assert_eq!(policy.workspace(), world.home.join("project"));
    assert!(policy.temp_dir().starts_with(world.home.join("temp")) && !policy.in_temp(&world.home.join("project/new")));
}

#[test]
fn bad_paths_are_errors() {
    let mut world = World::new();
    world.link("project/loop", "loop");
    world.config.home = None;
    for path in ["loop", "file/below", "file/", "file/..", "missing/../file", "folder/", "nul\0", "~/file"] {
        assert!(matches!(world.policy().writable(path), Err(Error::Io(_))), "{path}");
    }
    world.config.workspace = world.home.join("missing");
    assert_eq!(pinion_default_sandbox::new_policy(world.config.clone()).err().unwrap().kind(), ErrorKind::NotFound);
}

#[test]
fn modes_have_one_name_each() {
    for (name, mode) in
        [("workspace", Mode::Workspace), ("read-only", Mode::ReadOnly), ("strict", Mode::Strict), ("off", Mode::Off)]
    {
        assert_eq!((name.parse(), mode.to_string()), (Ok(mode), name.into()));
        assert_eq!(serde_json::from_value::<Mode>(name.into()).unwrap(), mode);
        assert_eq!(World::in_mode(mode).policy().confinement().is_some(), mode != Mode::Off);
    }
    assert_eq!("Off".parse(), Ok(Mode::Off));
    assert!("none".parse::<Mode>().unwrap_err().contains("workspace, read-only, strict, off"));
}
