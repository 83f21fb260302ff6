//! Starts the local server in a process of its own, so that its sessions outlive this one.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::directory::ServerDir;
use crate::error::IoContext;
use crate::{Error, Result};

const START_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Returns once a server listens in `folder`. If none does, it runs this program with `arguments` to be one.
pub async fn start_server(folder: &Path, arguments: impl IntoIterator<Item = OsString>) -> Result<()> {
    let (directory, began, log) = (ServerDir(folder.into()), Instant::now(), folder.join("log"));
    let mut arguments = Some(arguments);
    while let Err(error) = directory.connect().await {
        if !matches!(error, Error::NoServer(_)) {
            return Err(error);
        } else if began.elapsed() > START_TIMEOUT {
            return Err(Error::Io(format!("The server failed to start. See {}.", log.display())));
        } else if let Some(arguments) = arguments.take() {
            let spawn = || {
                let log = fs::create_dir_all(folder).and_then(|()| File::create(&log))?;
                let mut command = tokio::process::Command::new(std::env::current_exe()?);
                command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).process_group(0).spawn()
            };
            spawn().context("Cannot start the server")?;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
