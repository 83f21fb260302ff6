//! Runs one task, as often as is asked for, and keeps its best attempt.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use pinion::Options;
use pinion::tree::Body;
use pinion::types::Message;
use pinion_console::shorten;

use super::rows::{BUDGET, PATCH, Row, SESSION, Status};
use super::source::Source;
use super::tasks::Task;
use crate::attempt::Attempt;
use crate::scratch::Scratch;
use crate::throttle::Throttle;

const MAX_DETAIL_CHARS: usize = 2000;
/// Is in a task's folder while it runs, and holds the cost of the interrupted runs before that.
const UNBOOKED: &str = ".unbooked";
const UNTIL_REPORT: &str = "until/report";

/// What all tasks of a run share.
pub struct Shared {
    pub options: Options,
    pub scratch: Scratch,
    pub throttle: Arc<Throttle>,
    pub out: PathBuf,
    pub attempts: u32,
}

impl Shared {
    pub async fn run(self: Arc<Self>, task: Task, source: Arc<Source>, slot: usize) -> Row {
        let (own, mut rows) = (self.out.join(&task.id), Vec::new());
        let folder_of = |number| if self.attempts == 1 { own.clone() } else { own.join(format!("attempt-{number}")) };
        let unbooked = self.unbooked_cost(&own, (1..=self.attempts).map(folder_of));
        for attempt in (1..=self.attempts).take_while(|_| !self.throttle.is_spent()) {
            let mut row = Row { attempt, ..Row::unrun(&task, Status::Error, String::new()) };
            if let Err(cause) = self.attempt(&task, &source, slot, &folder_of(attempt), &mut row).await {
                (row.status, row.limit, row.detail) = (Status::Error, None, format!("{cause:#}"));
                row.cost = self.cost_in(&folder_of(attempt));
            }
            rows.push(row);
        }
        _ = fs::remove_file(own.join(UNBOOKED));
        let (cost, duration_ms) =
            (rows.iter().fold(unbooked, |sum, it| sum + it.cost), rows.iter().map(|it| it.duration_ms).sum());
        let is_cut_short =
            rows.iter().filter(|it| it.limit.as_deref() != Some(BUDGET)).count() < self.attempts as usize;
        let best =
            rows.into_iter().min_by(|one, other| one.status.cmp(&other.status).then(one.cost.total_cmp(&other.cost)));
        let Some(mut best) = best else { return Row { cost, ..Row::over_budget(&task) } };
        for name in [PATCH, SESSION].into_iter().filter(|_| self.attempts > 1) {
            _ = fs::remove_file(own.join(name));
            let kept = folder_of(best.attempt).join(name);
            if let Some(Err(cause)) = kept.exists().then(|| fs::copy(&kept, own.join(name))) {
                (best.status, best.detail) = (Status::Error, format!("Cannot copy {}: {cause}", kept.display()));
            }
        }
        if is_cut_short && best.status != Status::Passed {
            (best.status, best.limit) = (Status::Limit, Some(BUDGET.into()));
        }
        Row { cost, duration_ms, ..best }
    }

    fn cost_in(&self, folder: &Path) -> f64 {
        let read = || self.options.sessions().ok()?.read(folder.join(SESSION).to_str()?).ok()?.spent().ok();
        folder.join(SESSION).exists().then(read).flatten().map_or(0.0, |usage| usage.cost.total)
    }

    /// Counts what runs of a task have cost that were interrupted before their row, and clears the way for this one.
    fn unbooked_cost(&self, own: &Path, folders: impl Iterator<Item = PathBuf> + Clone) -> f64 {
        let earlier = fs::read_to_string(own.join(UNBOOKED)).ok().and_then(|text| text.parse().ok());
        let cost = earlier.map_or(0.0, |earlier: f64| folders.clone().fold(earlier, |sum, it| sum + self.cost_in(&it)));
        self.throttle.count(cost);
        if !self.throttle.is_spent() {
            folders.for_each(|folder| _ = fs::remove_file(folder.join(SESSION)));
            _ = fs::create_dir_all(own).and_then(|()| fs::write(own.join(UNBOOKED), cost.to_string()));
        }
        cost
    }

    async fn attempt(&self, task: &Task, source: &Source, slot: usize, folder: &Path, row: &mut Row) -> Result<()> {
        _ = fs::remove_file(folder.join(PATCH));
        let mut options = task.options(self.options.clone());
        options.hidden.extend(self.scratch.others(slot).chain([self.out.clone(), self.scratch.downloads()]));
        options.session_dir = Some(folder.join("subagents"));
        options.workspace = self.scratch.renew(slot, &source.folder_name())?;
        let checkout = source.check_out(task.reference.as_deref(), &options.workspace).await?;
        let (timeout, most) = (Duration::from_secs(task.timeout.unwrap_or(u32::MAX).into()), options.budget.cost);
        let ended = Attempt::run(options, &task.prompt, &folder.join(SESSION), timeout, &self.throttle).await?;
        (row.cost, row.duration_ms, row.commit) = (ended.usage.cost.total, ended.duration_ms, checkout.commit.clone());
        row.model = ended.session.agent().setup().model.reference();
        let left_out = source.save_patch(&checkout, &folder.join(PATCH)).await.context("Cannot save the changes")?;

        let is_over_budget = ended.limit == Some("cost") && most.is_none_or(|most| row.cost < most);
        let (status, detail) = match (&ended.outage, ended.limit) {
            (Some(outage), _) => (Status::Error, outage.clone()),
            _ if is_over_budget => (Status::Limit, Row::over_budget(task).detail),
            (_, Some("tries")) => (Status::Failed, ended.explanation.clone()),
            (_, Some(_)) => (Status::Limit, ended.explanation.clone()),
            _ if task.until.is_some() && !has_passed(&ended)? => {
                (Status::Failed, "The run ended before its check.".into())
            }
            _ => (Status::Passed, last_words(&ended)),
        };
        let remark = (!left_out.is_empty()).then(|| format!("The patch lacks the files in {}. ", left_out.join(", ")));
        let detail = remark.unwrap_or_default() + &detail;
        let limit = if is_over_budget { Some(BUDGET) } else { ended.limit.filter(|_| status == Status::Limit) };
        (row.status, row.limit, row.detail) = (status, limit.map(Into::into), shorten(&detail, MAX_DETAIL_CHARS));
        Ok(())
    }
}

/// Another plugin can end a run before the check's turn, so only the check's own report counts.
fn has_passed(ended: &Attempt) -> Result<bool> {
    ended.session.with_tree(|tree, leaf| {
        for node in Vec::from_iter(tree.ancestry(leaf)) {
            if let Some(Body::Custom { custom_type, data }) = tree.entry(node)?.map(|entry| entry.body)
                && custom_type == UNTIL_REPORT
            {
                return Ok(data["passed"] == true);
            }
        }
        Ok(false)
    })
}

fn last_words(ended: &Attempt) -> String {
    let said =
        |message: &Arc<Message>| if let Message::Assistant(reply) = &**message { Some(reply.text()) } else { None };
    ended.session.messages().iter().rev().find_map(said).unwrap_or_default()
}
