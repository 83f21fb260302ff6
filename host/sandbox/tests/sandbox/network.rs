//! Servers and sockets that the tests set up outside the sandbox.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use pinion_sandbox::{Mode, Network};
use proptest::prelude::*;

use crate::machine::{landlock_abi, on_every_machine};
use crate::world::{World, check};

fn server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\n{}", head.join("\n"));
        }
    });
    port
}

fn only(hosts: &[&str]) -> Network {
    Network::Only(hosts.iter().map(|host| host.parse().unwrap()).collect())
}

#[test]
fn a_list_is_enforced_and_cannot_be_gone_round() {
    let (listed, unlisted, by_wildcard) = (server(), server(), server());
    on_every_machine(async |machine| {
        let mut world = World::usual(Mode::Workspace);
        check(&world.launcher(), &[(true, &format!("curl -sf http://localhost:{unlisted}"))]).await;
        world.config.network = only(&[&format!("LocalHost:{listed}"), &format!("*:{by_wildcard}")]);
        let (launcher, get) = (world.launcher(), "curl -sf --noproxy '' http://localhost");
        let cases = [
            (machine.namespaces, format!("{get}:{listed}/a?b | grep 'GET /a?b HTTP'")),
            (machine.namespaces, format!("{get}:{listed} --proxytunnel")),
            (false, format!("{get}:{unlisted}")),
            (false, format!("{get}:{unlisted} --proxytunnel")),
            (false, format!("{get}:{by_wildcard}")),
            (false, format!("curl -sf --noproxy '*' http://127.0.0.1:{listed}")),
        ];
        check(&launcher, &cases.each_ref().map(|(allowed, script)| (*allowed, script.as_str()))).await;
        assert_eq!(world.warnings().concat().contains("closed altogether"), !machine.namespaces);
    });
}

#[test]
fn a_server_that_one_command_starts_is_there_for_the_next() {
    let serve = "python3 -c 'import http.server as h; s = h.HTTPServer((\"127.0.0.1\", 0), h.SimpleHTTPRequestHandler); \
        print(s.server_port, flush=True); s.serve_forever()' > port 2> /dev/null & until test -s port; do sleep 0.05; done";
    on_every_machine(async |machine| {
        for network in [Network::On, Network::off()].into_iter().take(1 + usize::from(machine.namespaces)) {
            let mut world = World::usual(Mode::Workspace);
            world.config.network = network;
            check(
                &world.launcher(),
                &[(true, serve), (true, "curl -sf http://localhost:$(cat port)/file | grep original")],
            )
            .await;
        }
    });
}

#[test]
fn unix_sockets_outside_are_out_of_reach_unless_allowed() {
    let connect = |address: &str| {
        format!(
            "python3 -c 'import socket as s, sys; s.socket(s.AF_UNIX).connect(sys.argv[1].replace(\"@\", chr(0)))' {address}"
        )
    };
    on_every_machine(async |machine| {
        let mut world = World::usual(Mode::Workspace);
        world.config.allow_sockets.push("~/allowed.sock".into());
        let name = world.home.to_str().unwrap();
        let _listeners = ["daemon.sock", "temp/daemon.sock", "allowed.sock"]
            .map(|path| UnixListener::bind(world.home.join(path)).unwrap());
        let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let (launcher, abi) = (world.launcher(), if machine.landlock { landlock_abi() } else { 0 });
        let is_open = abi < 9 && !machine.namespaces;
        let cases = [
            (is_open, "~/daemon.sock"),
            (is_open, "~/temp/daemon.sock"),
            (true, "~/allowed.sock"),
            (abi < 6, &format!("@{name}")),
        ];
        for (allowed, address) in cases {
            check(&launcher, &[(allowed, &connect(address))]).await;
        }
        assert_eq!(world.warnings().concat().contains("Unix sockets"), abi < 9);
    });
}

#[test]
fn a_pattern_matches_whole_labels_and_its_port() {
    let network = only(&["*.example.com:443", "Crates.io", "[::1]:80"]);
    for (host, port, allowed) in [
        ("a.b.example.com", 443, true),
        ("A.example.com.", 443, true),
        ("example.com", 443, false),
        ("badexample.com", 443, false),
        ("a.example.com", 80, false),
        ("crates.io", 22, true),
        ("[::1]", 80, true),
    ] {
        assert_eq!(network.allows(host, port), allowed, "{host}:{port}");
    }
    for bad in ["https://example.com", "a*b:1", "example.com:port", "example.com:70000", ""] {
        assert!(bad.parse::<pinion_sandbox::HostPattern>().is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_intersection_allows_nothing_that_either_forbids(
        lists in prop::array::uniform2(prop::collection::vec(r"(\*|(\*\.)?[ab](\.[ab])?):[12*]", 0..4)),
        host in r"[ab](\.[ab]){0,2}",
        port in 1..3u16,
    ) {
        let [one, other] = lists.map(|list| only(&list.iter().map(String::as_str).collect::<Vec<_>>()));
        prop_assert!(!one.intersect(&other).allows(&host, port) || (one.allows(&host, port) && other.allows(&host, port)));
        prop_assert_eq!(Network::On.intersect(&one), one);
    }
}
