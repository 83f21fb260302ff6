//! Other processes: killed, out of room, or writing at the same time. Each test runs itself again as the child.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, iter};

use pinion_session::Error;
use pinion_store::Store;

use crate::{header, lines_at, locations, names_in, prompt, prompts, save, store_in};

const ON_DISK: [&str; 2] = ["jsonl", "sqlite"];
const READY: &str = "ready to be killed";

/// `limits` is shell code that runs first.
fn spawn(test: &str, dir: &Path, kind: &str, limits: &str) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{limits}\nexec \"$0\" --exact crashes::{test} --nocapture")]);
    shell.arg(env::current_exe().unwrap()).env("CHILD_DIR", dir).env("CHILD_STORE", kind);
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn store_of_child() -> Option<Box<dyn Store>> {
    Some(store_in(env::var_os("CHILD_DIR")?.as_ref(), &env::var("CHILD_STORE").ok()?))
}

fn wait_to_be_killed() -> ! {
    println!("{READY}");
    _ = std::io::stdin().read_line(&mut String::new());
    panic!("the parent has gone");
}

fn kill_when_ready(mut child: Child, meanwhile: impl FnOnce()) {
    let mut said = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(said.any(|line| line.unwrap().contains(READY)), "{:?}", child.wait_with_output());
    meanwhile();
    child.kill().unwrap();
    child.wait().unwrap();
}

fn succeeds(child: Child) {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn long_prompts() -> impl Iterator<Item = String> {
    let text = "x".repeat(20_000);
    (0..).map(move |number| prompt(number, "TEXT").replace("TEXT", &text))
}

#[test]
fn a_kill_releases_the_session_and_keeps_its_lines() {
    if let Some(store) = store_of_child() {
        let mut log = store.create(header()).unwrap();
        prompts(3).iter().for_each(|line| _ = log.append(line).unwrap());
        wait_to_be_killed();
    }
    for kind in ON_DISK {
        let dir = tempfile::tempdir().unwrap();
        let store = store_in(dir.path(), kind);
        kill_when_ready(spawn("a_kill_releases_the_session_and_keeps_its_lines", dir.path(), kind, ""), || {
            let location = &locations(&*store, None)[0];
            assert!(matches!(store.open(location), Err(Error::InUse { .. })), "{kind}");
            assert_eq!(lines_at(&*store, location), prompts(3));
        });
        let location = &locations(&*store, None)[0];
        store.open(location).unwrap().append(&prompts(4)[3]).unwrap();
        assert_eq!(lines_at(&*store, location), prompts(4));
    }
}

#[test]
fn a_kill_in_mid_copy_leaves_no_session() {
    if let Some(store) = store_of_child() {
        // More than either store buffers, so that some has reached the disk.
        let lines = long_prompts().take(200).chain(iter::from_fn(|| wait_to_be_killed()));
        store.import(header(), &mut lines.map(|line| Ok(line.into_bytes()))).unwrap();
    }
    for kind in ON_DISK {
        let dir = tempfile::tempdir().unwrap();
        let store = store_in(dir.path(), kind);
        let lists_nothing = || assert!(locations(&*store, None).is_empty(), "{kind}");
        kill_when_ready(spawn("a_kill_in_mid_copy_leaves_no_session", dir.path(), kind, ""), lists_nothing);
        lists_nothing();
        let next = store.import(header(), &mut iter::empty()).unwrap();
        assert_eq!(locations(&*store, None), [next.location()]);
        if kind == "jsonl" {
            assert_eq!(names_in(Path::new(next.location()).parent().unwrap()).len(), 1, "the draft is cleared away");
        }
    }
}

#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    if let Some(store) = store_of_child() {
        let mut log = store.open(&locations(&*store, None)[0]).unwrap();
        let failure = |(number, line): (usize, String)| Some((number, log.append(&line).err()?));
        let (saved, error) = long_prompts().enumerate().skip(1).take(200).find_map(failure).unwrap();
        assert!(matches!(error, Error::Write { .. }) && error.to_string().contains("intact"), "{error}");
        assert!(lines_at(&*store, log.location()).into_iter().eq(long_prompts().take(saved)));
        let too_much = store.import(header(), &mut long_prompts().take(200).map(|line| Ok(line.into_bytes())));
        assert!(matches!(too_much, Err(Error::Write { .. })));
        return;
    }
    for kind in ON_DISK {
        let dir = tempfile::tempdir().unwrap();
        let store = store_in(dir.path(), kind);
        let location = save(&*store, header(), &[long_prompts().next().unwrap()]);
        succeeds(spawn("a_full_disk_is_an_error_that_loses_nothing", dir.path(), kind, "trap '' XFSZ; ulimit -f 1000"));
        assert_eq!(locations(&*store, None), [&*location]);
        let saved = lines_at(&*store, &location).len();
        assert!(saved > 1, "{kind}");
        store.open(&location).unwrap().append(&long_prompts().nth(saved).unwrap()).unwrap();
        assert!(lines_at(&*store, &location).into_iter().eq(long_prompts().take(saved + 1)), "{kind}");
    }
}

#[test]
fn processes_begin_and_write_a_store_at_once() {
    if let Some(store) = store_of_child() {
        save(&*store, header(), &prompts(100));
        return;
    }
    for kind in ON_DISK {
        let dir = tempfile::tempdir().unwrap();
        let children = [(); 6].map(|()| spawn("processes_begin_and_write_a_store_at_once", dir.path(), kind, ""));
        children.into_iter().for_each(succeeds);
        let store = store_in(dir.path(), kind);
        let sessions: Vec<_> = locations(&*store, None).iter().map(|location| lines_at(&*store, location)).collect();
        assert_eq!(sessions, vec![prompts(100); 6]);
    }
}
