//! A job's files in the shared folder.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tokio::fs;
use tokio::process::Command;

use crate::note;

/// A job whose run is known to be inside the shared folder.
pub struct Job {
    file: PathBuf,
}

#[derive(Deserialize)]
struct Definition {
    args: Vec<String>,
    cwd: PathBuf,
}

impl Job {
    /// `shared` has to be a real path.
    pub async fn find(shared: &Path, run: &Path, number: u32) -> Result<Self> {
        let run = fs::canonicalize(run).await.context("cannot find the run's folder")?;
        ensure!(run.starts_with(shared), "it is outside {}", shared.display());
        Ok(Self { file: run.join(format!("{number}.json")) })
    }

    /// Waits until no other worker runs this job. One that Temporal takes for lost may only be cut off from it.
    ///
    /// Returns nothing where the file system has no locks, which is no reason to run nothing.
    pub async fn lock(&self) -> Option<File> {
        let file =
            fs::OpenOptions::new().create(true).append(true).open(self.file.with_extension("lock")).await.ok()?;
        let file = file.into_std().await;
        loop {
            match tokio::task::block_in_place(|| file.try_lock()) {
                Ok(()) => return Some(file),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_secs(1)).await,
                Err(TryLockError::Error(_)) => return None,
            }
        }
    }

    pub async fn command(&self, pinion: &Path, budget: Option<f64>) -> Result<Command> {
        let file = self.file.display();
        let text = fs::read(&self.file).await.with_context(|| format!("cannot read {file}"))?;
        let Definition { args, cwd } = serde_json::from_slice(&text).with_context(|| format!("{file} is no job"))?;
        ensure!(
            matches!(args.first().map(String::as_str), Some("batch" | "eval")),
            "{file} was refused: a worker runs only `pinion batch` and `pinion eval`"
        );
        ensure!(
            fs::metadata(&cwd).await.is_ok_and(|found| found.is_dir()),
            "the worker has no folder {}. Submit from a folder that the workers share",
            cwd.display()
        );
        let mut command = Command::new(pinion);
        command.args(args).arg("--supervised").current_dir(cwd);
        if let Some(budget) = budget {
            command.arg("--budget").arg(budget.to_string());
        }
        // An agent has no use for the worker's right to talk to Temporal.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TEMPORAL_")) {
            command.env_remove(name);
        }
        Ok(command)
    }

    /// Removes what an earlier submission left, which usually is nothing.
    pub async fn clear_error(&self) {
        let _ = fs::remove_file(self.file.with_extension("error")).await;
    }

    pub async fn give_up(&self, reason: &[u8]) {
        let file = self.file.with_extension("error");
        // The submitter may read the file at any moment, so it appears whole.
        let draft = self.file.with_extension("error.new");
        let written = async {
            fs::write(&draft, String::from_utf8_lossy(reason).as_bytes()).await?;
            fs::rename(&draft, &file).await
        };
        if let Err(error) = written.await {
            note(format_args!("cannot write {}: {error}. Let the workers' user write there", file.display()));
        }
    }
}
