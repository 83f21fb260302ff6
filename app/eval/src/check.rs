//! Runs a case's check. It is confined too, since it runs what the agent wrote.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use pinion::sandbox::Command;
use pinion::{Options, ResourceChoice, SandboxMode};
use tokio::io::AsyncReadExt;

use crate::results::Verdict;
use crate::scratch::{self, Scratch};
use crate::suite::{CHECK, Case, FILES, SOLUTION, find_entry};

const KEPT_OUTPUT_BYTES: usize = 4000;

/// Makes a new workspace with the case's starting files.
pub fn set_up(case: &Case, scratch: &Scratch, slot: usize) -> Result<PathBuf> {
    let workspace = scratch.renew(slot, "workspace")?;
    find_entry(&case.folder, FILES).map(|files| scratch::copy(&files, &workspace, |_| false)).transpose()?;
    Ok(workspace)
}

/// Runs the check, which is copied to where it can be read. So the agent must have ended.
/// Returns the verdict, and the end of what the check printed.
pub async fn run(case: &Case, options: &Options, timeout: Duration) -> Result<(Verdict, String)> {
    let folder = options.workspace.with_file_name("check");
    let is_other = |path: &Path| {
        [FILES, SOLUTION, CHECK].iter().any(|name| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    };
    scratch::copy(&case.folder, &folder, is_other)?;
    let script = folder.join(CHECK);
    let interpreter = if case.check.trim_start().starts_with("#!") { "" } else { "#!/bin/sh\n" };
    std::fs::write(&script, format!("{interpreter}{}", case.check.trim_start()))?;
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o700))?;

    // The check's sandbox is the same for every variant, and takes nothing from files that the agent could write.
    let plugins = ResourceChoice { discover: false, paths: Vec::new() };
    let (sandbox, trust_project, settings) = (Some(SandboxMode::Workspace), Some(false), Default::default());
    let launcher = pinion::launcher(&Options { sandbox, trust_project, settings, plugins, ..options.clone() })?;
    launcher.policy().show([folder]);
    let command = Command { program: script.to_string_lossy().into(), merge_stderr: true, ..Command::default() };
    let mut child = launcher.spawn(command).await.with_context(|| format!("Cannot run {CHECK}"))?;
    let (mut stdout, mut printed, mut chunk) =
        (child.stdout.take().context("It has no output")?, Vec::new(), [0; 8192]);
    let finishing = async {
        loop {
            tokio::select! {
                biased;
                Ok(count @ 1..) = stdout.read(&mut chunk) => {
                    printed.extend(&chunk[..count]);
                    printed.drain(..printed.len().saturating_sub(KEPT_OUTPUT_BYTES));
                }
                code = child.wait() => return code,
            }
        }
    };
    let code = tokio::time::timeout(timeout, finishing).await;
    let remark = if code.is_err() { "\nThe check timed out." } else { "" };
    let output = format!("{}{remark}", String::from_utf8_lossy(&printed));
    Ok((if code == Ok(0) { Verdict::Pass } else { Verdict::Fail }, output.trim().into()))
}
