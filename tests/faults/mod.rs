//! Each operation on storage, with each kind of fault at each of its writes.
//!
//! After a fault nothing may be lost in silence, and running the operation again has to finish it.
//! To be quick, it tries only a sample of [some writes](is_sampled). `EVERY_WRITE=1` tries them all.
#![cfg(target_os = "linux")]

mod files;
mod injector;
mod packages;
mod rewinds;
mod sessions;
mod system_calls;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use injector::Fault;
use pinion_test_support::{Reply, World};
use system_calls::Call;

const PINION: &str = env!("CARGO_BIN_EXE_pinion");
/// It is odd, because SQLite writes a frame's header and its page in turn.
const SAMPLE_ONE_IN: usize = 7;

fn world() -> World {
    World::new(env!("CARGO_TARGET_TMPDIR"))
}

fn pinion(world: &World, arguments: &str) -> Command {
    let mut command = world.command(PINION);
    command.args(arguments.split(' '));
    command
}

/// A run in which the model gives these replies, and then says `done`.
fn agent(world: &World, arguments: &str, replies: &[Reply]) -> Command {
    world.server.script(replies.iter().cloned().chain([Reply::say("done")]));
    pinion(world, &format!("--model claude/m {arguments}"))
}

/// Returns stdout and stderr.
#[track_caller]
fn succeed(mut command: Command) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let said = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{:?}: {said:?}", command.get_args());
    said
}

#[track_caller]
fn sh(world: &World, script: &str) {
    let mut shell = world.command("sh");
    shell.args(["-ec", script]);
    succeed(shell);
}

/// All below a folder, with its mode and its content.
fn contents(folder: &Path) -> BTreeMap<PathBuf, String> {
    let describe = |entry: walkdir::DirEntry| {
        let content = match entry.path().read_link() {
            Ok(target) => target.display().to_string(),
            Err(_) => String::from_utf8_lossy(&fs::read(entry.path()).unwrap_or_default()).into(),
        };
        let path = entry.path().strip_prefix(folder).unwrap().into();
        (path, format!("{:o} {content}", entry.metadata().unwrap().mode()))
    };
    walkdir::WalkDir::new(folder).min_depth(1).into_iter().flatten().map(describe).collect()
}

#[track_caller]
fn assert_no_drafts(folder: &Path) {
    let is_draft = |name: &str| [".pinion-", ".scratch-", ".tmp"].iter().any(|mark| name.contains(mark));
    // The next pruning of snapshots removes theirs. The sandbox's notes are no user's files.
    let is_watched = |entry: &walkdir::DirEntry| entry.file_name() != "objects" && entry.file_name() != "unchecked";
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(is_watched);
    let drafts: Vec<_> = entries.flatten().filter(|entry| is_draft(&entry.file_name().to_string_lossy())).collect();
    assert!(drafts.is_empty(), "{drafts:?}");
}

/// One run of an operation.
struct Trial {
    has_succeeded: bool,
    stderr: String,
    /// Which write the fault was at.
    nth: usize,
}

/// Runs the operation once for each fault and write, each time from the home as it is now.
///
/// `check` looks at what is left, and runs the operation again. After that there must be no draft.
fn at_each_write(world: &World, operation: impl Fn() -> Command, check: impl Fn(&Trial)) {
    with_faults(world, &Fault::USUAL, operation, check);
}

fn with_faults(world: &World, faults: &[Fault], operation: impl Fn() -> Command, check: impl Fn(&Trial)) {
    sh(world, r#"cp -a "$HOME" "$HOME.saved""#);
    let try_at = |fault: Fault, nth: usize| {
        let (Output { status, stderr, .. }, calls) = injector::run(operation(), &world.home, fault, nth);
        let (stderr, call) = (String::from_utf8_lossy(&stderr).into_owned(), calls.get(nth - 1));
        let _context = OnPanic(format!("{fault:?} at write {nth}, {call:?}: {status}: {stderr}"));
        if call.is_none() {
            assert!(status.success());
        } else if fault == Fault::Interrupt {
            assert_no_drafts(&world.work);
        } else if fault.signal().is_none() {
            assert!(status.success() || (status.code() == Some(1) && !stderr.is_empty()), "it names no cause");
            assert_no_drafts(&world.home);
        }
        check(&Trial { has_succeeded: status.success(), stderr, nth });
        assert_no_drafts(&world.home);
        sh(world, r#"cd /; rm -r "$HOME"; exec cp -a "$HOME.saved" "$HOME""#);
        calls
    };
    let (writes, tries_all) = (try_at(Fault::Kill, usize::MAX), std::env::var_os("EVERY_WRITE").is_some());
    assert!(!writes.is_empty());
    let mut report = std::thread::current().name().unwrap_or_default().to_owned();
    for (offset, &fault) in faults.iter().enumerate() {
        let points: Vec<_> = (1..).zip(writes.iter().filter(|call| fault.applies_to(call))).collect();
        let is_tried = |(nth, call): &&(usize, &Call)| {
            tries_all || !is_sampled(fault, call, points.len()) || nth % SAMPLE_ONE_IN == offset % SAMPLE_ONE_IN
        };
        let tried = points.iter().filter(is_tried).map(|(nth, _)| try_at(fault, *nth)).collect::<Vec<_>>().len();
        report += &format!(", {fault:?} {tried} of {}", points.len());
    }
    println!("{report}");
}

/// SQLite's pages and the objects of snapshots are many and alike. A long operation also gets only a sample of the
/// faults that differ little from a kill or from a single failure.
fn is_sampled(fault: Fault, call: &Call, points: usize) -> bool {
    call.number == libc::SYS_pwrite64
        || call.path.iter().any(|name| name == "objects")
        || (points > SAMPLE_ONE_IN && !matches!(fault, Fault::Kill | Fault::NoSpaceOnce))
}

/// Says which trial has failed.
struct OnPanic(String);

impl Drop for OnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("That was after {}", self.0);
        }
    }
}
