//! What a new version keeps of the user's decisions.

use pinion_packages::Scope::User;
use serde_json::{Value, json};

use crate::rig::*;

fn asking(capabilities: &Value) -> Vec<u8> {
    component("unruly-tool", &json!({"name": "a", "version": "1", "tools": [tool("a")], "capabilities": capabilities}))
}

#[test]
fn an_update_needs_consent_for_more_and_never_regains_what_was_withheld() {
    let rig = Rig::new();
    rig.write("a.wasm", asking(&json!({"read": ["any"], "process": ["git"], "model": true})));
    let mut offer = rig.offer("a.wasm", User).unwrap();
    assert!(offer.needs_consent);
    offer.plugins[0].granted = ["read:workspace", "model", "prompt"].iter().map(|word| word.parse().unwrap()).collect();
    rig.manager.install(&offer).unwrap();
    assert_eq!(rig.load().plugins[0].granted.to_string(), "read:workspace, model");

    let versions = [
        (json!({"read": ["any"], "process": ["git"], "model": true}), false, "read:workspace, model"),
        (json!({"read": ["workspace", "temp"]}), false, "read:workspace"),
        (json!({"read": ["workspace"], "process": ["git"]}), true, "read:workspace"),
        (json!({"read": ["any"], "process": ["*"]}), true, "read:workspace"),
        (json!({"read": ["any"], "model": true, "write": ["temp"]}), true, "read:workspace, write:temp, model"),
    ];
    for (asked, needs_consent, granted) in versions {
        rig.write("a.wasm", asking(&asked));
        let (update, reinstall) = (rig.update("a").unwrap(), rig.offer("a.wasm", User).unwrap());
        for offer in [&update, &reinstall] {
            assert_eq!(
                (offer.needs_consent, &*offer.plugins[0].granted.to_string()),
                (needs_consent, granted),
                "{asked}"
            );
        }
        rig.manager.install(&update).unwrap();
    }
}

#[test]
fn another_plugin_or_skill_needs_consent() {
    let rig = Rig::new();
    rig.write("kit/prompts/a.md", "one");
    rig.install("kit", User);
    let changes = [
        ("prompts/a.md", b"two".into(), false),
        ("skills/b/SKILL.md", b"new".into(), true),
        ("c.wasm", plugin("c", "1"), true),
    ];
    for (path, bytes, needs_consent) in changes {
        rig.write(&format!("kit/{path}"), bytes);
        let offer = rig.update("kit").unwrap();
        assert_eq!((offer.needs_consent, offer.is_up_to_date), (needs_consent, false), "{path}");
        rig.manager.install(&offer).unwrap();
    }
}

#[test]
fn what_was_reviewed_is_what_is_installed() {
    let rig = Rig::new();
    rig.write("a.wasm", plugin("a", "1"));
    let offer = rig.offer("a.wasm", User).unwrap();
    rig.write("a.wasm", plugin("a", "2"));
    rig.manager.install(&offer).unwrap();
    assert_eq!(rig.loaded(), ["a 1"]);
}

#[test]
fn a_link_follows_its_file_with_fixed_grants() {
    let (rig, wider) = (Rig::new(), asking(&json!({"model": true, "prompt": true})));
    rig.write("a.wasm", asking(&json!({"model": true})));
    rig.install("a.wasm", User);
    let offer = rig.fetch(rig.manager.request("a.wasm", User, true).unwrap()).unwrap();
    assert!(offer.needs_consent);
    rig.manager.install(&offer).unwrap();
    assert!(rig.stored().is_empty() && rig.load().watch.contains(&rig.path("a.wasm")));

    rig.write("a.wasm", &wider);
    let linked = rig.load().plugins.remove(0);
    assert_eq!((linked.is_linked, &*linked.granted.to_string()), (true, "model"));
    for (bytes, words) in [(&wider[..5000], "truncated"), (&plugin("b", "1"), "name has changed to b")] {
        rig.write("a.wasm", bytes);
        let refused = rig.load().refused.remove(0);
        assert_eq!(refused.plugin.as_deref(), Some("a"));
        assert_says(&refused.message, &["a.wasm", words]);
    }
    assert_eq!(linked.fetch()().unwrap(), wider);
    rig.manager.remove("a", None).unwrap();
    assert!(rig.path("a.wasm").exists());
    assert_fails(rig.manager.request(".", User, true), &["Cannot link"]);
}
