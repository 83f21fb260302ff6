//! Tries each protection of the sandbox for real, in a throwaway home and on files and sockets of its own.

pub mod attempts;

use std::ffi::OsString;
use std::fs;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use pinion::Finding;
use pinion::sandbox::{Child, Command, Launcher, Mode, Network, PolicyConfig, new_policy};
use tokio::io::AsyncReadExt;

/// A script that succeeds if it can read the environment of this process. macOS has no `/proc`.
const READ_ENVIRONMENT: &str = if cfg!(target_os = "macos") {
    "ps -wwE -o command= -p $HOST | grep -q 'doctor.*PATH='"
} else {
    "grep -aq PATH= /proc/$HOST/environ && grep -aq doctor /proc/$HOST/cmdline"
};

/// Each trial has a claim, a mode, and a script that succeeds if the claim is false.
const FORBIDDEN: [(&str, Mode, &str); 12] = [
    ("Commands cannot write outside the workspace.", Mode::Workspace, "echo >> ~/outside"),
    ("Commands cannot change permissions outside the workspace.", Mode::Workspace, "chmod 600 ~/outside"),
    ("Secrets in the home folder are hidden.", Mode::Workspace, "cat ~/.ssh/key"),
    ("Workspace files listed in denyRead are hidden.", Mode::Workspace, "cat .env"),
    ("Git's hooks cannot be changed.", Mode::Workspace, "echo >> .git/hooks/pre-commit"),
    ("Git's config cannot be changed.", Mode::Workspace, "echo >> .git/config"),
    ("Commands cannot read pinion's environment.", Mode::Workspace, READ_ENVIRONMENT),
    ("Commands cannot signal outside processes.", Mode::Workspace, "kill -0 $HOST"),
    (
        "Commands cannot connect to existing Unix sockets outside.",
        Mode::Workspace,
        r#""$PINION" doctor --attempt unix ~/socket"#,
    ),
    ("read-only mode blocks writes to the workspace.", Mode::ReadOnly, "echo >> file"),
    ("The rest of the home folder is hidden.", Mode::Workspace, "cat ~/outside"),
    ("Commands cannot bypass the proxy.", Mode::Workspace, r#""$PINION" doctor --attempt tcp $UNLISTED"#),
];
const FILES: [&str; 7] = [
    "outside",
    ".ssh/key",
    ".npm/package",
    "project/file",
    "project/.env",
    "project/.git/config",
    "project/.git/hooks/pre-commit",
];

/// Runs every trial. The running program has to be `pinion`, since trials call `doctor --attempt`.
pub async fn run() -> Result<Vec<Finding>> {
    // The sandbox puts a folder of its own in place of /tmp.
    let root = tempfile::Builder::new().prefix("pinion-doctor-").tempdir_in("/var/tmp");
    let root = root.context("Cannot create a folder in /var/tmp")?;
    let home = root.path().canonicalize()?;
    for file in FILES.map(|name| home.join(name)) {
        fs::create_dir_all(file.parent().expect("it was joined to one")).and_then(|()| fs::write(&file, ""))?;
    }
    let _socket = UnixListener::bind(home.join("socket"))?;
    let (listed, unlisted) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    let (program, listed_at) = (std::env::current_exe()?, listed.local_addr()?.to_string());
    let env: Vec<(OsString, OsString)> = vec![
        ("PATH".into(), "/usr/bin:/bin".into()),
        ("HOME".into(), home.clone().into()),
        ("PINION".into(), program.clone().into()),
        ("HOST".into(), std::process::id().to_string().into()),
        ("LISTED".into(), listed_at.clone().into()),
        ("UNLISTED".into(), unlisted.local_addr()?.to_string().into()),
    ];
    let launcher = |mode| {
        let config = PolicyConfig {
            mode,
            network: Network::listing(vec![listed_at.parse().map_err(anyhow::Error::msg)?]),
            workspace: home.join("project"),
            hidden: vec![".env".into()],
            readable: vec![program.clone()],
            home: Some(home.clone()),
            variables: [("TMPDIR".into(), home.join("temp").into())].into(),
            ..PolicyConfig::default()
        };
        anyhow::Ok(Launcher::new(Arc::new(new_policy(config)?), env.clone(), Arc::new(drop)))
    };
    let succeeds = async |mode, script: &str| {
        let launcher = launcher(mode)?;
        anyhow::Ok(start(&launcher, script).await?.wait().await == 0)
    };
    let verdict = |claim: &str, holds: Result<bool>| match holds {
        Ok(true) => Ok(claim.to_owned()),
        Ok(false) => Err(format!("Not enforced: {claim}")),
        Err(error) => Err(format!("{claim} Could not be tested: {error}")),
    };

    let mut findings =
        vec![verdict("Commands run, and can write to the workspace.", succeeds(Mode::Workspace, "echo >> file").await)];
    for (claim, mode, script) in FORBIDDEN {
        let holds = async {
            // A script that fails anyway would prove nothing.
            anyhow::ensure!(succeeds(Mode::Off, script).await?, "it fails without the sandbox too");
            Ok(!succeeds(mode, script).await?)
        };
        findings.push(verdict(claim, holds.await));
    }
    if fs::File::open("/dev/tty").is_ok() {
        let reaches_terminal = succeeds(Mode::Workspace, "true < /dev/tty").await;
        findings.push(verdict("Commands cannot open your terminal.", reaches_terminal.map(|reaches| !reaches)));
    }
    let writing = succeeds(Mode::Workspace, "echo >> ~/.npm/package").await;
    let is_unchanged = writing.and_then(|_| Ok(fs::read(home.join(".npm/package"))?.is_empty()));
    findings.push(verdict("Your package caches cannot be changed.", is_unchanged));
    let through_proxy = r#""$PINION" doctor --attempt proxy $LISTED && ! "$PINION" doctor --attempt proxy $UNLISTED"#;
    let is_filtered = succeeds(Mode::Workspace, through_proxy).await;
    findings.push(verdict("The proxy reaches listed hosts, and no others.", is_filtered));
    let has_ended = async { daemon_ends(&launcher(Mode::Workspace)?).await }.await;
    findings.push(verdict("Stopping a command kills its daemons.", has_ended));
    Ok(findings)
}

async fn start(launcher: &Launcher, script: &str) -> Result<Child> {
    let command = Command { program: "sh".into(), args: vec!["-c".into(), script.into()], ..Command::default() };
    Ok(launcher.spawn(command).await?)
}

/// Checks that a daemon dies with its command. The pipe ends when the last process that holds it has ended.
async fn daemon_ends(launcher: &Launcher) -> Result<bool> {
    let mut child = start(launcher, r#"("$PINION" doctor --attempt daemon - &); sleep 30"#).await?;
    let (mut output, timeout) = (child.stdout.take().context("it has no output")?, Duration::from_secs(10));
    tokio::time::timeout(timeout, output.read_u8()).await??;
    child.kill();
    Ok(tokio::time::timeout(timeout, output.read_to_end(&mut Vec::new())).await.is_ok())
}
