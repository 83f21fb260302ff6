//! `--mode rpc`: pi's protocol. Commands come in on stdin, and responses and events go out, one JSON object on each line.

use std::process::ExitCode;
use std::sync::Arc;

use futures::StreamExt;
use pinion::Options;
use pinion::types::Event;
use pinion_rpc::{Record, Sink};

use super::lines::{self, Outgoing};
use crate::{output, signals};

pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let stop = signals::listen()?;
    let input = lines::incoming()
        .map(|line| serde_json::from_str(&line?).map_err(|cause| format!("The line is not JSON: {cause}.")));
    pinion_rpc::serve(options, input, Arc::new(Outgoing(stop.clone())), signals::stopped(&stop)).await?;
    Ok(stop.borrow().map_or(ExitCode::SUCCESS, Into::into))
}

impl Sink for Outgoing {
    fn events(&self, events: &[Event]) {
        self.write(events);
    }

    fn record(&self, record: Record) {
        if let Record::Error { error } = &record {
            output::report(error);
        }
        self.write(&[record]);
    }
}
