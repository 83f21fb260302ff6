//! The `pinion` command. It parses arguments, and hands an `AgentSession` to a mode.

mod args;
mod commands;
mod input;
mod modes;
mod output;
mod place;
mod signals;

use std::process::ExitCode;

use args::{Args, Mode};
use pinion::AgentSession;

fn main() -> ExitCode {
    let args = Args::from_process();
    // One worker is enough to keep signals and pipes served while the main thread drives the agent.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let code = runtime.map_err(Into::into).and_then(|runtime| {
        let code = runtime.block_on(run(args));
        // A blocked read of stdin, or a compilation that was aborted, is not worth waiting for.
        runtime.shutdown_background();
        code
    });
    code.unwrap_or_else(|error| {
        output::report(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

async fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(command) = args.command {
        return command.run().await;
    }
    if let Some(session) = &args.export {
        return commands::export::run(&args.options()?, session, &args.messages).map(|()| ExitCode::SUCCESS);
    }
    let session = AgentSession::open(args.options()?)?;
    let mut prompts: Vec<_> = input::prompts(&session, &args.messages).await?.into_iter().map(Some).collect();
    if prompts.is_empty() {
        if args.name.is_some() && session.with_tree(|tree, _| tree.is_saved()) {
            return Ok(ExitCode::SUCCESS);
        }
        anyhow::ensure!(
            session.agent().can_resume(),
            "There is no prompt. Give one, as in: pinion -p \"fix the failing test\""
        );
        prompts.push(None);
    }
    match args.mode {
        Mode::Text => modes::print::run(&session, prompts).await,
        Mode::Json => modes::json::run(&session, prompts).await,
    }
}
