//! Notes a lane's subagents in its session, and opens them again from that.

use std::sync::atomic::Ordering;

use indexmap::IndexMap;
use pinion_agent::Transcript;
use pinion_error::{Error, Result};
use pinion_runtime::SessionAccess;
use pinion_runtime::access::{Assignment, Ending};
use pinion_session::{Body, Record, Tree};
use pinion_types::Message;
use serde::{Deserialize, Serialize};

use super::child::MAX_KEPT;
use super::{Child, Lane};

/// What is saved when a subagent starts, and whenever `is_done` changes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubagentRecord {
    name: String,
    /// It has ended, and the model knows.
    is_done: bool,
    /// Why it gave no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start: Option<Start>,
}

#[derive(Serialize, Deserialize)]
struct Start {
    /// The location of its session.
    session: String,
    assignment: Assignment,
}

impl Lane {
    pub(super) fn record_start(&self, child: &Child, assignment: &Assignment) -> Result<()> {
        let session = child.lane.history().branch().tree().location().into();
        let start = Some(Start { session, assignment: assignment.clone() });
        self.record(child, SubagentRecord { name: child.name.clone(), is_done: false, reason: None, start })
    }

    pub(super) fn record_state(&self, child: &Child) {
        let (member, is_done) = (child.describe(""), !child.is_running());
        let reason = Some(member.reason).filter(|reason| !reason.is_empty());
        if let Err(cause) = self.record(child, SubagentRecord { name: member.name, is_done, reason, start: None }) {
            self.host.context.warn(cause.to_string());
        }
    }

    fn record(&self, child: &Child, record: SubagentRecord) -> Result<()> {
        if child.membership.is_some() && self.options.sessions.is_some() {
            let mut data = serde_json::json!(record);
            self.host.secrets.mask_message(&mut [], Some(&mut data));
            self.history().branch().append(Record::Subagent.holding(&data))?;
        }
        Ok(())
    }

    /// Whether the branch names a subagent that was interrupted, and has yet to go on.
    pub fn has_interrupted_subagents(&self) -> bool {
        !self.subagents.are_recalled.load(Ordering::Relaxed) && self.recorded_subagents().values().any(|it| !it.is_done)
    }

    /// Opens the subagents that the branch names, unless that is done. Those that were interrupted go on.
    pub(super) fn recall_subagents(&self) {
        if self.subagents.are_recalled.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut resumed = Vec::new();
        for record in self.recorded_subagents().into_values().rev().take(MAX_KEPT).rev() {
            let (name, is_done) = (record.name.clone(), record.is_done);
            match self.reopen(record) {
                Err(cause) if !is_done => self.host.context.warn(format!("The subagent {name} cannot go on: {cause}")),
                Ok(()) if !is_done => resumed.push(name),
                _ => {}
            }
        }
        if !resumed.is_empty() {
            self.notify_model(&format!(
                "[These subagents were interrupted, and go on in the background: {}. You are told when each ends.]",
                resumed.join(", ")
            ));
        }
    }

    /// The last state of each that has a name or work left, with its start.
    fn recorded_subagents(&self) -> IndexMap<String, SubagentRecord> {
        let branch = self.history().branch();
        let (mut tree, mut found) = (branch.tree(), IndexMap::<_, SubagentRecord>::new());
        for &node in branch.records(Record::Subagent) {
            let Ok(Some(Body::Custom { data, .. })) = tree.entry(node).map(|entry| entry.map(|it| it.body)) else {
                continue;
            };
            let Ok(record) = serde_json::from_value::<SubagentRecord>(data) else { continue };
            let start = record.start.or_else(|| found.get_mut(&record.name)?.start.take());
            found.insert(record.name.clone(), SubagentRecord { start, ..record });
        }
        let is_kept =
            |start: &Start| start.assignment.membership.as_ref().is_some_and(|it| it.name.is_some() || it.background);
        found.retain(|_, record| record.start.as_ref().is_some_and(|start| !record.is_done || is_kept(start)));
        found
    }

    fn reopen(&self, SubagentRecord { name, is_done, reason, start }: SubagentRecord) -> Result<()> {
        let Some((Start { session, assignment }, sessions)) = start.zip(self.sessions()) else { return Ok(()) };
        let (store, own) = (sessions.store_of(&session), self.history().branch().tree().location().to_owned());
        // A session that was never saved has done nothing, and begins anew.
        let saved = match store.read(&session) {
            Ok(log) if log.header().parent_session.as_ref() == Some(&own) => Some(Tree::load(store.open(&session)?)?),
            Ok(_) => return Err(Error::Invalid("it belongs to the session that this one is a copy of.".into())),
            Err(cause) if is_done || std::path::Path::new(&session).exists() => return Err(cause.into()),
            Err(_) => None,
        };
        let (is_new, child) = (saved.is_none(), self.open_child(name, assignment.clone(), saved)?);
        let (messages, usage) = (child.lane.history().messages(), child.lane.history().branch().tree().spent()?);
        let replies =
            messages.iter().filter_map(|it| if let Message::Assistant(reply) = &**it { Some(reply) } else { None });
        let replies: Vec<_> = replies.filter(|reply| reply.is_complete()).collect();
        *child.lane.history().spent.lock().unwrap() = pinion_history::Spent { usage, turns: replies.len() as u32 };
        child.is_heard.store(is_done, Ordering::Relaxed);
        child.reports.send_modify(|report| {
            (report.usage, report.text) = (usage, replies.last().map(|reply| reply.text()).unwrap_or_default());
            report.calls = replies.iter().map(|reply| reply.calls().count() as u32).sum();
            report.ending = is_done.then(|| reason.map_or(Ending::Answered, Ending::Stopped));
        });
        if is_new {
            self.record_start(&child, &assignment)?;
        }
        if !is_done {
            self.spawn_run(
                child,
                messages.iter().all(|it| !matches!(**it, Message::User(_))).then_some(assignment.task),
            );
        }
        Ok(())
    }
}
