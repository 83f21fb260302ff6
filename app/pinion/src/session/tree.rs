//! Work on a session's tree: moving the leaf, labels, the name, lanes and rewinds.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_agent::compaction::Checkpoint;
use pinion_config::check_name;
use pinion_error::{Error, Result};
use pinion_history::{History, find_entry, prompt_at};
use pinion_lane::Lane;
use pinion_rewind::{RewindPlan, Rewinder};
use pinion_session::{Body, Kind, NodeId, Tree, project};
use pinion_types::{Message, UserMessage};
use serde_json::json;

use super::AgentSession;

/// Whether the model is told what happened on a branch that is left.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum BranchSummary {
    /// The model is told nothing.
    #[default]
    None,
    /// The model is given a summary.
    Written {
        /// Says what matters most for the summary.
        instructions: Option<String>,
    },
}

/// With a text there is a summary, and an empty one gives no instructions.
impl From<Option<String>> for BranchSummary {
    fn from(text: Option<String>) -> Self {
        text.map_or(Self::None, |text| Self::Written { instructions: Some(text).filter(|text| !text.is_empty()) })
    }
}

impl AgentSession {
    /// Looks at the whole tree, and is told the leaf. Other lanes wait meanwhile.
    pub fn with_tree<T>(&self, look: impl FnOnce(&mut Tree, Option<NodeId>) -> T) -> T {
        let branch = self.lane.history().branch();
        let mut tree = branch.tree();
        let leaf = tree.shown(branch.leaf());
        look(&mut tree, leaf)
    }

    /// The messages that one compaction has replaced, with the id of the compaction before it, if there is one.
    ///
    /// The default is the last compaction of the branch.
    pub fn compacted_messages(&self, compaction: Option<&str>) -> Result<(Vec<Arc<Message>>, Option<String>)> {
        self.with_tree(|tree, leaf| {
            let from = compaction.map(|id| find_entry(tree, id)).transpose()?.or(leaf);
            let compactions: Vec<_> =
                tree.ancestry(from).filter(|it| tree.kind(*it) == Kind::Compaction).take(2).collect();
            let Some(&node) = compactions.first() else { return Ok((Vec::new(), None)) };
            let kept: HashSet<_> = project(tree, Some(node))?.into_iter().map(|projected| projected.source).collect();
            let replaced = project(tree, tree.parent(node))?.into_iter().filter(|it| !kept.contains(&it.source));
            Ok((replaced.map(|it| it.message).collect(), compactions.get(1).map(|node| tree.id(*node).into())))
        })
    }

    /// Goes on from the entry with this id. What came after it stays in the tree, as another branch.
    ///
    /// For a prompt, it goes on from just before, and returns the prompt to be changed and sent again.
    /// If a summary fails, nothing moves.
    pub async fn navigate(&self, id: &str, summary: BranchSummary) -> Result<Option<UserMessage>> {
        let hold = self.agent().hold()?;
        let (destination, prompt, from_id) = self.with_tree(|tree, leaf| {
            let node = find_entry(tree, id)?;
            let prompt = prompt_at(tree, node)?;
            let destination = if prompt.is_some() { tree.parent(node) } else { Some(node) };
            Ok::<_, Error>((destination, prompt, leaf.map(|leaf| tree.id(leaf).to_owned())))
        })?;
        self.start().await;
        let asked = || json!({"targetId": id, "oldLeafId": from_id, "summarize": summary != BranchSummary::None});
        let gate = hold.unless_aborted(self.lane.hooks.decide("session_before_tree", false, asked)).await;
        gate.ok_or(pinion_agent::Error::Aborted)?.map_err(Error::Blocked)?;
        let old_leaf = from_id.clone();
        let summary = match summary {
            BranchSummary::None => None,
            BranchSummary::Written { instructions } => {
                let missing = || {
                    Error::Invalid("No enabled strategy can summarise branches. Run `pinion enable summary`.".into())
                };
                let summariser = self.lane.tools.current().branch_summariser.clone().ok_or_else(missing)?;
                hold.summarise(&*summariser, &self.left_behind(destination), instructions).await?
            }
        };
        self.lane.history().branch().move_to(destination)?;
        if let Some((Checkpoint { summary, details }, usage)) = summary {
            self.lane.history().branch().append(Body::BranchSummary { from_id, summary, details, usage })?;
        }
        self.lane.history().awaits_snapshot.store(true, Ordering::Relaxed);
        self.lane.moved(hold)?;
        self.announce_move(old_leaf);
        self.lane.hooks.flush().await;
        Ok(prompt)
    }

    pub(super) fn leaf_id(&self) -> Option<String> {
        self.with_tree(|tree, leaf| leaf.map(|leaf| tree.id(leaf).into()))
    }

    fn announce_move(&self, old_leaf: Option<String>) {
        self.lane.tools.recall_loaded(&self.messages());
        self.lane.hooks.announce("session_tree", || json!({"oldLeafId": old_leaf, "newLeafId": self.leaf_id()}));
    }

    /// The messages of the context that do not lead to `destination`.
    fn left_behind(&self, destination: Option<NodeId>) -> Vec<Arc<Message>> {
        let branch = self.lane.history().branch();
        let shared: HashSet<_> = branch.tree().ancestry(destination).collect();
        let left = branch.context().iter().filter(|projected| !shared.contains(&projected.source));
        left.map(|projected| projected.message.clone()).collect()
    }

    /// Sets or clears the bookmark on an entry.
    pub fn set_label(&self, id: &str, label: Option<&str>) -> Result<()> {
        self.lane.history().label(id, label)?;
        Ok(self.lane.history().branch().settle()?)
    }

    /// Sets the session's name. A blank one clears it.
    pub fn set_name(&self, name: &str) -> Result<()> {
        self.lane.rename(name)?;
        Ok(self.lane.history().branch().settle()?)
    }

    /// Opens another lane of this session, which can run while this one does. A new lane begins where the main
    /// one is. It has this one's model and plugins, and its own queues and listeners. Lanes share the workspace.
    pub fn lane(&self, name: &str) -> Result<Self> {
        let history = Arc::new(History::new(self.lane.history().branch().lane(check_name("lane name", name)?)?));
        let (rewinder, setup) = (self.lane.rewinder.with_history(history), self.agent().setup());
        let (host, options) = (self.lane.host.clone(), self.lane.options.clone());
        let lane = Lane::new(host, options, rewinder, setup.model.clone(), setup.thinking.level, None)?;
        Ok(Self::on_lane(lane, self.origin.clone()))
    }

    /// Lists prompts and plans rewinds. Carry a plan out with [`rewind`](Self::rewind).
    pub fn rewinder(&self) -> &Rewinder {
        &self.lane.rewinder
    }

    /// Carries out a rewind, unless the agent is running.
    pub fn rewind(&self, plan: &RewindPlan) -> Result<()> {
        let hold = self.agent().hold()?;
        if self.lane.has_running_subagents() {
            return Err(pinion_error::Error::Invalid(
                "Subagents are at work. Stop them in /agents, and rewind then.".into(),
            ));
        }
        let old_leaf = self.leaf_id();
        self.lane.rewinder.apply(plan)?;
        self.lane.moved(hold)?;
        if plan.moves_conversation() {
            self.announce_move(old_leaf);
        }
        Ok(())
    }
}
