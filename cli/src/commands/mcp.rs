//! `pinion mcp`. It changes `mcp.json` itself, and leaves all that takes a connection to the plugin's `/mcp`.

use std::time::Duration;

use anyhow::{Context, Result};
use pinion::{Options, Scope};
use pinion_console::print_line;
use serde_json::{Map, Value, json};

use super::of_plugin;
use crate::flags::CommonFlags;

const LIST: &str = "mcp";

#[derive(Debug, clap::Args)]
#[command(mut_args(|arg| arg.global(true)))]
pub struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Add or replace a server in mcp.json, without starting it
    Add {
        #[command(flatten)]
        server: Server,

        #[command(flatten)]
        entry: Box<Entry>,
    },
    /// Connect to each server and show its status and tools. Fails if any is unavailable
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Show a server's tool descriptions and any changes awaiting approval
    Tools(Server),
    /// Accept a server's changed descriptions and new tools, which are hidden until accepted
    Accept(Server),
    /// Remove a server from mcp.json. Its sign-in is kept
    Remove(Server),
    /// Sign in to a server in the browser
    Login {
        #[command(flatten)]
        server: Server,

        /// Give up after this long
        #[arg(long, value_name = "SECONDS", default_value_t = 300)]
        timeout: u64,
    },
    /// Remove a server's saved tokens
    Logout(Server),
}

#[derive(Debug, clap::Args)]
struct Server {
    /// Server name (letters, digits, _ and -)
    name: String,

    /// Use this project's mcp.json
    #[arg(short, long)]
    local: bool,
}

#[derive(Debug, clap::Args)]
struct Entry {
    /// The program and its arguments. Put -- before it
    #[arg(trailing_var_arg = true, required_unless_present = "url", conflicts_with = "url")]
    command: Vec<String>,

    /// Set an environment variable for the program. Can be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, conflicts_with = "url")]
    env: Vec<(String, String)>,

    /// Working directory of the program
    #[arg(long, value_name = "DIR", conflicts_with = "url")]
    cwd: Option<String>,

    /// URL of a streamable HTTP server
    #[arg(long)]
    url: Option<String>,

    /// Send this header with each request. Can be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair, conflicts_with = "command")]
    header: Vec<(String, String)>,

    /// Environment variable to read the bearer token from
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    bearer_token_env_var: Option<String>,

    /// Id of an OAuth client registered with the server
    #[arg(long, value_name = "ID", conflicts_with = "command")]
    oauth_client_id: Option<String>,

    /// OAuth client secret, or ${VARIABLE}
    #[arg(long, value_name = "SECRET", requires = "oauth_client_id")]
    oauth_client_secret: Option<String>,

    /// Port for the OAuth callback
    #[arg(long, value_name = "PORT", conflicts_with = "command")]
    oauth_callback_port: Option<u16>,

    /// Client name to register with, instead of pinion
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    oauth_client_name: Option<String>,

    /// How the server's tools are exposed to the model [default: codemode]
    #[arg(long, value_parser = ["codemode", "deferred", "direct", "hidden"])]
    exposure: Option<String>,

    /// One-sentence description of the server, for the model
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn without_empty(mut object: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !is_empty(value)));
    object
}

impl Entry {
    fn fields(self) -> Value {
        let object =
            |pairs: Vec<(String, String)>| Map::from_iter(pairs.into_iter().map(|(name, value)| (name, value.into())));
        let bearer = self.bearer_token_env_var.map(|name| ("Authorization".into(), format!("Bearer ${{{name}}}")));
        let oauth = json!({
            "clientId": self.oauth_client_id,
            "clientSecret": self.oauth_client_secret,
            "callbackPort": self.oauth_callback_port,
            "clientName": self.oauth_client_name,
        });
        without_empty(json!({
            "command": self.command.first(),
            "args": self.command.get(1..),
            "env": object(self.env),
            "cwd": self.cwd,
            "url": self.url,
            "headers": object(self.header.into_iter().chain(bearer).collect()),
            "oauth": without_empty(oauth),
            "exposure": self.exposure,
            "description": self.description,
        }))
    }
}

impl Server {
    fn scope(&self) -> Scope {
        if self.local { Scope::Project } else { Scope::Global }
    }

    fn command(&self, options: &Options, action: &str) -> Result<String> {
        if self.local {
            pinion::require_endpoint(&options.context()?, Scope::Project, LIST, &self.name)?;
        }
        Ok(format!("{action} {}", self.name))
    }
}

pub async fn run(args: Args) -> Result<()> {
    let options = args.common.options()?;
    match args.action {
        Action::Add { server, entry } => {
            let file =
                pinion::save_endpoint(&options.context()?, server.scope(), LIST, &server.name, Some(entry.fields()))?;
            let trust = if server.local { " It is used only if this project is trusted." } else { "" };
            let (name, file) = (server.name, file.display());
            Ok(print_line(&format!("Saved {name} in {file}.{trust} Check it with `pinion mcp list`."))?)
        }
        Action::Remove(server) => {
            let file = pinion::save_endpoint(&options.context()?, server.scope(), LIST, &server.name, None)?;
            Ok(print_line(&format!("Removed {} from {}.", server.name, file.display()))?)
        }
        Action::List { json } => of_plugin::run(options.clone(), LIST, if json { "list --json" } else { "list" }).await,
        Action::Tools(server) => of_plugin::run(options.clone(), LIST, &server.command(&options, "tools")?).await,
        Action::Accept(server) => of_plugin::run(options.clone(), LIST, &server.command(&options, "accept")?).await,
        Action::Logout(server) => of_plugin::run(options.clone(), LIST, &server.command(&options, "logout")?).await,
        Action::Login { server, timeout } => {
            let command = server.command(&options, "login")?;
            let done =
                tokio::time::timeout(Duration::from_secs(timeout), of_plugin::run(options.clone(), LIST, &command))
                    .await;
            done.ok()
                .with_context(|| format!("The sign-in timed out after {timeout} s. Use --timeout to wait longer."))?
        }
    }
}
