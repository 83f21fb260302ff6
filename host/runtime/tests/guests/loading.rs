//! Loading is lazy, compiled code is cached, and a bad file is named.

use std::fs;

use pinion_inspection::Inspection;
use pinion_runtime::{Embedded, Form, Limits, Runtime};
use pinion_test_support::{guest, puppet, replaced};
use serde_json::json;

use crate::bench::{Bench, expect, load};

#[test]
fn a_file_that_is_no_plugin_gets_one_sentence() {
    let (tool, provider) = (guest("unruly-tool"), guest("unruly-provider"));
    for (bytes, reason) in [
        (b"#!/bin/sh".to_vec(), "not a WebAssembly file"),
        (b"\0asm\x01\0\0\0".to_vec(), "a core module"),
        (b"\0asm\x0d\0\x01\0".to_vec(), "no manifest"),
        (tool[..tool.len() / 2].to_vec(), "truncated"),
        (replaced(tool, "plugin/tool@1.0.0", "plugin/tool@2.0.0"), "contract 2.0.0, and this pinion has 1.0.0"),
        (replaced(tool, r#""version": "1"#, r#""version"; "1"#), "invalid manifest"),
        (replaced(tool, r#""name": "act""#, r#""name": "a t""#), "letters, digits"),
        (replaced(tool, "pinion:plugin/fs@", "finion:plugin/fs@"), "imports finion:plugin/fs@1.0.0"),
        (puppet(&json!({"hooks": ["tool-call"]})), "the event \"tool-call\""),
        (puppet(&json!({"tools": ["a", "a"]})), "the name \"a\" twice"),
        (puppet(&json!({"capabilities": {"http": ["example.com"]}})), "must be an origin"),
        (puppet(&json!({"capabilities": {"read": ["a\nwrite nothing"]}})), "one line of text"),
        (puppet(&json!({"capabilities": {"root": true}})), "unknown field `root`"),
        (vec![0; 65 << 20], "over the limit of 64 MiB"),
        (replaced(provider, "plugin/provider@", "plugin/provided@"), "does not export"),
    ] {
        let error = Inspection::of("bad.wasm", &bytes).expect_err(reason).to_string();
        assert!(error.starts_with("bad.wasm ") && error.contains(reason), "{error}");
    }
}

#[tokio::test]
async fn a_plugin_is_compiled_at_first_use_and_then_comes_from_the_cache() {
    let (bench, cache) = (Bench::new(Limits::default()), tempfile::tempdir().unwrap());
    let entries = || fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let load_and_call = async || {
        let plugin = load(&Runtime::new(Some(cache.path().into())), guest("unruly-tool"));
        assert_eq!(plugin.manifest().tools[0].definition.name, "act");
        assert!(!plugin.is_compiled());
        expect(bench.act(&plugin, "echo", "hi").await, Ok("hi"), "echo");
        assert!(plugin.is_compiled());
        let [entry] = &entries()[..] else { panic!("the cache holds {:?}", entries()) };
        entry.metadata().unwrap()
    };
    let (first, second) = (load_and_call().await, load_and_call().await);
    assert_eq!(first.modified().unwrap(), second.modified().unwrap());

    for damaged in [b"junk".to_vec(), fs::read(&entries()[0]).unwrap()[..5000].to_vec()] {
        fs::write(&entries()[0], damaged).unwrap();
        assert_eq!(load_and_call().await.len(), first.len());
    }
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_stops_nothing() {
    let plugin = load(&Runtime::new(Some("/dev/null/cache".into())), guest("unruly-tool"));
    expect(Bench::new(Limits::default()).act(&plugin, "echo", "hi").await, Ok("hi"), "echo");
}

#[tokio::test]
#[expect(unsafe_code, reason = "loading compiled code")]
async fn a_plugin_that_was_compiled_ahead_runs() {
    let bytes = guest("unruly-tool");
    let manifest = &*Inspection::of("unruly", bytes).unwrap().manifest_text.into_bytes().leak();
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    let packed = pinion_compiler::pack(bytes, &format!("{}-{system}", std::env::consts::ARCH)).unwrap().leak();
    // SAFETY: it was packed just above.
    let embedded = unsafe { Embedded::new("unruly", manifest, [0; 32], packed, Form::Packed) };
    let plugin = embedded.plugin(&Runtime::new(None)).unwrap();
    expect(Bench::new(Limits::default()).act(&plugin, "echo", "hi").await, Ok("hi"), "echo");
}
