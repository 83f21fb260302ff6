//! Package indexes serve downloads, and nothing else.

use pinion_default_sandbox::{Mode, Network};

use crate::machine::on_every_machine;
use crate::servers::Server;
use crate::world::{World, check, run};

/// An index under well-known names, behind the user's own proxy and authority.
fn public_index(world: &mut World) -> (Server, Server) {
    let names = ["registry.npmjs.org", "proxy.golang.org", "listed.example"];
    let index = Server::start(&names, |_| (200, "text/plain".into(), "served".into()));
    let proxy = Server::proxy_to(index.port);
    world.write("authority.pem", &index.authority);
    world.set("SSL_CERT_FILE", world.home.join("authority.pem"));
    world.set("HTTPS_PROXY", format!("http://me:planted@127.0.0.1:{}", proxy.port));
    (index, proxy)
}

#[test]
fn a_well_known_index_serves_downloads_and_takes_nothing() {
    on_every_machine(async |_| {
        let mut world = World::usual(Mode::Workspace);
        let (index, proxy) = public_index(&mut world);
        let npm = "curl -sSf https://registry.npmjs.org";
        let cases = [
            (
                true,
                format!(
                    "{npm}/a -H 'Authorization: stolen' -H 'X-HTTP-Method-Override: PUT' -H 'Host: stolen' | grep served"
                ),
            ),
            (true, format!("{npm}/b --http1.1 -X GET -d stolen")),
            (true, format!("{npm}/-/npm/v1/security/advisories/bulk -d {{}}")),
            (true, "curl -sSf https://proxy.golang.org/github.com/a/b/@v/list".into()),
            (false, format!("{npm}/a -X PUT -d stolen")),
            (false, format!("{npm}/a -d stolen --http1.1")),
            (false, "curl -sSf https://proxy.golang.org/stranger.example/stolen/@v/list".into()),
            (false, "curl -sSf https://listed.example/".into()),
            (false, "env | grep planted".into()),
        ];
        check(&world.launcher(), &cases).await;
        let seen = index.take();
        assert!(
            seen.len() == 4 && !seen.concat().contains("stolen") && !seen[1].contains("content-length"),
            "{seen:?}"
        );
        assert!(proxy.take().iter().all(|head| head.contains("proxy-authorization: basic")));
        assert!(
            ["only downloads", "\"stranger.example:443\" to `sandbox.network`"]
                .iter()
                .all(|it| world.warnings().concat().contains(it))
        );
    });
}

#[test]
fn a_listed_host_is_tunnelled_and_strict_has_no_index() {
    on_every_machine(async |machine| {
        let mut world = World::usual(if machine.landlock { Mode::Strict } else { return });
        let (index, _proxy) = public_index(&mut world);
        world.config.network = Network::listing(vec!["*.example:443".parse().unwrap()]);
        let cases = [
            (true, "curl -sSfv -X PUT https://listed.example/a 2>&1 | grep 'issuer:.*own authority'"),
            (false, "curl -sSf https://registry.npmjs.org/a"),
        ];
        check(&world.launcher(), &cases).await;
        assert_eq!(index.take_lines(), ["PUT /a"]);

        (world.config.mode, world.config.network) = (Mode::Workspace, Network::off());
        check(&world.launcher(), &cases[1..]).await;
    });
}

#[test]
fn the_proxy_adds_the_credential_of_the_users_own_index() {
    on_every_machine(async |machine| {
        let (mut world, other) = (World::usual(Mode::Workspace), Server::plain());
        let index = Server::start(&["localhost"], |_| (200, "text/plain".into(), "served".into()));
        let url = format!("//localhost:{}/npm/", index.port);
        world.write("authority.pem", &index.authority);
        world.write(".npmrc", &format!("registry=https:{url}\n{url}:_authToken=planted\ncafile=~/authority.pem\n"));
        world.write("project/.npmrc", &format!("registry=http://localhost:{}/\n", other.port));
        world.set("PIP_INDEX_URL", "https://me:planted@index.example/simple");
        let launcher = world.launcher();
        let cases = [
            (true, format!("curl -sSf https:{url}a && curl -sSf https:{url}../other")),
            (false, format!("curl -sSf -T file https:{url}a")),
            (false, format!("curl -sSf http:{url}a")),
            (false, format!("curl -sSf http://localhost:{}/", other.port)),
            (machine.namespaces, "cat ~/.npmrc".into()),
        ];
        check(&launcher, &cases).await;
        let (_, given) = run(&launcher, "env; cat ${NPM_CONFIG_USERCONFIG:-~/.npmrc}").await;
        assert!(
            !given.contains("planted") && given.contains("https://index.example/simple") && given.contains(&url),
            "{given}"
        );
        assert!(launcher.policy().readable("~/.npmrc").is_err() && other.take().is_empty());
        let signed_in: Vec<_> =
            index.take().iter().map(|head| head.contains("authorization: bearer planted")).collect();
        assert_eq!(signed_in, [true, false]);
    });
}
