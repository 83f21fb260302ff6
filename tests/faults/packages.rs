//! Installing, updating and removing a package, with its lock files and its grants.

use pinion_test_support::{World, json_lines, puppet};
use serde_json::{Value, json};

use super::{at_each_write, contents, pinion, sh, succeed, world};

fn write_plugin(world: &World, version: &str) {
    let manifest = json!({"name": "sample", "version": version, "capabilities": {"read": ["workspace"]}});
    world.write("sample.wasm", puppet(&manifest));
}

/// With each package's state, version and grants.
fn listed(world: &World) -> Vec<Value> {
    let mut packages = json_lines(succeed(pinion(world, "list --json"))[0].as_bytes());
    packages.retain(|package| package["name"] == "sample");
    packages
}

fn try_change(world: &World, arguments: &str) {
    let files = || [contents(&world.agent_dir), contents(&world.work)];
    let old = listed(world);
    sh(world, r#"cp -a "$HOME" "$HOME.first""#);
    succeed(pinion(world, arguments));
    let (new, new_files) = (listed(world), files());
    assert_ne!(old, new);
    sh(world, r#"cd /; rm -r "$HOME"; mv "$HOME.first" "$HOME""#);
    at_each_write(
        world,
        || pinion(world, arguments),
        |trial| {
            let found = listed(world);
            // A project's package is in two lock files. While they differ it is not loaded, and the list says why.
            let is_between = arguments.contains(" -l") && found.iter().all(|package| package["state"] != "enabled");
            assert!(found == new || (!trial.has_succeeded && (found == old || is_between)), "{found:?}");
            let again = pinion(world, arguments).output().unwrap();
            assert!(again.status.success() || (found == new && new.is_empty()), "{again:?}");
            assert_eq!(listed(world), new);
            assert!(files() == new_files, "{:?}", files().map(|it| it.into_keys().collect::<Vec<_>>()));
        },
    );
}

/// `scope` is empty, or the flag for the project.
fn installed(scope: &str) -> World {
    let world = world();
    write_plugin(&world, "1.0");
    succeed(pinion(&world, &format!("install sample.wasm -y{scope}")));
    world
}

#[test]
fn install() {
    for scope in ["", " -l"] {
        let world = world();
        write_plugin(&world, "1.0");
        try_change(&world, &format!("install sample.wasm -y{scope}"));
    }
}

#[test]
fn update() {
    for scope in ["", " -l"] {
        let world = installed(scope);
        write_plugin(&world, "2.0");
        try_change(&world, &format!("update sample -y{scope}"));
    }
}

#[test]
fn remove() {
    for scope in ["", " -l"] {
        try_change(&installed(scope), &format!("remove sample{scope}"));
    }
}

#[test]
fn index() {
    let mut world = installed("");
    world.env.insert("XDG_CACHE_HOME".into(), world.path("~/.cache").display().to_string());
    let start = || {
        // A file is not put in the index while another write could give it the same time.
        std::thread::sleep(std::time::Duration::from_millis(60));
        pinion(&world, "--list-models")
    };
    succeed(start());
    sh(&world, "rm -r ~/.cache/pinion/installed");
    at_each_write(&world, start, |_| {
        assert_eq!(succeed(start())[1], "");
        assert!(contents(&world.path("~/.cache/pinion/installed")).values().any(|index| index.contains("sample")));
    });
}
