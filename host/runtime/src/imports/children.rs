//! The child agents of the `model` import.

use std::sync::Arc;

use tokio::sync::{Mutex, watch};
use wasmtime::component::{Accessor, Resource};

use super::fs::blocking;
use super::model::lower_usage;
use super::{Answer, Host, caller, invalid, shared, wait};
use crate::Right;
use crate::access::{Assignment, ChildReport};
use crate::bindings::wit::messages::ToolCall;
use crate::bindings::wit::model;
use crate::bindings::wit::types::Error;
use crate::instance::{Caller, Instance};

const MAX_PROMPT_BYTES: usize = 1 << 20;

/// The child is aborted when the last of these is dropped.
pub type ChildHandle = Arc<Mutex<watch::Receiver<ChildReport>>>;

pub(super) async fn start<T>(store: &Accessor<T, Host>, assignment: model::Assignment) -> Answer<ChildHandle> {
    let nesting = store.with(|mut access| access.get().nesting.clone());
    let checked = blocking(store, move |caller, _| granted(caller, assignment)).await?;
    let session = caller(store).session();
    let started = async move { session?.start_child(checked?).map_err(invalid) };
    Ok(async {
        nesting.admit()?;
        Ok(Arc::new(nesting.carry(started).await?.into()))
    }
    .await)
}

/// A plugin can hand on only what it may use itself.
fn granted(caller: &Caller, asked: model::Assignment) -> Result<Assignment, Error> {
    let model::Assignment { name, task, instructions, model, tools, folder, .. } = asked;
    caller.grants().named(Right::Model, "", "start a child agent")?;
    if task.trim().is_empty() || name.len() + task.len() + instructions.len() > MAX_PROMPT_BYTES {
        return Err(invalid(format!("A child agent needs a task, of {} MiB at most.", MAX_PROMPT_BYTES >> 20)));
    }
    let offered = caller.session()?.tools().into_iter().filter(|listed| !listed.is_hidden && !listed.is_deferred);
    let is_wanted =
        |name: &String| tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool.eq_ignore_ascii_case(name)));
    let mut names: Vec<_> = offered.map(|listed| listed.tool.definition().name.clone()).filter(is_wanted).collect();
    match tools {
        Some(_) => names
            .iter()
            .try_for_each(|name| caller.grants().named(Right::Tools, name, &format!("call the tool {name}")))?,
        None => names.retain(|name| caller.plugin.may(Right::Tools, name)),
    }
    let folder =
        folder.map(|folder| caller.readable(&folder).and_then(|_| caller.writable(folder.trim_end_matches('/'))));
    Ok(Assignment { name, task, instructions, model, tools: names, folder: folder.transpose()? })
}

impl model::HostChild for Instance {
    fn drop(&mut self, handle: Resource<ChildHandle>) -> wasmtime::Result<()> {
        self.release(handle)
    }
}

impl<T> model::HostChildWithStore<T> for Host {
    async fn next(store: &Accessor<T, Self>, handle: Resource<ChildHandle>) -> wasmtime::Result<model::Report> {
        let reports = shared(store, &handle)?;
        let mut reports = reports.lock().await;
        let has_ended = reports.borrow().ending.is_some();
        let is_gone = has_ended || wait(store, reports.changed()).await.is_err();
        let ChildReport { session, model, calls, last_calls, text, usage, ending } =
            reports.borrow_and_update().clone();
        let lower = |call: pinion_types::ToolCall| ToolCall {
            id: call.id,
            name: call.name,
            arguments: call.arguments.to_string(),
            signature: None,
        };
        Ok(model::Report {
            session,
            model,
            calls,
            last_calls: last_calls.into_iter().map(lower).collect(),
            text,
            usage: lower_usage(usage),
            cost: usage.cost.total,
            ending: ending.or_else(|| is_gone.then(|| model::Ending::Failed("It ended unexpectedly.".into()))),
            extra: None,
        })
    }
}
