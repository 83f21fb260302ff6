//! URLs and OCI registries.

use std::sync::{Arc, Mutex};

use pinion_inspection::MAX_PLUGIN_BYTES;
use pinion_packages::Progress;
use pinion_packages::Scope::{Project, User};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::rig::*;
use crate::server::{bare, ok, serve, storage};

#[test]
fn a_download_follows_redirects_reports_progress_and_keeps_no_credentials() {
    let storage = storage(plugin("a", "1"));
    let host = serve(move |asked| match (&*asked.path, &*asked.authorization) {
        ("/a.wasm?token=SECRET", "Basic bWU6U0VDUkVU") => bare(format!("302 Found\r\nlocation: http://{storage}/blob")),
        _ => bare("401 Unauthorized"),
    });
    let (rig, heard) = (Rig::new(), Mutex::new(Vec::new()));
    let request = rig.manager.request(&format!("http://me:SECRET@{host}/a.wasm?token=SECRET"), Project, false).unwrap();
    let offer = block_on(rig.manager.offer(request, &|progress| heard.lock().unwrap().push(progress))).unwrap();
    rig.manager.install(&offer).unwrap();
    assert_eq!(rig.loaded(), ["a 1"]);
    let size = plugin("a", "1").len() as u64;
    assert_eq!(heard.lock().unwrap().last(), Some(&Progress::Bytes(size, Some(size))));
    assert!(
        !format!("{} {} {}", offer.request.source(), rig.json(PROJECT_LOCK), rig.json(USER_LOCK)).contains("SECRET")
    );
    assert_fails(rig.update("a"), &["401", "never saved"]);
}

#[test]
fn a_bad_download_is_refused_by_name() {
    let host = serve(|asked| match &*asked.path {
        "/page.wasm" => ok("<html>"),
        "/loop.wasm" => bare("302 Found\r\nlocation: /loop.wasm"),
        "/large.wasm" => bare(format!("200 OK\r\ncontent-length: {}", MAX_PLUGIN_BYTES + 1)),
        "/endless.wasm" => ("200 OK".into(), vec![0; MAX_PLUGIN_BYTES as usize + 1]),
        "/cut.wasm" => ("200 OK\r\ncontent-length: 100".into(), vec![0; 10]),
        _ => bare("404 Not Found"),
    });
    let cases = [
        ("page", "component"),
        ("loop", "too many redirects"),
        ("large", "64 MiB"),
        ("endless", "64 MiB"),
        ("cut", "connection"),
        ("gone", "404"),
    ];
    for (name, words) in cases {
        let url = format!("http://{host}/{name}.wasm");
        assert_fails(Rig::new().offer(&url, User), &[&url, words]);
    }
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

pub fn manifest(media_type: &str, digest: &str) -> String {
    let config = json!({"mediaType": "application/vnd.wasm.config.v0+json"});
    json!({"schemaVersion": 2, "config": config, "layers": [{"mediaType": media_type, "digest": digest}]}).to_string()
}

/// Serves `me/a` to those who have fetched a token.
struct Registry {
    host: String,
    files: Arc<Mutex<std::collections::HashMap<String, Vec<u8>>>>,
}

impl Registry {
    fn start() -> Self {
        let mut registry = Self { host: String::new(), files: Arc::default() };
        let files = registry.files.clone();
        registry.host = serve(move |asked| match asked.path.strip_prefix("/v2/me/a/") {
            None if asked.path == "/token?service=a%2Cb&scope=repository%3Ame%2Fa%3Apull" => ok(r#"{"token": "T"}"#),
            Some(path) if asked.authorization == "Bearer T" => {
                files.lock().unwrap().get(path).cloned().map_or(bare("404 No"), ok)
            }
            _ => bare(format!(
                "401 No\r\nwww-authenticate: Bearer realm=\"http://{}/token\",service=\"a,b\"",
                asked.host
            )),
        });
        registry
    }

    fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        self.files.lock().unwrap().insert(path.into(), bytes.into());
    }

    /// Returns the manifest's digest.
    fn push(&self, tag: &str, component: &[u8]) -> String {
        let manifest = manifest("application/wasm", &digest(component));
        self.put(&format!("blobs/{}", digest(component)), component);
        [tag, &digest(&manifest)].iter().for_each(|name| self.put(&format!("manifests/{name}"), &*manifest));
        digest(&manifest)
    }
}

#[test]
fn an_artifact_is_pulled_by_tag_and_pinned_by_digest() {
    let (rig, registry) = (Rig::new(), Registry::start());
    let first = registry.push("latest", &plugin("a", "1"));
    rig.install(&format!("oci://{}/me/a", registry.host), Project);
    assert_eq!(rig.json(PROJECT_LOCK)["packages"][0]["revision"], first);

    let second = registry.push("latest", &plugin("a", "2"));
    assert_eq!(rig.colleague().offer_pinned().unwrap().plugins[0].manifest.version, "1");
    rig.manager.install(&rig.update("a").unwrap()).unwrap();
    assert_eq!(rig.loaded(), ["a 2"]);

    let entries = json!([{"digest": second, "platform": {"architecture": "amd64"}}, {"digest": first, "platform": {"architecture": "wasm"}}]);
    registry.put("manifests/index", json!({"manifests": entries}).to_string());
    rig.install(&format!("oci://{}/me/a:index", registry.host), Project);
    assert_eq!(rig.loaded(), ["a 1"]);
}

#[test]
fn a_registry_is_held_to_its_digests() {
    let registry = Registry::start();
    registry.push("swapped", &plugin("a", "1"));
    registry.put(&format!("blobs/{}", digest(plugin("a", "1"))), plugin("a", "2"));
    registry.put(&format!("manifests/{}", digest("other")), manifest("application/wasm", &digest("")));
    registry.put("manifests/image", manifest("application/vnd.oci.image.layer.v1.tar+gzip", &digest("")));
    registry.put("manifests/weak", manifest("application/wasm", "md5:00"));
    registry.put("manifests/page", "<html>");
    let cases = [
        (":swapped", "does not match the digest"),
        (&*format!("@{}", digest("other")), "does not match the digest"),
        (":image", "not a Wasm artifact"),
        (":weak", "Cannot verify"),
        (":page", "did not return a valid OCI registry response"),
        (":gone", "404"),
        ("/private:1", "No credentials are saved"),
    ];
    for (ending, words) in cases {
        let source = format!("oci://{}/me/a{ending}", registry.host);
        assert_fails(Rig::new().offer(&source, User), &[&source, words]);
    }
}
