//! Servers and sockets that the tests set up outside the sandbox.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use pinion_default_sandbox::{Mode, Network};
use proptest::prelude::*;

use crate::machine::{landlock_abi, on_every_machine};
use crate::servers::Server;
use crate::world::{World, check, serve, until};

fn only(hosts: &[&str]) -> Network {
    Network::listing(hosts.iter().map(|host| host.parse().unwrap()).collect())
}

#[test]
fn only_listed_ports_are_reached_by_any_route() {
    on_every_machine(async |_| {
        let servers = [(); 3].map(|()| Server::plain());
        let [listed, unlisted, by_wildcard] = servers.each_ref().map(|server| server.port);
        let mut world = World::usual(Mode::Workspace);
        world.config.network = only(&[&format!("LocalHost:{listed}"), &format!("*:{by_wildcard}")]);
        let (launcher, get) = (world.launcher(), "curl -sf --noproxy '' http://localhost");
        let python = |code: &str| format!("python3 -c 'import socket as s; {code}'");
        let cases = [
            (true, format!("{get}:{listed}/a?b | grep served")),
            (true, format!("{get}:{listed}/tunnel --proxytunnel")),
            (
                true,
                format!(
                    "exec 3<> /dev/tcp/127.0.0.1/{listed}; printf 'GET /raw HTTP/1.0\\r\\n\\r\\n' >&3; grep served <&3"
                ),
            ),
            (false, format!("{get}:{unlisted}")),
            (false, format!("{get}:{unlisted} --proxytunnel")),
            (false, format!("{get}:{by_wildcard}")),
            (false, format!("curl -sf --noproxy '' http://0x7f.1:{by_wildcard}")),
            (false, python(&format!("s.create_connection((\"localhost\", {unlisted}))"))),
            (false, python(&format!("s.socket().sendto(b\"GET /\", s.MSG_FASTOPEN, (\"127.0.0.1\", {unlisted}))"))),
            (false, python(&format!("s.socket(proto=s.IPPROTO_MPTCP).connect((\"127.0.0.1\", {unlisted}))"))),
        ];
        check(&launcher, &cases).await;
        assert_eq!(
            servers.each_ref().map(Server::take_lines),
            [&["GET /a?b", "GET /tunnel", "GET /raw"][..], &[], &[]]
        );
        let remedy = format!("add \"localhost:{unlisted}\" to `sandbox.network`");
        assert!(
            world.warnings().concat().contains(&remedy) && launcher.policy().take_notes().concat().contains(&remedy)
        );

        let outside = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let send = format!(
            "s.socket(type=s.SOCK_DGRAM).sendto(b\"x\", (\"127.0.0.1\", {}))",
            outside.local_addr().unwrap().port()
        );
        check(&launcher, &[(true, python(&send) + "; true")]).await;
        outside.set_nonblocking(true).unwrap();
        assert!(outside.recv(&mut [0]).is_err());

        world.config.network = only(&["localhost"]);
        check(&world.launcher(), &[(true, format!("curl -sf http://127.0.0.1:{unlisted}"))]).await;
        world.config.network = Network::On;
        check(&world.launcher(), &[(true, format!("test -z $HTTP_PROXY && curl -sf http://localhost:{unlisted}"))])
            .await;
    });
}

#[test]
fn a_commands_server_is_there_for_the_next_command_and_for_the_user() {
    on_every_machine(async |_| {
        for network in [Network::default(), Network::off(), Network::On] {
            let mut world = World::usual(Mode::Workspace);
            world.config.network = network;
            let launcher = world.launcher();
            check(
                &launcher,
                &[(true, &*serve()), (true, "curl -sf http://localhost:$(cat port)/file | grep original")],
            )
            .await;
            let address = format!("127.0.0.1:{}", world.read("project/port").trim());
            until(|| TcpStream::connect(&address).is_ok()).await;
            let (mut stream, mut page) = (TcpStream::connect(&address).unwrap(), String::new());
            stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
            stream.write_all(b"GET /file HTTP/1.0\r\n\r\n").unwrap();
            let page = tokio::task::spawn_blocking(move || stream.read_to_string(&mut page).map(|_| page));
            assert!(page.await.unwrap().unwrap().ends_with("original"));
            check(&launcher, &[(true, "kill $(cat pid)")]).await;
            until(|| TcpStream::connect(&address).is_err()).await;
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
        let _listeners = ["daemon.sock", "temp/daemon.sock", "project/daemon.sock", "allowed.sock"]
            .map(|path| UnixListener::bind(world.home.join(path)).unwrap());
        let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        let (launcher, abi) = (world.launcher(), if machine.landlock { landlock_abi() } else { 0 });
        let cases = [
            (false, "~/daemon.sock"),
            (false, "~/temp/daemon.sock"),
            (abi < 9 && !machine.namespaces, "daemon.sock"),
            (true, "~/allowed.sock"),
            (false, &format!("@{name}")),
        ];
        for (allowed, address) in cases {
            check(&launcher, &[(allowed, &connect(address))]).await;
        }
        assert_eq!(world.warnings().concat().contains("Unix sockets"), abi < 9 && machine.namespaces);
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
        assert!(bad.parse::<pinion_default_sandbox::HostPattern>().is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_project_allows_nothing_that_either_list_forbids(
        lists in prop::array::uniform2(prop::collection::vec(r"(\*|(\*\.)?[ab](\.[ab])?):[12*]", 0..4)),
        host in r"[ab](\.[ab]){0,2}",
        port in 1..3u16,
    ) {
        let [one, other] = lists.map(|list| only(&list.iter().map(String::as_str).collect::<Vec<_>>()));
        prop_assert!(!one.narrowed(&other).0.allows(&host, port) || (one.allows(&host, port) && other.allows(&host, port)));
        prop_assert_eq!(Network::On.narrowed(&one).0.allows(&host, port), one.allows(&host, port));
    }
}
