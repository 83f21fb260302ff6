//! `pinion serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use pinion::Options;
use pinion_console::{report, signals};
use pinion_serve::{Error, Listener, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::flags::{AgentFlags, CommonFlags};

/// A session takes about ten descriptors, and the usual limit is 1,024.
const WANTED_DESCRIPTORS: u64 = 65_536;
const START_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Also listen on a TCP address, such as 127.0.0.1:7700. Clients need the token. Non-loopback addresses require TLS
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,

    /// TLS certificate chain (PEM)
    #[arg(long, value_name = "FILE", requires_all = ["listen", "tls_key"])]
    tls_cert: Option<PathBuf>,

    /// TLS private key (PEM)
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Connect stdin and stdout to the running server. If there is none, start one that exits when idle
    #[arg(long, conflicts_with_all = ["listen", "exit_when_idle"])]
    stdio: bool,

    /// Unload a session after this long with no client and no work
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    idle_timeout: u32,

    /// Exit once no session has been loaded for --idle-timeout
    #[arg(long)]
    exit_when_idle: bool,

    #[command(flatten)]
    agent: AgentFlags,
}

pub async fn run(common: CommonFlags, args: Args) -> Result<()> {
    let options = common.agent_options(&args.agent)?;
    if args.stdio {
        return relay(&options).await;
    }
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = current.map(|current| current.max(WANTED_DESCRIPTORS.min(maximum.unwrap_or(u64::MAX))));
    _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });

    let (stop, folder) = (signals::listen()?, options.server_dir()?);
    let tls = args.tls_cert.as_deref().zip(args.tls_key.as_deref());
    let tcp = if let Some(address) = args.listen { Some(Listener::tcp(address, tls).await?) } else { None };
    let mut server = Server::bind(options)?;
    (server.idle_timeout, server.exits_when_idle) =
        (Duration::from_secs(args.idle_timeout.into()), args.exit_when_idle);
    report(&format!("Serving at {}. Run `pinion attach` to open a session.", folder.join("socket").display()));
    if let Some(address) = tcp.as_ref().and_then(Listener::address) {
        let scheme = if tls.is_some() { "tls" } else { "tcp" };
        report(&format!("Serving at {scheme}://{address} too, with the token in {}", folder.join("token").display()));
    }
    server.listeners.extend(tcp);
    server.run(signals::stopped(&stop)).await;
    Ok(())
}

/// The sessions are in another process, so that they outlive the connection.
async fn relay(options: &Options) -> Result<()> {
    let (folder, began, mut started) = (options.server_dir()?, std::time::Instant::now(), None);
    loop {
        match pinion_serve::relay(folder.clone(), tokio::io::stdin(), tokio::io::stdout()).await {
            Err(Error::NoServer(_)) if began.elapsed() > START_TIMEOUT => {
                bail!("The server failed to start. See {}.", folder.join("log").display())
            }
            Err(Error::NoServer(_)) if started.is_none() => {
                started = Some(start_server(&folder).context("Cannot start the server")?)
            }
            Err(Error::NoServer(_)) => tokio::time::sleep(Duration::from_millis(20)).await,
            ended => return Ok(ended?),
        }
    }
}

fn start_server(folder: &std::path::Path) -> std::io::Result<tokio::process::Child> {
    std::fs::create_dir_all(folder)?;
    let log = std::fs::File::create(folder.join("log"))?;
    let arguments = std::env::args_os().skip(1).map(|it| if it == "--stdio" { "--exit-when-idle".into() } else { it });
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).process_group(0).spawn()
}
