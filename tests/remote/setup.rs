//! How pinion's binary gets to a machine that has none.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_test_support::{Reply, World};

use super::{add_program, results};
use crate::install_script::archive_of;
use crate::unattended::fixture::{PINION, bash, pinion, world};

/// Runs a prompt on a machine that has a cache folder of its own. Returns stderr.
fn run_through(world: &World, pipeline: &str, code: i32) -> String {
    let via = format!("export XDG_CACHE_HOME=$HOME/far; {pipeline}");
    pinion(world, &["--remote-via", &via, "--remote", "far:project", "-p", "go"], code).1
}

fn copies(world: &World) -> Vec<std::fs::Metadata> {
    fs::read_dir(world.path("~/far/pinion/remote")).unwrap().map(|entry| entry.unwrap().metadata().unwrap()).collect()
}

fn turn() -> [Reply; 2] {
    [bash("echo ran"), Reply::say("done")]
}

#[test]
fn the_binary_is_copied_once_and_a_damaged_copy_is_not_kept() {
    let mut world = world();
    add_program(&mut world, "head", "/usr/bin/head \"$@\"; [ -e ~/sound ] || echo damage");
    add_program(&mut world, "pinion", "exit 1");
    let said = run_through(&world, "sh", 1);
    assert!(said.contains("does not match its hash") && copies(&world).is_empty(), "{said}");

    world.write("~/sound", "");
    world.server.script(turn().into_iter().chain(turn()));
    run_through(&world, "echo Welcome; sh", 0);
    let first = copies(&world)[0].modified().unwrap();
    run_through(&world, "sh", 0);
    assert_eq!(copies(&world).iter().map(|copy| copy.modified().unwrap()).collect::<Vec<_>>(), [first]);
    assert_eq!(results(&world), ["ran\n"]);
}

#[test]
fn another_processor_gets_the_archive_of_the_release_or_exact_advice() {
    let mut world = world();
    add_program(&mut world, "pinion", "exit 1");
    world.write("~/far-bin/uname", "#!/bin/sh\ncase $1 in -m) echo vax ;; *) echo Linux ;; esac");
    let (far, version) = ("chmod +x ~/far-bin/*; PATH=~/far-bin:$PATH sh", env!("CARGO_PKG_VERSION"));
    let said = run_through(&world, far, 1);
    assert!(said.contains(&format!("needs pinion {version} for vax-linux. Install that there")), "{said}");

    // The script stands for a build that runs there. A new address keeps earlier runs' downloads out.
    let script = format!("[ \"$2\" = install ] && exec mv \"$0\" \"$4\"; exec {PINION} \"$@\"");
    let (archive, hash) = archive_of(&world, &script);
    let sums = Reply::status(200, &format!("{hash}  pinion-{version}-vax-linux.tar.gz\n"));
    let download = Reply { base64: Some(BASE64_STANDARD.encode(archive)), ..Reply::default() };
    world.env.insert("PINION_RELEASE_URL".into(), format!("{}{}", world.server.url, world.home.display()));
    world.server.script([sums, download].into_iter().chain(turn()));
    run_through(&world, far, 0);
    assert_eq!(results(&world), ["ran\n"]);
    assert!(copies(&world)[0].len() < 1000);
}
