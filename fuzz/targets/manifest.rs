//! A plugin's file and its manifest, up to the words that the user is asked in.
#![no_main]
#![allow(dead_code, reason = "it takes in whole modules, and uses their parser")]

#[path = "../../host/runtime/src/capability/mod.rs"]
mod capability;
#[path = "../../app/inspection/src/lib.rs"]
mod inspection;
#[path = "../../host/runtime/src/manifest.rs"]
mod manifest;

// The inspection takes these types from the runtime, which would bring in wasmtime.
extern crate self as pinion_runtime;

use capability::{Capabilities, Capability, Right};
use manifest::Manifest;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = inspection::Inspection::of("file", bytes);
    let Ok(manifest) = Manifest::parse(bytes) else { return };
    let asked = manifest.asked();
    assert!(asked.beyond(&asked).0.is_empty());
    asked.0.iter().for_each(|capability| _ = capability.in_words());
    inspection::risks(&asked);
});
