//! The terminal interface on a served session.

use pinion_test_support::{Reply, Screen, World, puppet};
use rustix::process::Signal;
use serde_json::json;

use super::fixture::{PINION, Served, await_file, blocking_call, pinion, prompts_saved, see, world};

fn attach(world: &World, args: &[&str]) -> Screen {
    let mut command = world.command(PINION);
    command.arg("attach").args(args);
    let screen = Screen::start(command);
    see(&screen, "attached");
    screen
}

#[test]
fn a_run_outlives_a_killed_terminal_and_two_others_watch_and_steer_it() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("finished as told")]);
    let _served = Served::start(&world, &[]);
    let first = attach(&world, &[]);
    first.write("begin\r");
    see(&first, "│ waiting");
    drop(first);

    let (mut steering, watching) =
        (attach(&world, &[]), attach(&world, &["--via", &format!("{PINION} serve --stdio")]));
    ["begin", "│ waiting", "Working"].iter().for_each(|text| see(&watching, text));
    steering.write("and be brief\r");
    see(&watching, "steer  and be brief");
    steering.write("\x04");
    assert!(
        steering.end().unwrap().success() && steering.history().contains("Still running. To reattach: pinion attach")
    );
    world.write("go", "");
    see(&watching, "finished as told");
    assert_eq!(prompts_saved(&world), ["begin", "and be brief"]);
    watching.write("/login\r");
    see(&watching, "only works on the server's machine");
}

#[test]
fn the_terminal_waits_for_the_next_server() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("picked up")]);
    let (served, screen) = (Served::start(&world, &[]), attach(&world, &[]));
    screen.write("begin\r");
    await_file(&world, "started");
    served.end(Signal::KILL);
    see(&screen, "Reconnecting");
    let _next = Served::start(&world, &[]);
    see(&screen, "picked up");
    assert_eq!(screen.text().matches("begin").count(), 1, "{}", screen.text());
}

#[test]
fn dialogs_and_surfaces_wait_for_whoever_attaches() {
    let world = world();
    world.write("p.wasm", puppet(&json!({})));
    let (_served, first) = (Served::start(&world, &["-e", "p.wasm"]), attach(&world, &[]));
    first.write(&format!(
        "/p {}\r",
        json!([["status", "on duty"], ["choose", "Which?"], ["surface", "Board", "a line"]])
    ));
    see(&first, "blue");
    let second = attach(&world, &[]);
    ["p: on duty", "blue"].iter().for_each(|text| see(&second, text));
    second.write("\r");
    see(&first, "a line");
    drop((first, second));
    let third = attach(&world, &[]);
    see(&third, "a line");
    third.write("x\r");
    see(&third, "red|");
}

#[test]
fn continuing_a_served_session_attaches_to_it() {
    let world = world();
    world.server.script([blocking_call()]);
    let _served = Served::start(&world, &[]);
    let first = attach(&world, &[]);
    first.write("begin\r");
    see(&first, "│ waiting");
    let mut command = world.command(PINION);
    command.arg("-c");
    let second = Screen::start(command);
    ["attached", "│ waiting"].iter().for_each(|text| see(&second, text));
}

#[test]
fn a_terminal_on_another_machine_has_the_sessions_paths_images_trust_and_plugins_of_the_server() {
    let (world, mut laptop) = (world(), world());
    world.server.script([Reply::say("first answer")]);
    pinion(&world, &["--name", "earlier work", "-p", "begin"], 0);
    world.write("deep/zebra.txt", "");
    laptop.write("shot.png", "pixels");
    laptop.work = laptop.home.clone();
    let _served = Served::start(&world, &[]);
    let via = format!("cd {}; HOME={} {PINION} serve --stdio", world.work.display(), world.home.display());
    let screen = attach(&laptop, &["--new", "--via", &via]);
    for (keys, text) in [
        ("/resume\r", "earlier work"),
        ("\r", "first answer"),
        ("deep/z\t", "deep/zebra.txt"),
        ("\x15@zeb", "› deep/zebra.txt"),
        (&format!("\x15\x1b[200~{}\x1b[201~", laptop.path("project/shot.png").display()), ".png"),
    ] {
        screen.write(keys);
        see(&screen, text);
    }
    let pasted = screen.text().split_whitespace().find(|word| word.ends_with(".png")).unwrap().to_owned();
    assert!(!pasted.ends_with("shot.png") && std::fs::read(&pasted).unwrap() == b"pixels", "{pasted}");
    screen.write("\x15/plugins\r");
    see(&screen, "built in");
    screen.write("bash\r");
    see(&screen, "[disabled]");
    screen.write("\x1b");
    screen.wait("the list's end", |screen| !screen.text().contains("[disabled]")).unwrap();
    screen.write("/trust\r");
    see(&screen, "Trust this project?");
    screen
        .wait("the answer", |screen| {
            screen.write(if screen.text().contains("› Always") {
                "\r"
            } else if screen.text().contains("› Keep") {
                "\x1b[B"
            } else {
                ""
            });
            std::thread::sleep(std::time::Duration::from_millis(200));
            world.path("~/.pinion/trust.json").exists()
        })
        .unwrap();
    assert!(pinion(&world, &["list"], 0).0.contains("disabled"));
    assert!(!laptop.path("~/.pinion/trust.json").exists());
}
