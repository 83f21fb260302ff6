//! `pinion plugin`: what a plugin's author needs.

mod build;
mod call;
mod denials;
mod inspect;
mod new;
mod templates;
mod toolchain;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Start a plugin in a new folder
    New(new::Args),
    /// Build a plugin's folder into NAME.wasm
    Build(build::Args),
    /// Run one of a plugin's tools, with no model
    Call(call::Args),
    /// Show what a plugin offers and asks for, without running it
    Inspect(inspect::Args),
    /// List what plugins tried to do without a grant
    Denials(denials::Args),
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let done = match args.action {
        Action::New(args) => new::run(args),
        Action::Build(args) => build::run(args),
        Action::Call(args) => return call::run(args).await,
        Action::Inspect(args) => inspect::run(args),
        Action::Denials(args) => denials::run(args),
    };
    done.map(|()| ExitCode::SUCCESS)
}
