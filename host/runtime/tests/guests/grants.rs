//! A guest gets what its manifest asks for, within the sandbox, and nothing else.

use pinion_runtime::Limits;
use pinion_test_support::{Reply, Server};
use serde_json::{Value, json};

use crate::bench::{Bench, expect, tool_with};

type Row<'a> = (&'a str, &'a str, Result<&'a str, &'a str>);

async fn check(capabilities: Value, rows: &[Row<'_>]) -> Bench {
    let (bench, plugin) = (Bench::new(Limits::default()), tool_with(&capabilities));
    bench.world.write("docs/inside", "in the workspace");
    bench.world.write("~/outside", "in the home");
    std::os::unix::fs::symlink(&bench.world.home, bench.world.path("docs/up")).unwrap();
    for (act, on, expected) in rows {
        expect(bench.act(&plugin, act, on).await, *expected, &format!("{act} {on} with {capabilities}"));
    }
    bench
}

#[tokio::test]
async fn with_no_capabilities_nothing_is_reached() {
    let server = Server::start();
    let read = Err("capabilities.read");
    let rows = [
        ("read", "docs/inside", Err("The plugin unruly does not have permission to read")),
        ("stat", "docs/inside", read),
        ("list", ".", read),
        ("walk", ".", read),
        ("search", ".", read),
        ("write", "new", Err("capabilities.write")),
        ("temp", ".log", Err("capabilities.write")),
        ("run", "sh", Err("capabilities.process")),
        ("fetch", &server.url, Err("capabilities.http")),
        ("setting", "unruly.other", Ok("None")),
        ("setting", "unruly.listed", Ok("yes")),
    ];
    assert!(!check(json!({}), &rows).await.world.path("new").exists());
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn a_file_grant_holds_against_dots_and_links() {
    let rows = [
        ("read", "docs/inside", Ok("in the workspace")),
        ("read", "../outside", Err("capabilities.read")),
        ("read", "docs/up/outside", Err("capabilities.read")),
        ("list", "docs/up", Err("capabilities.read")),
        ("search", "docs/up", Err("capabilities.read")),
        ("walk", ".", Ok("3")),
        ("write", "docs/new", Ok("written")),
        ("write", "docs/../new", Err("capabilities.write")),
        ("write", "docs/up/project/new", Err("capabilities.write")),
        ("write", "docs-too", Err("capabilities.write")),
    ];
    check(json!({"read": ["workspace"], "write": ["docs"]}), &rows).await;
}

#[tokio::test]
async fn the_sandbox_holds_above_any_grant() {
    let rows = [
        ("read", "/etc/passwd", Ok("root")),
        ("read", "~/outside", Err("sandbox.allowRead")),
        ("write", "new", Ok("written")),
        ("write", "~/outside", Err("sandbox")),
        ("temp", ".log", Ok(".log")),
        ("temp", "/../../home/x", Err("slash")),
    ];
    check(json!({"read": ["any"], "write": ["any"]}), &rows).await;
}

#[tokio::test]
async fn a_process_grant_names_the_program() {
    let rows = [
        ("run", "sh", Ok(r#""out\n" "err\n" Some(3)"#)),
        ("run", "bash", Err("permission to run bash")),
        ("run", "./sh", Err("capabilities.process")),
        ("run-with-path", "sh", Err("with its own environment")),
    ];
    check(json!({"process": ["sh"]}), &rows).await;
}

#[tokio::test]
async fn an_http_grant_names_the_origin_and_holds_for_redirects() {
    let (granted, other) = (Server::start(), Server::start());
    granted.script([Reply::redirect("/moved"), Reply::status(200, "hello"), Reply::redirect(&other.url)]);
    let rows = [
        ("fetch", &*granted.url, Ok("200 hello")),
        ("fetch", &granted.url, Err("capabilities.http")),
        ("fetch", &other.url, Err("capabilities.http")),
        ("fetch-as-other-host", &granted.url, Err("cannot send the header")),
        ("fetch", "file:///etc/hostname", Err("http://")),
    ];
    check(json!({"http": [granted.url]}), &rows).await;
    assert_eq!((granted.received().len(), other.received().len()), (3, 0));
}
