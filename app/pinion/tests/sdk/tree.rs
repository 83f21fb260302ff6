//! Moving the leaf, labels, compacting by hand, and rewinding.

use pinion::{BranchSummary, RewindScope};
use pinion_test_support::Reply;

use crate::rig::{bash, id_of, last_sent, open, say, world};

#[tokio::test]
async fn a_moved_leaf_is_saved_and_the_old_branch_stays() {
    let world = world();
    let session = open(&world);
    say(&world, &session, "one").await;
    say(&world, &session, "two").await;
    session.set_label(&id_of(&world, "re two"), Some("tried")).unwrap();
    let prompt = session.navigate(&id_of(&world, "two"), BranchSummary::None).await.unwrap().unwrap();
    assert_eq!(pinion::types::text_of(&prompt.content.0), "two");
    drop(session);

    let session = open(&world);
    say(&world, &session, "other").await;
    assert_eq!(last_sent(&world, "user"), ["one", "other"]);
    let (labelled, label) = session.with_tree(|tree, _| {
        tree.labels().unwrap().pop_first().map(|(node, label)| (tree.id(node).to_owned(), label)).unwrap()
    });
    assert_eq!(label, "tried");
    assert_eq!(session.navigate(&labelled, BranchSummary::None).await.unwrap(), None);
    say(&world, &session, "back").await;
    assert_eq!(last_sent(&world, "user"), ["one", "two", "back"]);
    assert!(session.navigate("nowhere", BranchSummary::None).await.unwrap_err().to_string().contains("no entry"));
}

#[tokio::test]
async fn a_branch_is_left_with_its_summary_or_not_at_all() {
    let world = world();
    let session = open(&world);
    say(&world, &session, "shared").await;
    say(&world, &session, "dead end").await;
    let (target, summary) =
        (id_of(&world, "re shared"), BranchSummary::Written { instructions: Some("be blunt".into()) });

    world.server.script(vec![Reply { length: true, ..Reply::say("half a") }; 2]);
    assert!(session.navigate(&target, summary.clone()).await.unwrap_err().to_string().contains("cut off"));
    world.server.script([Reply::say("it led nowhere")]);
    session.navigate(&target, summary).await.unwrap();
    let asked = &last_sent(&world, "user")[0];
    assert!(asked.contains("dead end") && asked.contains("be blunt") && !asked.contains("shared"), "{asked}");

    say(&world, &session, "next").await;
    let sent = last_sent(&world, "user");
    assert!(matches!(&sent[..], [first, told, _] if first == "shared" && told.contains("it led nowhere")), "{sent:?}");
    let saved = world.session().into_iter().find(|entry| entry["type"] == "branch_summary").unwrap();
    assert!(saved["usage"]["totalTokens"].as_u64() > Some(0) && saved["fromId"].is_string(), "{saved}");
}

#[tokio::test]
async fn a_compaction_by_hand_takes_instructions_and_keeps_the_queue() {
    let world = world();
    let session = open(&world);
    for prompt in ["the goal", &"older ".repeat(300), "newer"] {
        say(&world, &session, prompt).await;
    }
    session.agent().follow_up("typed meanwhile".into()).unwrap();
    world.server.script([Reply::say("the notes")]);
    let compacted = session.agent().compact(Some("mind the tests".into())).await.unwrap();
    assert!(last_sent(&world, "user")[0].contains("mind the tests"));
    assert!(compacted.summary.contains("the goal") && compacted.summary.contains("the notes"));
    assert!(compacted.estimated_tokens_after.abs_diff(session.agent().context_tokens()) < 50);
    drop(session);

    world.server.script([Reply::say("ok")]);
    open(&world).resume().await.unwrap().unwrap();
    assert_eq!(last_sent(&world, "user")[1..], ["newer", "typed meanwhile"]);
    assert!(open(&world).resume().await.unwrap().is_none());
}

#[tokio::test]
async fn a_rewind_is_refused_once_its_plan_is_stale() {
    let world = world();
    let session = open(&world);
    world.server.script([bash("echo new > made"), Reply::say("ok")]);
    session.prompt("make it".into()).await.unwrap();
    let plan = || session.rewinder().plan(&id_of(&world, "make it"), RewindScope::Both).unwrap();

    let stale = plan();
    say(&world, &session, "more").await;
    assert!(session.rewind(&stale).unwrap_err().to_string().contains("conversation has changed"));
    let stale = plan();
    world.write("made", "the user's edit");
    assert!(session.rewind(&stale).is_err() && world.path("made").exists());
    assert!(session.rewinder().plan_undo().is_err(), "a refused rewind is none");

    session.rewind(&plan()).unwrap();
    say(&world, &session, "afresh").await;
    assert_eq!((world.path("made").exists(), last_sent(&world, "user")), (false, vec!["afresh".into()]));
}
