//! `--mode rpc`: pi's protocol. Commands come in on stdin, and responses and events go out, one JSON object on each
//! line.

use std::process::ExitCode;
use std::sync::Arc;

use futures::StreamExt;
use pinion::Options;
use pinion::types::Event;
use pinion_console::{report, signals};
use pinion_rpc::{Envelope, Input, Record, Sink};

use crate::json_lines::{self, Outgoing, Refused};

/// Serves one program until stdin ends or a signal comes.
pub async fn run(options: Options) -> anyhow::Result<ExitCode> {
    let stop = signals::listen()?;
    let input = json_lines::incoming().map(|line| {
        let line = line.map_err(|Refused { envelope, problem }| Input::refuse(envelope, problem))?;
        let not_json = |cause| Input::refuse(Envelope::default(), format!("The line is not valid JSON: {cause}."));
        let record = serde_json::from_str(&line).map_err(not_json)?;
        drop(line);
        Input::read(&record)
    });
    pinion_rpc::serve(options, input, Arc::new(Outgoing(stop.clone())), signals::stopped(&stop)).await?;
    Ok(stop.borrow().map_or(ExitCode::SUCCESS, Into::into))
}

impl Sink for Outgoing {
    fn events(&self, events: &[Event]) {
        self.write(events);
    }

    fn record(&self, record: Record) {
        if let Record::Error { error } = &record {
            report(error);
        }
        self.write(&[record]);
    }
}
