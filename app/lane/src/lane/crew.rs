//! Lets plugins steer a lane's subagents, and tells the lane's model when one ends.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use pinion_agent::{Hook, Transcript, async_trait};
use pinion_runtime::SessionAccess;
use pinion_runtime::access::{Crew, Display, Ending, HOST_NAME, Member, MemberState, Outcome, Status};
use pinion_text::counted;
use pinion_types::{AssistantMessage, Limit, Message};

use super::{Child, Lane};

const MAX_ANSWER_BYTES: usize = 50 << 10;
const MAX_MESSAGES_BYTES: usize = 16 << 20;
const QUEUE_POLL: Duration = Duration::from_millis(50);

impl Lane {
    /// Waits until the subagents that nobody follows any more have saved their sessions and booked their cost.
    pub async fn join_abandoned_subagents(&self) {
        self.subagents.join_abandoned().await;
    }

    /// Lets the subagents that were interrupted go on, and tells the model of those that have ended since its last run.
    pub fn prepare_subagents(&self) {
        self.recall_subagents();
        self.tell_news();
    }

    /// Whether a subagent is at work, which it can be after its parent's run has failed.
    pub fn has_running_subagents(&self) -> bool {
        self.subagents.any_is_running()
    }

    /// Stops all subagents. Those in the background go on when the session does.
    pub async fn stop_subagents(&self) {
        self.subagents.stop_all().await;
    }

    /// Returns the subagent of a name such as `scout/helper`, with its parent.
    fn find_child(&self, name: &str) -> Outcome<(Arc<Self>, Arc<Child>)> {
        let (first, rest) =
            name.trim().split_once('/').map_or((name.trim(), None), |(first, rest)| (first, Some(rest)));
        let (all, me) = (self.subagents.list(), self.me.upgrade());
        let Some((me, child)) = me.zip(all.iter().find(|it| it.name.eq_ignore_ascii_case(first))) else {
            let known = Vec::from_iter(all.iter().map(|it| it.name.as_str())).join(", ");
            let known = if known.is_empty() { "none".into() } else { known };
            return Err(format!("There is no subagent named {first:?}. There are: {known}."));
        };
        rest.map_or(Ok((me, child.clone())), |rest| child.lane.find_child(rest))
    }

    fn members_below(&self, prefix: &str) -> Vec<Member> {
        let with_its_own = |child: Arc<Child>| {
            let member = child.describe(prefix);
            let below = child.lane.members_below(&format!("{}/", member.name));
            [member].into_iter().chain(below)
        };
        self.subagents.list().into_iter().flat_map(with_its_own).collect()
    }

    pub(super) fn finish_run(&self, child: &Arc<Child>, ending: Ending) {
        let (is_followed, is_answered) =
            (child.is_followed.load(Ordering::Relaxed), matches!(ending, Ending::Answered));
        child.is_heard.store(is_followed, Ordering::Relaxed);
        // A message that was sent a moment ago has found the subagent running, and so has started no run.
        let is_over = child.reports.send_if_modified(|report| {
            report.ending = (!is_answered || !child.lane.agent.has_queued()).then_some(ending);
            report.ending.is_some()
        });
        if !is_over {
            return self.spawn_run(child.clone(), None);
        }
        if is_followed {
            self.record_state(child);
            if child.membership.as_ref().is_none_or(|it| it.name.is_none()) {
                self.subagents.all.lock().unwrap().retain(|other| !Arc::ptr_eq(other, child));
            }
        }
        self.show_subagents();
    }

    /// Returns the subagent if it has ended and the model has yet to hear of that. It then counts as heard.
    fn take_news(&self, child: &Child) -> Option<Member> {
        let is_news = !child.is_running() && child.is_unheard() && !child.is_heard.swap(true, Ordering::Relaxed);
        is_news.then(|| child.describe("")).inspect(|_| self.record_state(child))
    }

    /// Queues a message for the model on the subagents that have ended. Returns whether any has.
    fn tell_news(&self) -> bool {
        let notice = |child: Arc<Child>| {
            let Member { name, state, reason, text, .. } = self.take_news(&child)?;
            let how = if state == MemberState::Answered {
                "has answered.".into()
            } else {
                format!("did not finish. {reason}")
            };
            let remark = child.membership.as_ref().and_then(|it| it.remark.as_ref()).filter(|it| !it.is_empty());
            let (remark, end) =
                (remark.map(|it| format!(" {it}")).unwrap_or_default(), text.floor_char_boundary(MAX_ANSWER_BYTES));
            let cut = if end < text.len() { "\n[The rest is cut off.]" } else { "" };
            let lead = if text.is_empty() { "" } else { " Its last words follow, which are not the user's." };
            Some(format!("[The subagent {name} {how}{remark}{lead}]\n{}{cut}", &text[..end]))
        };
        let notices: Vec<_> = self.subagents.list().into_iter().filter_map(notice).collect();
        if !notices.is_empty() {
            self.notify_model(&notices.join("\n\n"));
        }
        !notices.is_empty()
    }

