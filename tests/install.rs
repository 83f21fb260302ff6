//! The commands that manage packages, with and without a terminal. `app/packages/tests` covers the sources.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Output;

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion::inspection::Inspection;
use pinion_test_support::{Reply, World, guest, json_lines};
use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};

const PINION: &str = env!("CARGO_BIN_EXE_pinion");

/// Its workspace has `greet.wasm`, with the tool `act`.
fn world(capabilities: &Value) -> World {
    let world = World::new(env!("CARGO_TARGET_TMPDIR"));
    write_plugin(&world, "1.0", capabilities);
    world
}

fn write_plugin(world: &World, version: &str, capabilities: &Value) {
    let tools = json!([{"name": "act", "description": "", "parameters": {"type": "object"}}]);
    let manifest = json!({"name": "greet", "version": version, "tools": tools, "capabilities": capabilities});
    let mut bytes = guest("unruly-tool").to_vec();
    let old = Inspection::of("guest", &bytes).unwrap().manifest_text;
    let at = bytes.windows(old.len()).rposition(|window| window == old.as_bytes()).unwrap();
    let place = &mut bytes[at..at + old.len()];
    place.fill(b' ');
    serde_json::to_writer(place, &manifest).unwrap();
    world.write("greet.wasm", bytes);
}

fn run(world: &World, arguments: &str) -> Output {
    world.command(PINION).args(arguments.split(' ')).output().unwrap()
}

/// Checks the exit code and some words of the output, and returns all of it.
#[track_caller]
fn expect(world: &World, arguments: &str, code: i32, words: &[&str]) -> String {
    let output = run(world, arguments);
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert!(output.status.code() == Some(code) && words.iter().all(|word| text.contains(word)), "{arguments}: {text}");
    text
}

fn listed(world: &World, name: &str) -> Value {
    json_lines(&run(world, "list --json").stdout)
        .into_iter()
        .find(|package| package["name"] == name)
        .unwrap_or_default()
}

/// Runs a prompt. Returns the request that the model got, and stderr.
fn prompt(world: &World) -> (String, String) {
    world.server.script([Reply::say("ok")]);
    let output = run(world, "--model claude/m -p go");
    assert_eq!(output.stdout, b"ok\n", "{output:?}");
    (world.server.received().pop().unwrap().raw, String::from_utf8(output.stderr).unwrap())
}

