//! `pinion serve`.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use pinion::Options;
use pinion_console::{report, signals};
use pinion_http::Gateway;
use pinion_serve::{Listener, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::flags::{AgentFlags, CommonFlags, HttpFlags};

/// A session takes about ten descriptors, and the usual limit is 1,024.
const WANTED_DESCRIPTORS: u64 = 65_536;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("sockets").multiple(true))]
pub struct Args {
    /// Also listen on a TCP address, such as 127.0.0.1:7700. Clients need the token. Non-loopback addresses require TLS
    #[arg(long, value_name = "ADDRESS", group = "sockets")]
    listen: Option<SocketAddr>,

    #[command(flatten)]
    http: HttpFlags,

    /// Connect stdin and stdout to the running server. If there is none, start one that exits when idle
    #[arg(long, conflicts_with_all = ["sockets", "public_url", "exit_when_idle"])]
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
    let (stop, folder, web) = (signals::listen()?, options.server_dir()?, args.http.web_options(&options));
    let tls = web.tls.as_ref().map(|(chain, key)| (&**chain, &**key));
    let scheme = if tls.is_some() { "tls" } else { "tcp" };
    let tcp = if let Some(address) = args.listen { Some(Listener::tcp(address, tls).await?) } else { None };
    let (mut server, gateway) = bind(options)?;
    (server.idle_timeout, server.exits_when_idle) =
        (Duration::from_secs(args.idle_timeout.into()), args.exit_when_idle);
    let wants_http = web.address.is_some() || web.public_url.is_some();
    let http = if wants_http { Some(gateway.listen(web).await?) } else { None };
    report(&format!("Serving at {}. Run `pinion attach` to open a session.", folder.join("socket").display()));
    for url in tcp.as_ref().and_then(Listener::address).map(|it| format!("{scheme}://{it}")).into_iter().chain(http) {
        report(&format!("Serving at {url} too, with the token in {}", folder.join("token").display()));
    }
    server.listeners.extend(tcp);
    server.offer_web(gateway);
    server.run(signals::stopped(&stop)).await;
    Ok(())
}

/// Makes this process the agent directory's server.
pub fn bind(options: Options) -> pinion_serve::Result<(Server, Gateway)> {
    let server = Server::bind(options)?;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = current.map(|current| current.max(WANTED_DESCRIPTORS.min(maximum.unwrap_or(u64::MAX))));
    _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });
    let gateway = Gateway::new(server.registry());
    Ok((server, gateway))
}

/// The sessions are in another process, so that they outlive the connection.
async fn relay(options: &Options) -> Result<()> {
    let arguments = std::env::args_os().skip(1).map(|it| if it == "--stdio" { "--exit-when-idle".into() } else { it });
    pinion_serve::start_server(&options.server_dir()?, arguments).await?;
    Ok(pinion_serve::relay(options.server_dir()?, tokio::io::stdin(), tokio::io::stdout()).await?)
}
