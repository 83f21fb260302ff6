//! Packages from an npm registry, with their dependencies.

use base64::prelude::*;
use pinion_packages::{Manager, Scope};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha512};

use crate::rig::{Rig, assert_fails};
use crate::server::{bare, ok, serve};

fn archive(package: &Value) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    for (path, text) in [("package/package.json", &*package.to_string()), ("package/index.js", "")] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// Its registry has these, each as its `package.json`. The last of a name is the latest.
fn rig_with(packages: Value) -> Rig {
    let host = serve(move |asked| {
        let packages = packages.as_array().unwrap().iter().enumerate();
        let (mut versions, mut latest) = (Map::new(), &Value::Null);
        for (index, package) in packages {
            if asked.path == format!("/{index}.tgz") {
                return ok(archive(if package["tampered"] == true { &Value::Null } else { package }));
            }
            if package["name"] == asked.path[1..].replace("%2f", "/") {
                let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(archive(package))));
                let dist = json!({"tarball": format!("http://{}/{index}.tgz", asked.host), "integrity": integrity});
                latest = &package["version"];
                versions.insert(latest.as_str().unwrap().into(), json!({"dist": dist}));
            }
        }
        let listing = json!({"dist-tags": {"latest": latest}, "versions": versions});
        if latest.is_null() { bare("404 Not Found") } else { ok(listing.to_string()) }
    });
    let mut rig = Rig::new();
    rig.places.npm_registry = Some(format!("http://{host}"));
    rig.manager = Manager::new(rig.places.clone(), Vec::new());
    rig
}

#[test]
fn dependencies_are_nested_only_where_versions_clash() {
    let needs = json!({"left": "^1", "right": "*", "typebox": "*"});
    let rig = rig_with(json!([
        {"name": "@me/kit", "version": "1.0.0", "pi": {"extensions": ["./index.js"]}, "dependencies": needs},
        {"name": "left", "version": "1.2.0", "dependencies": {"right": "^1"}},
        {"name": "left", "version": "2.0.0"},
        {"name": "right", "version": "1.0.0", "dependencies": {"left": "^2"}},
    ]));
    rig.install("npm:@me/kit", Scope::User);
    let stored = rig.stored();
    let folders: Vec<_> = stored.iter().filter_map(|path| path.strip_suffix("index.js")).collect();
    assert_eq!(folders, ["", "node_modules/left/", "node_modules/right/", "node_modules/right/node_modules/left/"]);
}

#[test]
fn a_bad_name_version_or_archive_is_refused() {
    let rig = rig_with(json!([{"name": "kit", "version": "1.0.0", "tampered": true}]));
    assert_fails(rig.offer("npm:../kit", Scope::User), &["Invalid npm package"]);
    assert_fails(rig.offer("npm:kit@2", Scope::User), &["no version that matches 2"]);
    assert_fails(rig.offer("npm:kit", Scope::User), &["does not match the registry's checksum"]);
    assert_fails(rig.offer("npm:other", Scope::User), &["npm:other"]);
}
