//! Writing settings.

use std::fs;

use pinion::{Scope, save_setting};
use serde_json::json;

use crate::rig::{options, world};

#[test]
fn a_setting_is_written_and_all_else_stays() {
    let world = world();
    let file = world.path("~/.pinion/settings.json");
    world.write("~/dotfiles.json", "{\n  // mine\n  \"fromTheFuture\": [1.50],\n  \"retry\": { \"odd\": true }\n}\n");
    fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink(world.path("~/dotfiles.json"), &file).unwrap();
    let save = |key: &[&str], value| save_setting(&options(&world).context().unwrap(), Scope::Global, key, value);

    save(&["retry", "maxRetries"], Some(json!(5))).unwrap();
    save(&["compaction", "strategy"], Some(json!("prune"))).unwrap();
    save(&["compaction"], None).unwrap();
    let saved = fs::read_to_string(world.path("~/dotfiles.json")).unwrap();
    for kept in ["// mine", "\"fromTheFuture\": [1.50]", "\"odd\": true", "\"maxRetries\": 5"] {
        assert!(saved.contains(kept) && !saved.contains("prune"), "{saved}");
    }

    assert!(save(&["retry", "maxRetries"], Some(json!("many"))).unwrap_err().to_string().contains("was not saved"));
    assert_eq!(fs::read_to_string(&file).unwrap(), saved);
    fs::write(&file, "{ broken").unwrap();
    assert!(save(&["theme"], Some(json!("dark"))).is_err());
    assert_eq!(fs::read_to_string(&file).unwrap(), "{ broken");
}

#[test]
fn a_project_setting_goes_to_the_folder_that_the_project_has() {
    for (existing, expected) in [("README", ".pinion/settings.json"), (".pi/SYSTEM.md", ".pi/settings.json")] {
        let world = world();
        world.write(existing, "");
        save_setting(&options(&world).context().unwrap(), Scope::Project, &["defaultModel"], Some(json!("m"))).unwrap();
        assert!(fs::read_to_string(world.path(expected)).unwrap().contains("\"defaultModel\": \"m\""));
    }
}
