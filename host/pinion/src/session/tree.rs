//! Work on a session's tree: moving the leaf, labels, the name, lanes and rewinds.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pinion_agent::Agent;
use pinion_session::{Body, NodeId, Tree};
use pinion_types::{Event, Message, UserMessage};

use super::AgentSession;
use crate::history::{self, History};
use crate::{Result, RewindPlan, Rewinder};

/// Whether the model is told what happened on a branch that is left.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum BranchSummary {
    /// It is not.
    #[default]
    None,
    /// It is, in a summary.
    Written {
        /// What matters most.
        instructions: Option<String>,
    },
}

impl AgentSession {
    /// Looks at the whole tree, and is told the leaf. Other lanes wait meanwhile.
    pub fn with_tree<T>(&self, look: impl FnOnce(&mut Tree, Option<NodeId>) -> T) -> T {
        let branch = self.history().branch();
        let mut tree = branch.tree();
        let leaf = tree.shown(branch.leaf());
        look(&mut tree, leaf)
    }

    /// Goes on from the entry with this id. What came after it stays in the tree, as another branch.
    ///
    /// For a prompt, it goes on from just before, and returns the prompt to be changed and sent again.
    /// If a summary fails, nothing moves.
    pub async fn navigate(&self, id: &str, summary: BranchSummary) -> Result<Option<UserMessage>> {
        let hold = self.agent.hold()?;
        let (destination, prompt, from_id) = self.with_tree(|tree, leaf| {
            let node = history::find(tree, id)?;
            let prompt = history::prompt_at(tree, node)?;
            let destination = if prompt.is_some() { tree.parent(node) } else { Some(node) };
            Result::Ok((destination, prompt, leaf.map(|leaf| tree.id(leaf).to_owned())))
        })?;
        let summary = match summary {
            BranchSummary::None => None,
            BranchSummary::Written { instructions } => {
                hold.summarise(&*self.shared.branch_summariser, &self.left_behind(destination), instructions).await?
            }
        };
        let mut branch = self.history().branch();
        branch.move_to(destination)?;
        if let Some((checkpoint, usage)) = summary {
            branch.append(Body::BranchSummary {
                from_id,
                summary: checkpoint.summary,
                details: checkpoint.details,
                usage,
            })?;
        }
        drop(branch);
        self.history().awaits_snapshot.store(true, Ordering::Relaxed);
        hold.moved()?;
        Ok(prompt)
    }

    /// The messages of the context that do not lead to `destination`.
    fn left_behind(&self, destination: Option<NodeId>) -> Vec<Arc<Message>> {
        let branch = self.history().branch();
        let shared: HashSet<_> = branch.tree().ancestry(destination).collect();
        let left = branch.context().iter().filter(|projected| !shared.contains(&projected.source));
        left.map(|projected| projected.message.clone()).collect()
    }

    /// Sets or clears the bookmark on an entry.
    pub fn set_label(&self, id: &str, label: Option<&str>) -> Result<()> {
        self.with_tree(|tree, _| history::find(tree, id))?;
        self.save(Body::Label { target_id: id.into(), label: label.and_then(one_line) })
    }

    /// Sets the session's name. A blank one clears it.
    pub fn set_name(&self, name: &str) -> Result<()> {
        let name = one_line(name);
        if self.with_tree(|tree, _| tree.name())? != name {
            self.save(Body::SessionInfo { name: name.clone() })?;
            self.agent.emit(Event::SessionInfoChanged { name });
        }
        Ok(())
    }

    fn save(&self, body: Body) -> Result<()> {
        let mut branch = self.history().branch();
        branch.append(body)?;
        Ok(branch.settle()?)
    }

    /// Opens another lane of this session, which can run while this one does. A new lane begins where the main
    /// one is. It has this one's model and tools, and its own queues and listeners. Lanes share the workspace.
    pub fn lane(&self, name: &str) -> Result<Self> {
        let history = Arc::new(History::new(self.history().branch().lane(history::check_name("lane name", name)?)?));
        let rewinder = Rewinder { history: history.clone(), snapshots: self.rewinder.snapshots.clone() };
        let mut setup = Arc::unwrap_or_clone(self.agent.setup());
        setup.hooks.retain(|hook| !self.saver.as_ref().is_some_and(|saver| Arc::ptr_eq(hook, saver)));
        let saver = self.saver.as_ref().map(|_| super::saver(&self.shared.options, &rewinder));
        setup.hooks.extend(saver.clone());
        Ok(Self { agent: Agent::new(setup, history)?, rewinder, saver, shared: self.shared.clone() })
    }

    /// Lists prompts and plans rewinds. Carry a plan out with [`rewind`](Self::rewind).
    pub fn rewinder(&self) -> &Rewinder {
        &self.rewinder
    }

    /// Carries out a rewind, unless the agent is running.
    pub fn rewind(&self, plan: &RewindPlan) -> Result<()> {
        let hold = self.agent.hold()?;
        self.rewinder.apply(plan)?;
        Ok(hold.moved()?)
    }
}

fn one_line(text: &str) -> Option<String> {
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}
