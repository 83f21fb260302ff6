//! Tunes the link.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if can_pack_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    // The kernel maps a program in pieces of up to 2 MB, so what a start reads has to lie together. That halves its
    // memory. A script that is out of date only loses some of this.
    for script in ["link/cold-data.ld", "link/hot-functions.ld"] {
        println!("cargo::rerun-if-changed={script}");
        if is_release_with_lld() {
            println!("cargo::rustc-link-arg-bins=-T{}/{script}", env!("CARGO_MANIFEST_DIR"));
        }
    }
}

/// This target links with lld, unless the user has chosen a linker, which may not read such scripts.
fn is_release_with_lld() -> bool {
    let variable = |name| env::var(name).unwrap_or_default();
    let may_choose =
        |flag: &str| ["linker", "link-self-contained", "-fuse-ld", "--ld-path"].iter().any(|it| flag.contains(it));
    let is_chosen =
        !variable("RUSTC_LINKER").is_empty() || variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').any(may_choose);
    variable("PROFILE") == "release" && variable("TARGET") == "x86_64-unknown-linux-gnu" && !is_chosen
}

/// Packed relocations save a megabyte, which every start would read. The binary then needs glibc 2.36.
fn can_pack_relocations() -> bool {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|it| it.stdout).unwrap_or_default();
    let minor = String::from_utf8_lossy(&printed).trim().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    env::var("HOST") == env::var("TARGET") && minor >= Some(36)
}
