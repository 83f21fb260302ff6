//! The `pinion` command. It parses arguments, and hands an `AgentSession` to a mode.

mod args;
mod commands;
mod flags;
mod parse;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use args::{Args, Mode};
use clap::CommandFactory;
use pinion::Engine;
use pinion_console::{exit_code, report};
use pinion_headless::{Prompt, Run, arguments, json, print, rpc};

fn main() -> ExitCode {
    if let Some(code) = pinion::remote::take_over() {
        return code;
    }
    let args = parse::process_arguments();
    // Once glibc has freed a block of this size, it keeps smaller ones for reuse. Replies and files need many such.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
    // The main thread drives the agent. A few workers serve signals and pipes, and load extensions side by side.
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    let code = runtime.map_err(Into::into).and_then(|runtime| {
        let code = runtime.block_on(run(args));
        // A blocked read of stdin, or a compilation that was aborted, is not worth waiting for.
        runtime.shutdown_background();
        pinion::remote::disconnect();
        code
    });
    code.unwrap_or_else(|error| {
        report(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

async fn run(args: Args) -> Result<ExitCode> {
    if let Some(command) = args.command {
        return command.run(Args::command).await;
    }
    if let Some((name, arguments)) = &args.plugin_subcommand {
        return exit_code(commands::of_plugin::run(args.options()?, name, arguments).await);
    }
    if let Some(session) = &args.export {
        return commands::sessions::export(&args.options()?, session, &args.messages).map(|()| ExitCode::SUCCESS);
    }
    if let Some(search) = &args.list_models {
        return exit_code(commands::list_models::run(&args.options()?, search));
    }
    if args.is_interactive() {
        let ((options, _remote), mut start) = (args.connected_options()?, args.start());
        // A served session would ignore any other flag, such as a stricter sandbox.
        if args.only_continues {
            start.served = commands::served::latest(&options).await;
        }
        return pinion_interface::run(options, args.terminal.overrides(), start).await;
    }
    ensure!(
        !args.resume,
        "--resume requires the terminal interface. Find the id with `pinion sessions`, then pass --session ID."
    );
    if let Mode::Rpc | Mode::Acp = args.mode {
        ensure!(
            args.messages.is_empty(),
            "This mode does not accept prompts or files as arguments. Send them on stdin."
        );
        // The editor names each session's folder, and shows the files of that one.
        ensure!(
            matches!(args.mode, Mode::Rpc) || args.remote.worktree.is_none(),
            "--worktree cannot be used with --mode acp. Open the worktree's folder in the editor instead."
        );
        let (options, _remote) = args.connected_options()?;
        return if let Mode::Rpc = args.mode { rpc::run(options).await } else { pinion_acp::run(options).await };
    }
    run_once(&args).await
}

/// Runs the prompts on the command line, with no screen.
async fn run_once(args: &Args) -> Result<ExitCode> {
    let (mut options, _remote) = args.connected_options()?;
    options.budget.spans_prompts = true;
    // The kernel frees the pool of instances sooner than dropping it would.
    options.engine = Some(Engine::for_one(&options));
    std::mem::forget(options.engine.clone());
    let run = Run::open(options)?;
    let session = run.session();
    let mut prompts = arguments::prompts(&session, &args.messages).await?;
    if prompts.is_empty() {
        let is_saved = session.with_tree(|tree, _| tree.is_saved());
        if args.name.is_some() && is_saved {
            return Ok(ExitCode::SUCCESS);
        }
        let also = if is_saved { ", and this lane of the session has no interrupted run to resume" } else { "" };
        ensure!(session.can_resume(), "No prompt given{also}. Example: pinion -p \"fix the failing test\"");
        prompts.push(Prompt::Resume);
    }
    // A change of session has to release the file of this one.
    drop(session);
    if let Mode::Json = args.mode { json::run(&run, prompts).await } else { print::run(&run, prompts).await }
}
