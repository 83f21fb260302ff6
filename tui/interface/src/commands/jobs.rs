//! `/jobs`, which shows and stops what runs in the background.

use std::time::Duration;

use anyhow::Result;
use pinion::types::one_line;
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, JobInfo};
use pinion_text::duration;
use pinion_widgets::text::plain;
use pinion_widgets::{Choice, Role};
use tokio::time::timeout;

use crate::config::actions::{BACKGROUND, STOP_JOB};
use crate::session::{Session, answer};
use crate::state::{Panel, Reaction, Ui};

const REFRESH_INTERVAL: Duration = Duration::from_millis(500);
const PREVIEW_ROWS: usize = 7;

pub async fn move_to_background(ui: &Ui, session: &Session) -> Result<()> {
    let moved = answer!(session.command(Command::MoveToBackground), Answer::MoveToBackground { moved } => moved);
    ui.activity.flash(if moved > 0 { "Moved to the background. See /jobs." } else { "No command is running." });
    Ok(())
}

pub async fn jobs(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let mut jobs = session.jobs().await?;
    if jobs.is_empty() {
        let key = ui.settings.config().keymap.label(BACKGROUND).to_owned();
        ui.events.info(format!("No background jobs. {key} moves a running command to the background."));
        return Ok(());
    }
    let panel = Panel::new("Jobs").choosing(jobs.iter().map(choice).collect()).confirming("shows output");
    let mut dialog = ui.dialogs.show(panel.with_key(STOP_JOB, "stops").closing());
    while let Some(job) = dialog.selected().and_then(|index| jobs.get(index)) {
        let mut lines = output(session, job).await;
        lines.drain(..lines.len().saturating_sub(PREVIEW_ROWS - 1));
        dialog.panel().caption = (lines, PREVIEW_ROWS);
        match timeout(REFRESH_INTERVAL, dialog.next(&[])).await {
            Ok(Reaction::Cancelled) => break,
            Ok(Reaction::Confirmed) => watch(ui, session, job).await,
            Ok(Reaction::Action(_)) => {
                session.work("Stopping", Command::StopJob { job_id: job.job_id }).await?;
                let verb = if job.is_running { "Stopped" } else { "Removed" };
                ui.events.info(format!("{verb} {}: {}", job.name, one_line(&job.command, 100)));
            }
            Ok(Reaction::Other) | Err(_) => {}
        }
        // The selection follows its job, so that a key never stops another one that has taken the row.
        let selected = dialog.selected().and_then(|index| jobs.get(index)).map(|job| job.job_id);
        jobs = session.jobs().await?;
        dialog.panel().set_choices(jobs.iter().map(choice).collect());
        dialog.panel().select(jobs.iter().position(|job| Some(job.job_id) == selected));
    }
    Ok(())
}

fn choice(job: &JobInfo) -> Choice {
    let aside = match (job.is_running, job.exit_code) {
        (true, None) => format!("running {}", duration(Duration::from_secs(job.age_ms / 1000))),
        (true, Some(_)) => "left running".into(),
        (false, code) => format!("exit code {}", code.unwrap_or_default()),
    };
    Choice { aside, ..Choice::new(&job.name, one_line(&job.command, 200)) }
}

/// A job that has ended meanwhile is no error.
async fn output(session: &Session, job: &JobInfo) -> Vec<(Role, String)> {
    match session.command(Command::GetJobOutput { job_id: job.job_id }).await {
        Ok(Answer::GetJobOutput { output }) if !output.trim().is_empty() => {
            output.trim_end().lines().map(|line| (Role::ToolOutput, plain(line))).collect()
        }
        _ => vec![(Role::Muted, "(no output)".into())],
    }
}

/// Shows a job's output, and follows its end unless the user has scrolled up.
async fn watch(ui: &Ui, session: &Session, job: &JobInfo) {
    let title = format!("{}: {}", job.name, one_line(&job.command, 200));
    let (mut dialog, mut is_following) = (ui.dialogs.show(Panel::new(title).waiting().closing()), true);
    loop {
        if is_following {
            let lines = output(session, job).await;
            dialog.panel().show_end_of(lines);
        }
        match timeout(REFRESH_INTERVAL, dialog.next(&[])).await {
            Ok(Reaction::Cancelled | Reaction::Confirmed) => return,
            Ok(_) => is_following = false,
            Err(_) => is_following = dialog.panel().window.2 == 0,
        }
    }
}
