//! `install.sh`, against a local server that stands for a release.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_test_support::{Reply, World};
use ring::digest::{SHA256, digest};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../install.sh");
const WORKS: &str = "echo pinion 9.9.9";

/// Returns an archive whose binary is this script, and its hash.
pub fn archive_of(world: &World, script: &str) -> (Vec<u8>, String) {
    world.write("release/bin/pinion", format!("#!/bin/sh\n{script}\n"));
    world.write("release/share/man/man1/pinion.1", "manual");
    let pack = "chmod +x release/bin/pinion; tar -czf archive release";
    assert!(world.command("sh").args(["-ec", pack]).status().unwrap().success());
    let archive = fs::read(world.path("archive")).unwrap();
    let hash = digest(&SHA256, &archive).as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    (archive, hash)
}

/// Returns such an archive for this machine, and its line in `SHA256SUMS`.
fn release(world: &World, script: &str) -> (Vec<u8>, String) {
    let (archive, hash) = archive_of(world, script);
    let platform = world.command("sh").args(["-c", "echo $(uname -m)-$(uname -s)"]).output().unwrap().stdout;
    let platform = String::from_utf8(platform).unwrap();
    (archive, format!("{hash}  pinion-9.9.9-{}.tar.gz\n", platform.trim().to_lowercase()))
}

fn served(sums: &str, archive: &[u8]) -> Vec<Reply> {
    vec![Reply::status(200, sums), Reply { base64: Some(BASE64_STANDARD.encode(archive)), ..Reply::default() }]
}

/// Returns whether the script succeeded, and all that it printed.
fn install(world: &World, url: &str, replies: Vec<Reply>) -> (bool, String) {
    world.server.script(replies);
    let done = world.command(SCRIPT).arg(url).output().unwrap();
    (done.status.success(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
}

#[test]
fn it_installs_the_archive_for_this_machine_over_an_older_version() {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    world.write("~/.local/bin/pinion", "old");
    let (archive, line) = release(&world, WORKS);
    let sums = format!("{}  pinion-9.9.9-vax-linux.tar.gz\n{line}", "0".repeat(64)).replace('\n', "\r\n");
    let (has_succeeded, printed) = install(&world, &format!("{}/v9/", world.server.url), served(&sums, &archive));
    assert!(has_succeeded && printed.contains("Installed pinion 9.9.9") && printed.contains("PATH"), "{printed}");
    assert_eq!(world.server.received()[1].path, format!("/v9/{}", line[66..].trim()));
    assert!(fs::read_to_string(world.path("~/.local/bin/pinion")).unwrap().contains(WORKS));
    assert!(world.path("~/.local/share/man/man1/pinion.1").exists());
}

#[test]
fn a_failure_names_its_cause_and_changes_nothing() {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    world.write("~/.local/bin/pinion", "old");
    let ((archive, line), (broken, broken_line)) = (release(&world, WORKS), release(&world, "exit 127"));
    let url = world.server.url.as_str();
    for (url, replies, words) in [
        (url, served(&line, &broken), "does not match its checksum"),
        (url, served(&line, &archive[..100]), "does not match its checksum"),
        (url, served(&line.replace(".tar", "-other.tar"), &archive), "has no archive for"),
        (url, served(&line.replace("9.9.9", "/../../x"), &archive), "has no archive for"),
        (url, served(&broken_line, &broken), "does not run on this machine"),
        (url, vec![Reply::status(404, "")], "Cannot download"),
        (url, vec![Reply::redirect(url)], "Cannot download"),
        (&url.replace("http", "ftp"), Vec::new(), "not an HTTPS URL"),
        ("", Vec::new(), "No release URL given"),
    ] {
        let (has_succeeded, printed) = install(&world, url, replies);
        assert!(!has_succeeded && printed.contains(words), "{words}: {printed}");
        assert_eq!(fs::read(world.path("~/.local/bin/pinion")).unwrap(), b"old");
        assert_eq!(fs::read_dir(world.path("~/.local/bin")).unwrap().count(), 1);
    }
}
