//! Files and folders, and what is refused from any source.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use pinion_inspection::{MAX_PLUGIN_BYTES, content_hash};
use pinion_packages::Scope::{Project, User};
use serde_json::json;

use crate::rig::*;

#[test]
fn a_file_is_kept_unaltered_and_an_update_leaves_only_the_new_one() {
    let rig = Rig::new();
    for name in ["b", "a"] {
        rig.write(&format!("{name}.wasm"), plugin(name, "1"));
        rig.install(&format!("{name}.wasm"), User);
    }
    let before = rig.load().plugins.remove(0);
    assert_eq!((fs::read(&before.path).unwrap(), &before.hash), (plugin("b", "1"), &content_hash(&plugin("b", "1"))));
    assert!(rig.update("b").unwrap().is_up_to_date);

    rig.write("b.wasm", plugin("b", "2"));
    assert_eq!(rig.loaded(), ["b 1", "a 1"]);
    rig.manager.install(&rig.update("b").unwrap()).unwrap();
    assert_eq!(rig.loaded(), ["b 2", "a 1"]);
    assert_eq!(rig.stored(), ["a.wasm", "b.wasm"]);
    let after = rig.load().plugins;
    assert!(after[0].origin == before.origin && after[0].origin != after[1].origin);

    rig.write("b.wasm", plugin("other", "3"));
    assert_fails(rig.update("b"), &["b.wasm", "now contains the plugin other"]);
    assert_eq!(rig.manager.remove("./b.wasm", None).unwrap(), "b");
    assert_eq!(rig.stored(), ["a.wasm"]);
    assert_fails(rig.manager.remove("b", None), &["No package b"]);
}

#[test]
fn of_a_folder_only_plugins_and_resources_are_copied() {
    let rig = Rig::new();
    for (path, name) in
        [("one.wasm", "one"), ("plugins/2.WASM", "two"), ("extensions/3.wasm", "three"), ("target/x.wasm", "x")]
    {
        rig.write(&format!("my kit/{path}"), plugin(name, "1"));
    }
    let others = ["skills/ship/SKILL.md", "skills/ship/go.sh", "skills/ship/.git/config", "prompts/a.md", "build.rs"];
    others.iter().for_each(|path| rig.write(&format!("my kit/{path}"), "text"));
    fs::set_permissions(rig.path("my kit/skills/ship/go.sh"), fs::Permissions::from_mode(0o4755)).unwrap();
    rig.write("private/key.json", "secret");
    symlink(rig.path("private/key.json"), rig.path("my kit/prompts/key.md")).unwrap();
    symlink(rig.path("private"), rig.path("my kit/themes")).unwrap();

    let offer = rig.offer("my kit", User).unwrap();
    assert_eq!((&*offer.name, &offer.resources[..]), ("my-kit", &["prompts/a.md".into(), "skills/ship".into()][..]));
    assert_says(&offer.skipped.join(" "), &["prompts/key.md (a symlink", "themes (a symlink"]);
    rig.manager.install(&offer).unwrap();
    let stored = ["one.wasm", "prompts/a.md", "skills/ship/SKILL.md", "skills/ship/go.sh", "three.wasm", "two.wasm"];
    assert_eq!(rig.stored(), stored);
    let mode = rig.load().folders[0].join("skills/ship/go.sh").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o7300, 0o100);
    assert_fails(rig.manager.remove("two", None), &["package my-kit"]);
}

#[test]
fn bad_input_gets_one_sentence_that_names_the_file() {
    let rig = Rig::new();
    rig.write("junk.wasm", "junk");
    rig.write("core.wasm", b"\0asm\x01\0\0\0");
    rig.write("half.wasm", &plugin("half", "1")[..5000]);
    rig.write("mixed/a.wasm", plugin("a", "1"));
    rig.write("mixed/plugins/bad.wasm", "junk");
    rig.write("empty/README.md", "");
    for path in ["huge.wasm", "heavy/skills/huge.bin"] {
        rig.write(path, "");
        fs::File::create(rig.path(path)).unwrap().set_len(MAX_PLUGIN_BYTES + 1).unwrap();
    }
    (0..=5000).for_each(|n| rig.write(&format!("many/prompts/{n}.md"), ""));
    let cases = [
        ("junk.wasm", "component"),
        ("core.wasm", "not a component"),
        ("half.wasm", "truncated"),
        ("huge.wasm", "64 MiB"),
        ("absent.wasm", "No such file"),
        ("mixed", "plugins/bad.wasm"),
        ("empty", "nothing to install"),
        ("heavy", "skills/huge.bin"),
        ("many", "5000 files"),
    ];
    cases.iter().for_each(|(source, words)| assert_fails(rig.offer(source, User), &[source, words]));
    assert!(!rig.places.agent_dir.exists());
}

#[test]
fn a_name_is_taken_once_and_a_built_ins_only_by_saying_so() {
    let rig = Rig::new();
    let strategy = |plugin: &str, name: &str| {
        component("unruly-strategy", &json!({"name": plugin, "version": "1", "strategies": [{"name": name}]}))
    };
    let with_tool = |name: &str, replace: &[&str]| {
        let capabilities = json!({"replace": replace});
        component(
            "unruly-tool",
            &json!({"name": "new", "version": "1", "tools": [tool(name)], "capabilities": capabilities}),
        )
    };
    rig.write("kit/a.wasm", plugin("a", "1"));
    rig.write("kit/s.wasm", strategy("s", "trim"));
    rig.install("kit", User);
    rig.manager.set_enabled("kit", None, false).unwrap();
    let cases = [
        (plugin("A", "2"), "kit already has the plugin a"),
        (with_tool("a", &["a"]), "kit already has the tool a"),
        (strategy("new", "trim"), "kit already has the strategy trim"),
        (plugin("kit", "1"), "kit is already installed from"),
        (plugin("shell", "1"), "built-in plugin shell"),
        (with_tool("bash", &["read"]), "built-in tool bash"),
        (strategy("new", "Summary"), "built-in strategy summary"),
    ];
    for (bytes, words) in cases {
        rig.write("new.wasm", bytes);
        assert_fails(rig.offer("new.wasm", User), &["new.wasm", words]);
    }
    rig.write("twins/1.wasm", plugin("twin", "1"));
    rig.write("twins/2.wasm", plugin("twin", "2"));
    assert_fails(rig.offer("twins", Project), &["1.wasm", "2.wasm", "plugin twin"]);

    rig.write("new.wasm", with_tool("bash", &["bash"]));
    let mut offer = rig.offer("new.wasm", User).unwrap();
    offer.plugins[0].granted.0.clear();
    assert_fails(rig.manager.install(&offer), &["new.wasm", "needs the grant replace:bash"]);
    rig.install("new.wasm", User);
    assert_eq!(rig.load().plugins[0].granted.to_string(), "replace:bash");
}

#[test]
fn installs_at_the_same_time_all_count() {
    let rig = Rig::new();
    let offer = |name: &str| {
        rig.write(&format!("{name}.wasm"), plugin(name, "1"));
        rig.offer(&format!("{name}.wasm"), User).unwrap()
    };
    let (offers, stale) = (["a", "b", "c", "d", "e", "f"].map(offer), offer("a"));
    std::thread::scope(|scope| offers.iter().for_each(|offer| _ = scope.spawn(|| rig.manager.install(offer).unwrap())));
    assert_eq!(rig.loaded().len(), offers.len());
    assert_fails(rig.manager.install(&stale), &["modified by another process"]);
}
