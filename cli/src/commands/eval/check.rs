//! Runs a case's check. It is confined too, since it runs what the agent wrote.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use pinion::sandbox::Command;
use pinion::{Options, ResourceChoice, SandboxMode};
use tokio::io::AsyncReadExt;

use super::scratch::{self, Scratch};
use super::suite::{CHECK, Case, FILES, SOLUTION, Suite, part};
use crate::output;

const KEPT_OUTPUT_BYTES: usize = 4000;

pub struct Checked {
    pub has_passed: bool,
    /// The end of what it printed.
    pub output: String,
}

/// A new workspace with the case's starting files.
pub fn set_up(case: &Case, scratch: &Scratch, slot: usize) -> Result<PathBuf> {
    let workspace = scratch.renew(slot)?;
    part(&case.folder, FILES).map(|files| scratch::copy(&files, &workspace, |_| false)).transpose()?;
    Ok(workspace)
}

/// Only once the agent has ended: it copies the check, and the files beside it, to where they can be read.
pub async fn run(case: &Case, options: &Options, patience: Duration) -> Result<Checked> {
    let folder = options.workspace.with_file_name("check");
    let is_other = |path: &Path| {
        [FILES, SOLUTION, CHECK].iter().any(|name| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    };
    scratch::copy(&case.folder, &folder, is_other)?;
    let script = folder.join(CHECK);
    let interpreter = if case.check.trim_start().starts_with("#!") { "" } else { "#!/bin/sh\n" };
    std::fs::write(&script, format!("{interpreter}{}", case.check.trim_start()))?;
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o700))?;

    // It is the same for every variant, and takes nothing from files that the agent could write.
    let plugins = ResourceChoice { discover: false, paths: Vec::new() };
    let (sandbox, trust_project, settings) = (Some(SandboxMode::Workspace), Some(false), Default::default());
    let launcher = pinion::launcher(&Options { sandbox, trust_project, settings, plugins, ..options.clone() })?;
    launcher.policy().show([folder]);
    let command = Command { program: script.to_string_lossy().into(), merge_stderr: true, ..Command::default() };
    let mut child = launcher.spawn(command).await.with_context(|| format!("{CHECK} cannot be started"))?;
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
    let code = tokio::time::timeout(patience, finishing).await;
    let remark = if code.is_err() { "\nThe check ran out of time." } else { "" };
    Ok(Checked {
        has_passed: code == Ok(0),
        output: format!("{}{remark}", String::from_utf8_lossy(&printed)).trim().into(),
    })
}

/// `--verify`.
pub async fn verify(suite: &Suite, options: &Options, scratch: &Scratch, patience: Duration) -> Result<ExitCode> {
    let (mut rows, mut code) = (Vec::new(), ExitCode::SUCCESS);
    for case in &suite.cases {
        let attempt = async |solution: Option<&Path>| {
            let workspace = set_up(case, scratch, 0)?;
            solution.map(|solution| scratch::copy(solution, &workspace, |_| false)).transpose()?;
            run(case, &Options { workspace, ..options.clone() }, patience).await
        };
        let problem = match part(&case.folder, SOLUTION) {
            _ if attempt(None).await?.has_passed => Some("it passes on the starting files".into()),
            None => Some(format!("it has no {SOLUTION}/")),
            Some(solution) => {
                let checked = attempt(Some(&solution)).await?;
                (!checked.has_passed).then(|| format!("it fails on the solution: {}", checked.output))
            }
        };
        if problem.is_some() {
            code = ExitCode::FAILURE;
        }
        rows.push([
            case.name.clone(),
            problem.unwrap_or_else(|| "ok: it fails at first, and passes on the solution".into()),
        ]);
    }
    Ok(output::table(rows).map(|()| code)?)
}
