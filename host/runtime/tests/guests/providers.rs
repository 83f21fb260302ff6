//! A provider's faults become a failed reply, and it never gets hold of its key.

use std::sync::Arc;

use pinion_agent::{Agent, Completion, Failure, MemoryTranscript, Provider, ReplySender, Request, Setup, async_trait};
use pinion_runtime::{AuthScheme, Endpoint, Environment, Limits};
use pinion_test_support::{KEY, Reply, Server, guest};
use pinion_types::Model;

use crate::bench::{Bench, RUNTIME, expect, load};

pub struct Unruly(pub Arc<Environment>);

#[async_trait]
impl Provider for Unruly {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        let mut endpoint = Endpoint::new(&request.model.base_url).unwrap();
        endpoint.set_key(&AuthScheme::Bearer, KEY).unwrap();
        let plugin = load(&RUNTIME, guest("unruly-provider"));
        plugin.complete(&self.0, request, endpoint, reply).await
    }
}

async fn ask(bench: &Bench, act: &str) -> Result<String, String> {
    let model =
        Model { id: act.into(), api: "unruly".into(), base_url: bench.world.server.url.clone(), ..Model::default() };
    let setup = Setup::new(Arc::new(model), Arc::new(Unruly(bench.environment.clone())));
    let outcome = Agent::new(setup, Arc::new(MemoryTranscript::default())).unwrap().prompt("go".into()).await.unwrap();
    assert!(outcome.reply().text().starts_with("so far"), "{act}: what came first is kept");
    outcome.reply().error_message.clone().map_or(Ok(outcome.reply().text()), Err)
}

#[tokio::test]
async fn each_fault_ends_the_reply_with_an_error() {
    let roomy = Bench::new(Limits::default());
    expect(ask(&roomy, "behave").await, Ok("so far"), "behave");
    expect(ask(&roomy, "panic").await, Err("The plugin unruly failed: panic: asked to panic"), "panic");
    expect(ask(&roomy, "flood").await, Err("limit of 64 MiB"), "flood");
    expect(ask(&roomy, "stray-delta").await, Err("matches no block"), "stray-delta");
    let tight = Bench::new(Limits { compute_ms: 300, ..Limits::default() });
    expect(ask(&tight, "spin").await, Err("ran for more than"), "spin");
}

#[tokio::test]
async fn the_key_goes_only_to_its_origin_and_does_not_come_back() {
    let (bench, other) = (Bench::new(Limits::default()), Server::start());
    let own = &bench.world.server;
    let quoting =
        Reply { headers: [("x-echo".into(), KEY.into())].into(), ..Reply::status(401, &format!("bad key {KEY}")) };
    own.script([quoting, Reply::redirect(&other.url)]);

    let quoted = ask(&bench, &format!("through-endpoint {}", own.url)).await.unwrap();
    assert!(quoted.contains("bad key [redacted]") && !quoted.contains(KEY), "{quoted}");
    assert_eq!(own.received()[0].headers["authorization"], format!("Bearer {KEY}"));
    for (act, url, reason) in [
        ("through-endpoint", &own.url, "only for the configured origin"),
        ("through-endpoint", &other.url, "only for the configured origin"),
        ("trace", &own.url, "cannot send the method"),
        ("past-endpoint", &own.url, "capabilities.http"),
    ] {
        expect(ask(&bench, &format!("{act} {url}")).await, Err(reason), act);
    }
    assert_eq!((own.received().len(), other.received().len()), (2, 0));
}
