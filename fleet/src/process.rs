//! Runs pinion so that it cannot outlive the worker.

use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

use crate::progress::Usage;

/// How long pinion has to end its commands before it is killed.
pub const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// A process that the job left behind may hold its pipes open for ever.
const PIPE_TIMEOUT: Duration = Duration::from_secs(2);
const STDOUT_BYTES: usize = 16 << 20;
const STDERR_BYTES: usize = 500;

pub struct Exit {
    pub status: ExitStatus,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Exit {
    pub fn usage(&self) -> Usage {
        let report: Value = serde_json::from_slice(&self.stdout).unwrap_or_default();
        Usage { cost: report["cost"].as_f64().unwrap_or(0.0).max(0.0), rate_limited: report["rateLimited"] == true }
    }

    /// The end of stderr, or the status if the process said nothing.
    pub fn reason(self) -> Vec<u8> {
        if self.stderr.trim_ascii().is_empty() {
            format!("pinion ended without a message ({})", self.status).into_bytes()
        } else {
            self.stderr
        }
    }
}

/// Returns nothing if `stop` came first. The process has ended in either case.
pub async fn run(mut command: Command, stop: impl Future<Output = ()>) -> Result<Option<Exit>> {
    // In a group of its own, the job does not take a Ctrl+C that is meant for the worker as its failure.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).kill_on_drop(true);
    let mut child =
        command.spawn().with_context(|| format!("cannot run {}", command.as_std().get_program().display()))?;
    // pinion stops when this closes, which the system sees to if the worker is killed.
    let lifeline = child.stdin.take();
    let pipes = (child.stdout.take().expect("stdout is piped"), child.stderr.take().expect("stderr is piped"));
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let mut ending = pin!(async {
        tokio::select! {
            status = child.wait() => return Some(status),
            () = stop => drop(lifeline),
        }
        if timeout(STOP_TIMEOUT, child.wait()).await.is_err() {
            let _ = child.kill().await;
        }
        None
    });
    let status = {
        let mut reading = pin!(async {
            tokio::join!(keep_end(pipes.0, &mut stdout, STDOUT_BYTES), keep_end(pipes.1, &mut stderr, STDERR_BYTES))
        });
        tokio::select! {
            _ = &mut reading => ending.await,
            status = &mut ending => {
                let _ = timeout(PIPE_TIMEOUT, reading).await;
                status
            }
        }
    };
    Ok(status.transpose().context("cannot wait for pinion")?.map(|status| Exit { status, stdout, stderr }))
}

async fn keep_end(mut pipe: impl AsyncRead + Unpin, end: &mut Vec<u8>, limit: usize) {
    let mut chunk = vec![0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
        end.extend(&chunk[..length]);
        end.drain(..end.len().saturating_sub(limit));
    }
}
