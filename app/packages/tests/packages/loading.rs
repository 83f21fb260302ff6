//! What a start makes of the lock file and the installed files.

use std::fs;
use std::path::PathBuf;

use pinion_packages::Scope::User;
use pinion_packages::State;
use pinion_test_support::wait_for;
use serde_json::json;

use crate::rig::*;

fn with_two() -> Rig {
    let rig = Rig::new();
    for name in ["a", "b"] {
        rig.write(&format!("{name}.wasm"), plugin(name, "v1"));
        rig.install(&format!("{name}.wasm"), User);
    }
    rig
}

/// The index, once it knows both plugins.
fn full_index(rig: &Rig) -> (PathBuf, Vec<u8>) {
    let read = || {
        rig.load();
        let path = rig.path("../cache/installed").read_dir().ok()?.next()?.ok()?.path();
        let bytes = fs::read(&path).ok()?;
        (bytes.windows(4).filter(|window| window == b"\"v1\"").count() == 2).then_some((path, bytes))
    };
    wait_for("the index", || read().is_some());
    read().unwrap()
}

#[test]
fn with_nothing_installed_nothing_is_written() {
    let rig = Rig::new();
    let installed = rig.load();
    assert!(installed.plugins.is_empty() && installed.refused.is_empty());
    assert_eq!(installed.watch, [rig.places.agent_dir.join("plugins.lock.json"), rig.path(PROJECT_LOCK)]);
    assert!(!rig.places.agent_dir.exists() && !rig.path("../cache").exists());
}

#[test]
fn a_changed_file_is_refused_by_name_even_with_its_old_size_and_time() {
    let rig = with_two();
    full_index(&rig);
    let before = rig.load().plugins.remove(0);
    let modified = before.path.metadata().unwrap().modified().unwrap();
    overwrite(&before.path, plugin("a", "v2"));
    fs::File::open(&before.path).unwrap().set_modified(modified).unwrap();

    assert_eq!(rig.loaded(), ["b v1"]);
    assert_says(&rig.load().refused[0].message, &["plugin a", "a.wasm", "changed", "pinion update a"]);
    assert_says(&before.fetch()().unwrap_err(), &["a.wasm", "changed"]);
    assert_eq!(rig.manager.list().packages[1].state, State::Changed);

    rig.manager.install(&rig.update("a").unwrap()).unwrap();
    assert_eq!(rig.loaded(), ["a v1", "b v1"]);
    assert_eq!(before.fetch()().unwrap(), plugin("a", "v1"));
}

#[test]
fn the_index_stands_in_for_the_files_and_may_be_lost() {
    let rig = with_two();
    let (path, mut bytes) = full_index(&rig);
    let at = bytes.windows(4).position(|window| window == b"\"v1\"").unwrap();
    bytes[at + 2] = b'9';
    fs::write(&path, &bytes).unwrap();
    assert_eq!(rig.loaded(), ["a v9", "b v1"]);
    fs::write(&path, &bytes[..at]).unwrap();
    assert_eq!(rig.loaded(), ["a v1", "b v1"]);
}

#[test]
fn a_lock_file_that_cannot_be_used_is_named_and_never_overwritten() {
    let rig = with_two();
    let good = fs::read_to_string(rig.path(USER_LOCK)).unwrap();
    let cases = [
        (good[..100].to_owned(), "fix it"),
        (good.replace("\"a\"", "\"../a\""), "a name must be"),
        (r#"{"version": 2, "packages": {}}"#.into(), "upgrade pinion"),
    ];
    for (text, words) in cases {
        rig.write(USER_LOCK, &text);
        assert_says(&rig.load().refused[0].message, &["plugins.lock.json", words]);
        assert_fails(rig.manager.set_enabled("shell", None, false), &[words]);
        assert_eq!(fs::read_to_string(rig.path(USER_LOCK)).unwrap(), text);
    }
    rig.write(USER_LOCK, format!("\u{feff}{}", good.replace('\n', "\r\n")));
    assert_eq!(rig.loaded(), ["a v1", "b v1"]);
}

#[test]
fn unknown_fields_and_the_choice_to_disable_outlast_an_update() {
    let rig = with_two();
    let places = ["", "/packages/0", "/packages/0/plugins/0"];
    rig.edit(USER_LOCK, |lock| places.iter().for_each(|place| lock.pointer_mut(place).unwrap()["later"] = json!([1])));
    rig.manager.set_enabled("A", None, false).unwrap();
    rig.manager.set_enabled("shell", None, false).unwrap();
    rig.write("a.wasm", plugin("a", "v2"));
    rig.manager.install(&rig.update("a").unwrap()).unwrap();
    assert!(places.iter().all(|place| rig.json(USER_LOCK).pointer(place).unwrap()["later"] == json!([1])));
    assert_eq!((rig.loaded(), rig.load().disabled_builtins), (vec!["b v1".into()], vec!["shell".into()]));

    ["a", "builtin:shell"].iter().for_each(|name| _ = rig.manager.set_enabled(name, None, true).unwrap());
    assert_eq!((rig.loaded(), rig.load().disabled_builtins), (vec!["a v2".into(), "b v1".into()], vec![]));
    assert_fails(rig.manager.remove("shell", None), &["pinion disable shell"]);
}