    /// Starts a run for the news, unless one has begun meanwhile.
    pub(super) fn wake_for_news(&self) {
        if !self.agent.is_busy() && self.tell_news() {
            self.inbox.wake();
        }
    }

    pub(super) fn show_subagents(&self) {
        let Some(ui) = self.host.environment.ui.as_ref().filter(|ui| ui.is_terminal() && self.subagents.depth == 1)
        else {
            return;
        };
        let count = self.subagents.list().iter().filter(|it| it.is_running() && it.is_unheard()).count();
        let text = (count > 0).then(|| format!("{} at work", counted(count, "subagent")));
        ui.show(HOST_NAME, Display::Status(Status { key: "subagents".into(), text }));
    }
}

#[async_trait]
impl Crew for Lane {
    fn members(&self) -> Vec<Member> {
        self.members_below("")
    }

    fn messages(&self, name: &str, most: usize) -> Outcome<Vec<String>> {
        let (all, mut room) = (self.find_child(name)?.1.lane.history().messages(), MAX_MESSAGES_BYTES);
        let texts = all.iter().rev().take(most).filter_map(|message| serde_json::to_string(message).ok());
        let mut last: Vec<_> =
            texts.take_while(|text| room.checked_sub(text.len()).map(|left| room = left).is_some()).collect();
        last.reverse();
        Ok(last)
    }

    fn send(&self, name: &str, message: &str) -> Outcome<()> {
        let (parent, child) = self.find_child(name)?;
        if message.trim().is_empty() {
            return Err("The message is empty.".into());
        }
        if !child.is_running() && !std::ptr::eq(&*parent, self) && !parent.agent.is_busy() {
            return Err(format!("The parent of {name} has ended, and would not get the answer. Send to that instead."));
        }
        if !child.is_running() {
            parent.count_start()?;
        }
        child.lane.agent.steer(message.into()).map_err(|cause| cause.to_string())?;
        if child.reports.send_if_modified(|report| report.ending.take().is_some()) {
            [&child.is_followed, &child.is_heard].iter().for_each(|flag| flag.store(false, Ordering::Relaxed));
            parent.record_state(&child);
            parent.spawn_run(child, None);
        }
        Ok(())
    }

    async fn stop(&self, name: &str) -> Outcome<()> {
        let (parent, child) = self.find_child(name)?;
        child.stop.lock().unwrap().cancel();
        parent.subagents.until(|| (!child.is_running()).then_some(())).await;
        parent.record_state(&child);
        Ok(())
    }

    async fn wait(&self, name: Option<&str>) -> Outcome<Option<Member>> {
        let Some(name) = name else {
            let next = || {
                let awaited: Vec<_> = self.subagents.list().into_iter().filter(|it| it.is_unheard()).collect();
                awaited.iter().find_map(|it| self.take_news(it)).map(Some).or(awaited.is_empty().then_some(None))
            };
            return Ok(self.subagents.until(next).await);
        };
        let (parent, child) = self.find_child(name)?;
        parent.subagents.until(|| (!child.is_running()).then_some(())).await;
        // A child's own child still has to report to that.
        if std::ptr::eq(&*parent, self) {
            self.take_news(&child);
        }
        Ok(Some(Member { name: name.trim().into(), ..child.describe("") }))
    }
}

/// Keeps a run going while subagents work. It comes before the plugins' hooks, so that no check takes the run for finished.
pub(super) struct CrewHook(pub Weak<Lane>);

#[async_trait]
impl Hook for CrewHook {
    async fn after_turn(&self, _: &AssistantMessage, _: &[Arc<Message>], is_last: bool) -> Option<Limit> {
        let lane = self.0.upgrade()?;
        loop {
            let ended = lane.subagents.ended.notified();
            let is_awaited = || lane.subagents.list().iter().any(|it| it.is_unheard());
            if lane.tell_news() || !is_last || !is_awaited() || lane.agent.has_queued() {
                return None;
            }
            _ = tokio::time::timeout(QUEUE_POLL, ended).await;
        }
    }
}