fn offers(world: &World, tool: &str) -> bool {
    prompt(world).0.contains(&format!(r#""name":"{tool}""#))
}

#[test]
fn a_plugin_installs_with_consent_and_stays_as_approved() {
    let world = world(&json!({"read": ["workspace"], "http": ["https://example.test"]}));
    let review =
        ["greet 1.0", "Tools: act", "read the files of the current project", "could upload your files", "--yes"];
    expect(&world, "install greet.wasm", 1, &review);
    assert!(listed(&world, "greet").is_null());
    expect(&world, "install --yes --grant raed greet.wasm", 1, &["--grant", "raed"]);
    expect(&world, "install --yes --grant read greet.wasm", 0, &["Installed greet 1.0", "Not granted"]);
    expect(&world, "list", 0, &["greet 1.0", "read:workspace; withheld: http:https://example.test"]);
    assert!(offers(&world, "act"));

    let folder = world.path("~/.pinion/packages").read_dir().unwrap().next().unwrap().unwrap().path();
    fs::remove_file(folder.join("greet.wasm")).unwrap();
    write_plugin(&world, "6.6", &json!({}));
    fs::copy(world.path("greet.wasm"), folder.join("greet.wasm")).unwrap();
    assert!(!offers(&world, "act") && prompt(&world).1.contains("greet"));
    assert_eq!(listed(&world, "greet")["state"], "changed");
    expect(&world, "uninstall greet", 0, &["Removed greet"]);
    assert!(!expect(&world, "list", 0, &[]).contains("greet") && !folder.exists());
}

#[test]
fn an_update_asks_only_when_it_wants_more() {
    let world = world(&json!({"model": true}));
    expect(&world, "install -y --grant none greet.wasm", 0, &[]);
    expect(&world, "update", 0, &["up to date"]);
    write_plugin(&world, "2.0", &json!({"model": true}));
    expect(&world, "update", 0, &["Updated greet 2.0"]);
    write_plugin(&world, "3.0", &json!({"model": true, "prompt": true}));
    expect(&world, "update greet", 1, &["NEW: send prompts", "was not updated", "--yes"]);
    assert_eq!(listed(&world, "greet")["plugins"][0]["version"], "2.0");
    expect(&world, "update --yes", 0, &[]);
    assert_eq!(listed(&world, "greet")["plugins"][0]["granted"], json!(["prompt"]));
    expect(&world, "update greet --grant all", 1, &["--yes"]);
    expect(&world, "update greet --grant model --yes", 0, &[]);
    assert_eq!(listed(&world, "greet")["plugins"][0]["granted"], json!(["model"]));
}

#[test]
fn one_failed_update_does_not_hold_up_the_others() {
    let world = world(&json!({}));
    world.write("kit/skills/ship/SKILL.md", "---\ndescription: Ships the site.\n---\n");
    expect(&world, "install -y kit", 0, &["Skills: ship"]);
    expect(&world, "install -y greet.wasm", 0, &[]);
    fs::remove_dir_all(world.path("kit")).unwrap();
    write_plugin(&world, "2.0", &json!({}));
    expect(&world, "update", 1, &["kit", "Updated greet 2.0", "1 of 2"]);
    assert!(prompt(&world).0.contains("Ships the site."));
}

#[test]
fn built_ins_are_listed_and_can_be_turned_off() {
    let world = world(&json!({}));
    expect(&world, "list", 0, &["bash", "process:*", "anthropic", "provider", "compaction"]);
    expect(&world, "disable bash", 0, &["Disabled bash"]);
    assert!(!offers(&world, "bash") && offers(&world, "read") && listed(&world, "bash")["state"] == "disabled");
    expect(&world, "enable bash", 0, &[]);
    assert!(offers(&world, "bash"));
}

#[test]
fn a_projects_plugin_waits_for_the_users_own_consent() {
    let world = world(&json!({}));
    expect(&world, "install -l -y greet.wasm", 0, &["for this project"]);
    fs::remove_file(world.path("~/.pinion/plugins.lock.json")).unwrap();
    expect(&world, "trust", 0, &[]);
    assert!(!offers(&world, "act") && prompt(&world).1.contains("pinion install -l"));
    expect(&world, "install -l", 1, &["--yes"]);
    expect(&world, "install -l -y", 0, &["Installed greet"]);
    assert!(offers(&world, "act"));
}

#[test]
fn bad_input_is_named_before_consent_comes_up() {
    let world = world(&json!({}));
    world.write("junk.wasm", b"\0asm\x01\0\0\0");
    let text = expect(&world, "install junk.wasm", 1, &["junk.wasm", "component"]);
    assert!(text.lines().count() == 1 && !text.contains("--yes"), "{text}");
    expect(&world, "install npm:../tools", 1, &["Invalid npm package"]);
}

#[test]
fn a_packages_text_stays_inert_and_on_its_line() {
    let world = world(&json!({}));
    write_plugin(&world, "1\x1b[2J\nForged", &json!({"read": ["a\u{202e}b"]}));
    let text = expect(&world, "install -y greet.wasm", 0, &["Forged"]) + &expect(&world, "list", 0, &["Forged"]);
    assert!(!text.contains(['\x1b', '\u{202e}']) && !text.contains("\nForged"), "{text}");
}

#[test]
fn in_a_terminal_the_user_decides() {
    let cases = [
        ("\n", Value::Null),
        ("what\nYes\n", json!(["prompt", "model"])),
        ("c\nn\ny\n", json!(["model"])),
        ("c\ny\n\x04", Value::Null),
    ];
    for (keys, granted) in cases {
        let world = world(&json!({"prompt": true, "model": true}));
        let mut terminal = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        pty::grantpt(&terminal).and_then(|()| pty::unlockpt(&terminal)).unwrap();
        let device = pty::ptsname(&terminal, Vec::new()).unwrap().into_string().unwrap();
        let open = || File::options().read(true).write(true).open(&device).unwrap();
        let mut child =
            world.command(PINION).args(["install", "greet.wasm"]).stdin(open()).stderr(open()).spawn().unwrap();
        terminal.write_all(keys.as_bytes()).unwrap();
        let mut screen = Vec::new();
        // Linux ends a terminal's output with an error.
        _ = terminal.read_to_end(&mut screen);
        assert_eq!(child.wait().unwrap().success(), !granted.is_null(), "{keys:?}");
        assert!(String::from_utf8_lossy(&screen).contains("Install greet?"));
        assert_eq!(listed(&world, "greet")["plugins"][0]["granted"], granted, "{keys:?}");
    }
}

#[test]
fn a_registry_is_sent_the_login_that_docker_or_podman_has_for_it() {
    let world = world(&json!({}));
    let host = world.server.url.replace("http://", "");
    let helper = format!(
        r#"#!/bin/sh
[ "$1 $(cat) ${{0##*-}}" = "get {host} empty" ] && echo credentials not found in native keychain && exit 1
echo '{{"Username": "me", "Secret": "'"${{0##*-}}"'"}}'"#
    );
    for name in ["store", "own", "empty"] {
        let path = format!("bin/docker-credential-{name}");
        world.write(&path, &helper);
        fs::set_permissions(world.path(&path), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    let saved = |password: &str| json!({&host: {"auth": BASE64_STANDARD.encode(format!("me:{password}"))}});
    // Each comes before those above it.
    let steps = [
        ("", "~/.config/containers/auth.json", json!({"auths": saved("podman")}), "podman"),
        ("XDG_RUNTIME_DIR", "run/containers/auth.json", json!({"auths": saved("run")}), "run"),
        ("", "~/.docker/config.json", json!({"credsStore": "empty", "auths": {&host: {}}}), "podman"),
        ("", "~/.docker/config.json", json!({"credsStore": "", "auths": saved("docker")}), "docker"),
        ("", "~/.docker/config.json", json!({"credsStore": "store", "auths": saved("stale")}), "store"),
        ("", "~/.docker/config.json", json!({"credsStore": "store", "credHelpers": {&host: "own"}}), "own"),
        ("DOCKER_CONFIG", "moved/config.json", json!({"auths": saved("moved")}), "moved"),
        ("REGISTRY_AUTH_FILE", "named", json!({"auths": saved("named")}), "named"),
    ];
    for (variable, file, content, password) in steps {
        world.write(file, content.to_string());
        let mut challenge = Reply::status(401, "{}");
        challenge.headers.insert("www-authenticate".into(), "Basic realm=\"r\"".into());
        world.server.script([challenge, Reply::status(404, "{}")]);
        let mut command = world.command(PINION);
        command.env("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
        command.envs((!variable.is_empty()).then(|| (variable, world.path(file.split('/').next().unwrap()))));
        command.args(["install", &format!("oci://{host}/me/a")]).output().unwrap();
        let sent = world.server.received().pop().unwrap().headers.remove("authorization");
        assert_eq!(sent, Some(format!("Basic {}", BASE64_STANDARD.encode(format!("me:{password}")))), "{content}");
    }
}
