//! Spreads a batch of pinion's over many machines with Temporal.
//!
//! A run is a folder of numbered jobs on a file system that all machines share. Temporal only decides which number runs
//! where and when, so prompts, results and keys never reach it. The price is the shared file system.
//!
//! This program knows pinion only as a command. That keeps Temporal's SDK out of pinion's build.

mod activity;
mod args;
mod connection;
mod job;
mod process;
mod progress;
mod submit;
mod worker;
mod workflow;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Command;

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Worker(args) => worker::serve(args).await,
        Command::Submit(args) => submit::while_parent_lives(submit::submit(args)).await,
        Command::Cancel(args) => submit::while_parent_lives(submit::cancel(args)).await,
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            note(format!("{error:#}").replace('\n', " "));
            ExitCode::FAILURE
        }
    }
}

/// Prints a line on stderr. Unlike `eprintln!` it does not panic when the reader has gone.
fn note(message: impl std::fmt::Display) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("pinion-fleet: {message}\n").as_bytes());
}
