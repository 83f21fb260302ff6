//! A project's lock file asks, and the user's decides.

use std::fs;
use std::os::unix::fs::symlink;

use pinion_packages::Scope::{Project, User};
use pinion_packages::{Installed, Manager, Places, State};
use serde_json::json;

use crate::rig::*;

fn with_pinned() -> Rig {
    let rig = Rig::new();
    rig.write("tools/a.wasm", plugin("a", "1"));
    rig.install("tools/a.wasm", Project);
    rig
}

#[test]
fn each_user_agrees_to_each_version_in_each_workspace() {
    let author = with_pinned();
    assert_eq!(author.json(PROJECT_LOCK)["packages"][0]["source"], "./tools/a.wasm");
    let elsewhere = Places { workspace: author.path("other"), ..author.places.clone() };
    assert!(Installed::load(&elsewhere).plugins.is_empty());

    let rig = author.colleague();
    for version in ["1", "2"] {
        author.write("tools/a.wasm", plugin("a", version));
        author.manager.install(&author.update("a").unwrap()).unwrap();
        // All of the author's record of consent, which counts for nothing here.
        let mut claims = author.json(USER_LOCK)["projects"][author.places.workspace.to_str().unwrap()].clone();
        claims["version"] = json!(1);
        claims["packages"][0]["source"] = json!("./tools/a.wasm");
        rig.write(PROJECT_LOCK, claims.to_string());
        assert!(rig.loaded().is_empty());
        assert_says(&rig.load().refused[0].message, &["(a)", "pinion install -l"]);
        assert_eq!(rig.manager.list().packages[1].state, State::NeedsConsent);

        rig.write("tools/a.wasm", plugin("a", "forged"));
        assert_fails(rig.offer_pinned(), &["./tools/a.wasm", "does not match the project's pin"]);
        rig.write("tools/a.wasm", plugin("a", version));
        let offer = rig.offer_pinned().unwrap();
        assert!(offer.needs_consent);
        rig.manager.install(&offer).unwrap();
        assert_eq!(rig.loaded(), [format!("a {version}")]);
        assert!(rig.manager.project_requests().unwrap().is_empty() && rig.load().refused.is_empty());
        assert_eq!(fs::read_to_string(rig.path(PROJECT_LOCK)).unwrap(), claims.to_string());
    }
    fs::remove_file(rig.path(PROJECT_LOCK)).unwrap();
    assert!(rig.loaded().is_empty() && rig.manager.list().packages[1].state == State::Unlisted);
}

#[test]
fn a_projects_package_takes_the_place_of_the_users() {
    let rig = Rig::new();
    for (folder, version, scope) in [("theirs/kit", "2", Project), ("mine/kit", "1", User), ("mine/z", "1", User)] {
        rig.write(&format!("{folder}/p.wasm"), plugin(folder.split_once('/').unwrap().1, version));
        rig.write(&format!("{folder}/prompts/p.md"), folder);
        rig.install(folder, scope);
    }
    assert_eq!(rig.loaded(), ["z 1", "kit 2"]);
    let prompts: Vec<_> =
        rig.load().folders.iter().map(|root| fs::read_to_string(root.join("prompts/p.md")).unwrap()).collect();
    assert_eq!(prompts, ["theirs/kit", "mine/z"]);
    let without = Installed::load(&Places { project_folder: None, ..rig.places.clone() });
    assert_eq!((without.plugins.len(), &*without.plugins[0].manifest.version), (2, "1"));

    rig.manager.remove("kit", Some(Project)).unwrap();
    assert_eq!((rig.loaded(), &rig.json(PROJECT_LOCK)["packages"]), (vec!["kit 1".into(), "z 1".into()], &json!([])));
}

#[test]
fn files_stay_while_any_scope_uses_them() {
    let rig = with_pinned();
    rig.install("tools/a.wasm", User);
    rig.manager.remove("a", None).unwrap();
    assert_eq!(rig.loaded(), ["a 1"]);
    rig.manager.remove("a", None).unwrap();
    assert!(rig.stored().is_empty());
}

#[test]
fn a_projects_bad_lock_file_costs_only_its_own_packages() {
    let rig = with_pinned();
    rig.write("b.wasm", plugin("b", "1"));
    rig.install("b.wasm", User);
    let good = fs::read_to_string(rig.path(PROJECT_LOCK)).unwrap();
    let check = |words| {
        assert_eq!(rig.loaded(), ["b 1"]);
        assert_says(&rig.load().refused[0].message, &[PROJECT_LOCK, words]);
        assert_fails(rig.offer("b.wasm", Project), &[words]);
    };
    let cases = [
        (good.replace("\"a\"", "\"a\\u001b[2J\""), "a name must be"),
        (good.replace("blake3:", "../"), "a hash must be"),
        (good.clone() + &" ".repeat(1 << 20), "256 KiB"),
    ];
    for (text, words) in cases {
        rig.write(PROJECT_LOCK, text);
        check(words);
    }
    fs::remove_file(rig.path(PROJECT_LOCK)).unwrap();
    symlink(rig.path(USER_LOCK), rig.path(PROJECT_LOCK)).unwrap();
    check("not a regular file");
}

#[test]
fn a_projects_folder_cannot_stand_for_another() {
    let rig = Rig::new();
    rig.write("a.wasm", plugin("a", "1"));
    rig.install("a.wasm", User);
    let at_home = Places { project_folder: Some(rig.places.agent_dir.clone()), ..rig.places.clone() };
    assert!(Installed::load(&at_home).refused.is_empty());
    assert_fails(Manager::new(at_home, Vec::new()).request("a.wasm", Project, false), &["Not in a project"]);
    symlink(rig.path(".."), rig.path(".pinion")).unwrap();
    assert_fails(rig.offer("a.wasm", Project), &["points outside the project"]);
}
