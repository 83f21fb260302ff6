//! Tunes the link.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if can_pack_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// Packed relocations save a megabyte, which every start would read. The binary then needs glibc 2.36.
fn can_pack_relocations() -> bool {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|it| it.stdout).unwrap_or_default();
    let minor = String::from_utf8_lossy(&printed).trim().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    env::var("HOST") == env::var("TARGET") && minor >= Some(36)
}
