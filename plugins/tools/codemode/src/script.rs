//! Runs one script: the engine, and the calls that it waits for.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use pinion_quickjs::Engine;
use pinion_sdk::clock::monotonic_ms;
use pinion_sdk::tool::{Call, Output, Result};
use pinion_sdk::{Content, concurrent};
use serde_json::{Value, json};

use crate::jobs::{Executor, Job};
use crate::options::Options;
use crate::printed::Printed;
use crate::store::Store;

const MAX_MEMORY_BYTES: usize = 256 << 20;
const MAX_RUNNING: usize = 32;
/// Queued jobs are outside the engine's memory, so they need a limit of their own.
const MAX_QUEUED_BYTES: usize = 32 << 20;
const MAX_ERROR_CHARS: usize = 4000;
const PROGRESS_BYTES: usize = 2000;

/// What `globals.js` asks for.
#[derive(serde::Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum HostCall {
    Text { text: String },
    Image { image: Option<Value> },
    Store { key: String, json: Option<String> },
    Load { key: String },
    AllTools,
    Start { id: u64, job: Job },
    End { error: Option<String> },
}

struct Script {
    executor: Rc<Executor>,
    printed: Printed,
    store: Store,
    /// Each job with its promise's id and its size.
    queued: VecDeque<(u64, Job, usize)>,
    queued_bytes: usize,
    timeout_ms: u64,
    deadline: u64,
    end: Option<std::result::Result<(), String>>,
}

impl Script {
    /// Gives a list with the answer, or an empty one for `undefined`.
    fn grant(&mut self, json: &str) -> std::result::Result<String, String> {
        if self.end.is_some() {
            return Err("The script has ended.".into());
        }
        match serde_json::from_str(json).map_err(|cause| format!("Invalid argument: {cause}."))? {
            HostCall::Text { text } => self.printed.add_text(&text).unwrap_or_else(|reason| self.fail(reason)),
            HostCall::Image { image } => self.printed.add_image(&image.unwrap_or_default())?,
            HostCall::Store { key, json } => self.store.set(key, json)?,
            HostCall::Load { key } => return Ok(format!("[{}]", self.store.get(&key)?.unwrap_or_default())),
            HostCall::AllTools => return Ok(json!([self.executor.catalog()?.briefs()]).to_string()),
            HostCall::Start { id, job } => {
                let bytes = json.len() + size_of::<Job>();
                self.queued.push_back((id, job, bytes));
                self.queued_bytes += bytes;
                if self.queued_bytes > MAX_QUEUED_BYTES {
                    self.fail("It started too many calls without waiting for any.".into());
                }
            }
            HostCall::End { error } => self.end = Some(error.map_or(Ok(()), Err)),
        }
        Ok("[]".into())
    }

    fn fail(&mut self, reason: String) {
        self.end.get_or_insert(Err(reason));
    }

    fn time_out(&mut self) {
        self.fail(format!("It ran for more than {} ms. Its first line can set timeout_ms.", self.timeout_ms));
    }

    fn has_ended(&mut self) -> bool {
        if monotonic_ms() >= self.deadline {
            self.time_out();
        }
        self.end.is_some()
    }

    fn take_queued(&mut self) -> Option<(u64, Job)> {
        let (id, job, bytes) = self.queued.pop_front()?;
        self.queued_bytes -= bytes;
        Some((id, job))
    }
}

pub async fn run(code: &str, options: Options, call: &Call) -> Result<Output> {
    let executor = Rc::new(Executor::new(&call.name));
    let script = Rc::new(RefCell::new(Script {
        executor: executor.clone(),
        printed: Printed::default(),
        store: Store::default(),
        queued: VecDeque::new(),
        queued_bytes: 0,
        timeout_ms: options.timeout_ms,
        deadline: monotonic_ms().saturating_add(options.timeout_ms),
        end: None,
    }));
    let driven = concurrent::timeout(options.timeout_ms, drive(code, &script, &executor, call)).await;
    let mut script = script.borrow_mut();
    match driven {
        Some(Ok(())) => {}
        Some(Err(reason)) => script.fail(reason),
        None => script.time_out(),
    }
    let end = script.end.take().unwrap_or(Ok(())).and_then(|()| script.store.save());
    let (mut text, images) = std::mem::take(&mut script.printed).finish(options.max_output_bytes());
    match &end {
        Err(reason) => {
            let gap = if text.is_empty() { "" } else { "\n\n" };
            text += &format!("{gap}The script failed. {}", reason.chars().take(MAX_ERROR_CHARS).collect::<String>());
        }
        Ok(()) if text.is_empty() && images.is_empty() => text = "(No output. Use return or text().)".into(),
        Ok(()) => {}
    }
    let output = Output::new((!text.is_empty()).then_some(Content::Text(text)).into_iter().chain(images).collect());
    Ok(executor.calls.borrow().add_to(if end.is_ok() { output } else { output.failed() }, true))
}

async fn drive(
    code: &str,
    script: &Rc<RefCell<Script>>,
    executor: &Executor,
    call: &Call,
) -> std::result::Result<(), String> {
    let (watched, asked) = (script.clone(), script.clone());
    // The instance ends with the call, which frees all at once.
    let engine = std::mem::ManuallyDrop::new(Engine::new(MAX_MEMORY_BYTES, move || watched.borrow_mut().has_ended())?);
    engine.define("__host", move |json| asked.borrow_mut().grant(&json))?;
    engine.run("globals.js", include_str!("globals.js"))?;
    engine.run("script.js", &format!("__run(async function () {{{code}\n}})"))?;

    let show = || {
        let so_far = Output::text(script.borrow().printed.latest(PROGRESS_BYTES));
        call.progress(executor.calls.borrow().add_to(so_far, false));
    };
    let mut running = FuturesUnordered::new();
    loop {
        engine.run_jobs(|| !script.borrow_mut().has_ended());
        if script.borrow_mut().has_ended() {
            return Ok(());
        }
        while running.len() < MAX_RUNNING
            && let Some((id, job)) = script.borrow_mut().take_queued()
        {
            running.push(async move { (id, executor.work(job, &show).await) });
        }
        let (id, outcome) = running.next().await.ok_or("It waits for a promise that nothing will settle.")?;
        let answer = match outcome {
            Ok(None) => json!({"id": id}),
            Ok(Some(value)) => json!({"id": id, "value": value}),
            Err(failure) => json!({"id": id, "failure": failure}),
        };
        engine.call("__settle", &answer.to_string())?;
    }
}
