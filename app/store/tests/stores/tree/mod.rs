//! The tree, on real files.

mod files;
mod properties;

use std::path::Path;
use std::sync::Arc;

use pinion_session::{Body, Branch, Header, Tree};
use pinion_store::Store;
use pinion_types::{Message, text_of};

fn user(text: &str) -> Body {
    Body::Message { message: Arc::new(Message::User(text.into())) }
}

fn begin(store: &dyn Store) -> Branch {
    Branch::main(Tree::load(store.create(Header::new(Path::new("/work"))).unwrap()).unwrap()).unwrap()
}

fn reopen(store: &dyn Store, location: &str) -> pinion_session::Result<Branch> {
    Branch::main(Tree::load(store.open(location)?)?)
}

fn texts(branch: &Branch) -> Vec<String> {
    let text = |message: &Message| match message {
        Message::User(user) => text_of(&user.content.0),
        Message::CompactionSummary(compaction) => compaction.summary.clone(),
        other => panic!("no test adds {other:?}"),
    };
    branch.context().iter().map(|projected| text(&projected.message)).collect()
}
