//! `pinion plugin call`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use pinion::Options;
use pinion::types::Content;

use crate::flags::Place;
use crate::output;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The plugin's .wasm file
    file: PathBuf,

    /// One of its tools
    tool: String,

    /// The arguments, as a JSON object
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,

    /// Grant more than naming a file does: all, a kind such as http, or one such as write:workspace
    #[arg(long = "grant", value_name = "LIST", value_delimiter = ',')]
    grants: Vec<String>,

    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let arguments =
        serde_json::from_str(&args.arguments).context(r#"The arguments must be JSON, such as '{"name": "Ada"}'"#)?;
    let options = Options { grants: args.grants, ..args.place.options()? };
    let result = pinion::call_tool(options, &args.file, &args.tool, arguments).await?;
    for part in &result.content {
        match part {
            Content::Text { text } => output::print_line(text)?,
            Content::Image(image) => output::print_line(&format!("[an image of type {}]", image.mime_type))?,
            Content::Unknown => {}
        }
    }
    Ok(if result.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
