//! Lists, shows and stops background jobs.

use std::sync::Arc;

use pinion::runtime::{Job, JobOwner};
use pinion::{AgentSession, Error, Result};

use crate::answer::JobInfo;

const SHOWN_BYTES: usize = 64 << 10;

pub(super) fn list(session: &AgentSession) -> Vec<JobInfo> {
    let listed = |job: Arc<Job>| JobInfo {
        job_id: job.id,
        name: job.name.clone(),
        command: job.label.clone(),
        is_running: job.is_running(),
        exit_code: job.exit_code(),
        age_ms: job.started.elapsed().as_millis() as u64,
    };
    session.environment().jobs.list().into_iter().map(listed).collect()
}

fn find(session: &AgentSession, id: u64) -> Result<Arc<Job>> {
    let found = session.environment().jobs.list().into_iter().find(|job| job.id == id);
    found.ok_or_else(|| Error::Invalid(format!("There is no job {id}. It may have ended.")))
}

pub(super) fn output(session: &AgentSession, id: u64) -> Result<String> {
    Ok(String::from_utf8_lossy(&find(session, id)?.tail(SHOWN_BYTES)).into())
}

pub(super) async fn stop(session: &AgentSession, id: u64) -> Result<()> {
    let job = find(session, id)?;
    let is_awaited = job.exit_code().is_none() && matches!(job.owner, JobOwner::Plugin(_) | JobOwner::Model);
    session.environment().jobs.stop(&job).await;
    if is_awaited {
        let note = format!("[The user stopped the background job {}.]", job.name);
        session.agent().steer(pinion::types::UserMessage::from_host(&note))?;
    }
    Ok(())
}
