//! `pinion plugin`: what a plugin's author needs.

mod inspect;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Subcommand;
use pinion::Options;
use pinion::types::Content;
use pinion_authoring::{Kind, Language};
use pinion_console::print_line;

use crate::flags::WithCommon;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Create a plugin in a new folder
    New(NewArgs),
    /// Build a plugin's folder into NAME.wasm
    Build {
        /// The plugin's folder
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Run one of a plugin's tools without a model
    Call(WithCommon<CallArgs>),
    /// Show what a plugin provides and the permissions it requests, without running it
    Inspect(inspect::Args),
    /// List plugin actions that were denied
    Denials(WithCommon<inspect::DenialsArgs>),
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let done = match args.action {
        Action::New(args) => new(args),
        Action::Build { folder } => {
            let (file, bytes) = pinion_authoring::build(&folder)?;
            Ok(print_line(&format!("Built {} ({} KB).", file.display(), bytes.div_ceil(1000)))?)
        }
        Action::Call(args) => return call(args.common.options()?, args.own).await,
        Action::Inspect(args) => inspect::run(args),
        Action::Denials(args) => inspect::denials(args.common.options()?, args.own),
    };
    done.map(|()| ExitCode::SUCCESS)
}

#[derive(Debug, clap::Args)]
struct NewArgs {
    /// The name of the plugin and of its folder
    #[arg(value_parser = plugin_name)]
    name: String,

    /// Kind of plugin
    #[arg(long, default_value = "tool")]
    kind: Kind,

    /// Language of the plugin
    #[arg(long = "lang", value_name = "LANGUAGE", default_value = "rust")]
    language: Language,
}

/// A manifest would take a digit first, but cargo does not.
fn plugin_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_plain && name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        Ok(name.into())
    } else {
        Err("use up to 64 of A-Z, a-z, 0-9, `_` and `-`, and start with a letter")
    }
}

fn new(NewArgs { name, kind, language }: NewArgs) -> Result<()> {
    let (source, first_step) = pinion_authoring::create(&name, kind, language)?;
    let try_it = match kind {
        Kind::Tool => format!(r#"pinion plugin call {name}.wasm {name} '{{"name": "Ada"}}'"#),
        Kind::Provider => format!("pinion -e {name}.wasm --model {name}/echo -p hello"),
        Kind::Compaction => {
            format!(r#"pinion -e {name}.wasm -p hello  # with "compaction": {{"strategy": "{name}"}} in settings.json"#)
        }
        Kind::Hooks => format!(r#"pinion -e {name}.wasm -p "read .env""#),
    };
    Ok(print_line(&format!(
        "Created {name}/. Its code is in {source} and its manifest in plugin.json. Next:\n  cd {name}\n  \
         {first_step}\n  pinion plugin build\n  {try_it}"
    ))?)
}

#[derive(Debug, clap::Args)]
struct CallArgs {
    /// The plugin's .wasm file
    file: PathBuf,

    /// The tool to run
    tool: String,

    /// The arguments, as a JSON object
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,

    /// Grant extra permissions: all, a kind such as http, or a single one such as write:workspace
    #[arg(long = "grant", value_name = "LIST", value_delimiter = ',')]
    grants: Vec<String>,
}

async fn call(options: Options, args: CallArgs) -> Result<ExitCode> {
    let arguments =
        serde_json::from_str(&args.arguments).context(r#"The arguments must be JSON, such as '{"name": "Ada"}'"#)?;
    let options = Options { grants: args.grants, ..options };
    let result = pinion::call_tool(options, &args.file, &args.tool, arguments).await?;
    for part in &result.content {
        match part {
            Content::Text { text } => print_line(text)?,
            Content::Image(image) => print_line(&format!("[an image of type {}]", image.mime_type))?,
            Content::Unknown => {}
        }
    }
    Ok(if result.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
