//! Several lanes of one tree advance at once.

use pinion::{AgentSession, Options};
use pinion_test_support::Reply;

use crate::rig::{bash, last_sent, open, options, say, world};

#[tokio::test]
async fn lanes_run_together_under_one_writer_each_with_its_own_state() {
    let world = world();
    let main = open(&world);
    say(&world, &main, "shared").await;
    let (left, right) = (main.lane("left").unwrap(), main.lane("right").unwrap());
    assert!(main.lane("left").is_err_and(|error| error.to_string().contains("already open")));
    assert!(AgentSession::open(options(&world)).is_err_and(|error| error.to_string().contains("in use")));

    // Neither command ends until the other has begun.
    let meet = || bash("mktemp here.XXXX; until [ $(ls here.* | wc -l) = 2 ]; do sleep 0.01; done");
    world.server.script([meet(), meet(), Reply::say("met"), Reply::say("met")]);
    let (one, other) = tokio::join!(left.prompt("go left".into()), right.prompt("go right".into()));
    assert_eq!([one.unwrap().reply().text(), other.unwrap().reply().text()], ["met", "met"]);
    left.agent().follow_up("only for left".into()).unwrap();
    drop((main, left, right));

    for (lane, expected) in [
        (Some("right"), vec!["shared", "go right", "next"]),
        (None, vec!["shared", "next"]),
        (Some("left"), vec!["shared", "go left", "next", "only for left"]),
    ] {
        let session = AgentSession::open(Options { lane: lane.map(Into::into), ..options(&world) }).unwrap();
        world.server.script([Reply::say("ok"), Reply::say("ok")]);
        session.prompt("next".into()).await.unwrap();
        assert_eq!(last_sent(&world, "user"), expected);
    }
}
