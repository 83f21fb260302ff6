//! The socket, stdio, TCP and TLS.

use std::os::unix::fs::PermissionsExt;

use pinion_test_support::{Reply, wait_for};

use super::fixture::{PINION, Served, await_file, blocking_call, finish, pinion, token, world};

pub const CERTIFICATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/unattended/tls/cert.pem");
pub const KEY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/unattended/tls/key.pem");

#[test]
fn only_the_owner_can_use_the_socket_however_long_its_path() {
    let world = world();
    let folder = world.path(&format!("~/{}", "long".repeat(40)));
    let _served = Served::start(&world, &["--agent-dir", folder.to_str().unwrap()]);
    let mode = |path| folder.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["server", "server/socket", "server/token"].map(mode), [0o700, 0o600, 0o600]);
    pinion(&world, &["ps", "--agent-dir", folder.to_str().unwrap()], 0);
}

#[test]
fn stdio_starts_a_server_that_outlives_the_connection() {
    let world = world();
    world.server.script([blocking_call(), Reply::say("done")]);
    pinion(&world, &["send", "go", "--via", &format!("{PINION} serve --stdio --idle-timeout 1")], 0);
    await_file(&world, "started");
    world.write("go", "");
    wait_for("the server to exit", || !world.agent_dir.join("server/socket").exists());
    assert_eq!(world.server.received().len(), 2);
    assert!(pinion(&world, &["ps", "--via", "echo no such host >&2"], 1).1.contains("no such host"));
}

#[test]
fn tcp_needs_the_token_and_beyond_loopback_tls() {
    let world = world();
    assert!(pinion(&world, &["serve", "--listen", "0.0.0.0:0"], 1).1.contains("--tls-cert"));
    let served = Served::start(&world, &["--listen", "127.0.0.1:0", "--tls-cert", CERTIFICATE, "--tls-key", KEY]);
    let (secure, plain) = (format!("tls://localhost:{}", served.port), format!("tcp://127.0.0.1:{}", served.port));
    let token = token(&world);
    for (address, token, authority, code, words) in [
        (&*secure, &*token, CERTIFICATE, 0, "No session"),
        (&secure, "guess", CERTIFICATE, 1, "Invalid token"),
        (&secure, &token, KEY, 1, "SSL_CERT_FILE"),
        (&plain, &token, CERTIFICATE, 1, "Not a pinion server"),
        ("tcp://0.0.0.0:1", &token, CERTIFICATE, 1, "requires tls://"),
    ] {
        let mut command = world.command(PINION);
        command.args(["ps", "--server", address]).env("PINION_SERVER_TOKEN", token).env("SSL_CERT_FILE", authority);
        let (_, said) = finish(&mut command, code);
        assert!(said.contains(words), "{said}");
    }
}
