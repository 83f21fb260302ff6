//! The flags with which a client names a server, and a session in it.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pinion::Options;
use pinion_serve::{Address, Client, Target};

const TOKEN_VARIABLE: &str = "PINION_SERVER_TOKEN";

#[derive(Debug, clap::Args)]
pub struct ServerFlags {
    /// tcp://HOST:PORT or tls://HOST:PORT, with the token in $PINION_SERVER_TOKEN [default: the agent directory's socket]
    #[arg(long, value_name = "ADDRESS", help_heading = "Server")]
    server: Option<String>,

    /// A shell command whose stdin and stdout lead to the server, such as "ssh HOST pinion serve --stdio"
    #[arg(long, value_name = "COMMAND", conflicts_with = "server", help_heading = "Server")]
    via: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct SessionFlags {
    /// Begin a new session
    #[arg(long, conflicts_with = "session")]
    new: bool,

    /// The session's folder [default: this one, or with --server and --via the server's]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

impl ServerFlags {
    /// Whether the server is known to have the same files as this process.
    pub fn is_near(&self) -> bool {
        self.server.is_none() && self.via.is_none()
    }

    pub async fn connect(&self, options: &Options) -> Result<Client> {
        let address = match (&self.via, self.server.as_ref().map(|address| address.split_once("://"))) {
            (Some(command), _) => Address::Command(command.clone()),
            (None, None) => Address::local(options)?,
            (None, Some(Some((scheme @ ("tcp" | "tls"), rest)))) => {
                let token = std::env::var(TOKEN_VARIABLE).ok().context(format!(
                    "Set {TOKEN_VARIABLE} to what the file server/token in the server's agent directory holds."
                ))?;
                Address::Tcp {
                    host_and_port: rest.trim_end_matches('/').into(),
                    token: token.trim().into(),
                    tls: scheme == "tls",
                }
            }
            (None, Some(_)) => bail!("--server takes tcp://HOST:PORT or tls://HOST:PORT. For ssh, use --via."),
        };
        Ok(Client::connect(address).await?)
    }
}

impl SessionFlags {
    pub fn target(&self, session: Option<String>, options: &Options, is_near: bool) -> Target {
        let near = || options.resolve(self.workspace.as_ref().unwrap_or(&options.workspace));
        let workspace = if is_near { Some(near()) } else { self.workspace.clone() };
        Target { session, new: self.new, workspace, trust_project: options.trust_project }
    }
}
