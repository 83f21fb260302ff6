//! The `tools` import.

use std::sync::Arc;
use std::time::Duration;

use pinion_types::{ToolCall, ToolDefinition};
use wasmtime::component::Accessor;

use super::{Answer, Host, apart, caller, error, invalid, wait};
use crate::bindings::wit::tools::{self, ListedGroup, ListedTool};
use crate::bindings::wit::types::{self, Error, ErrorKind};
use crate::exports::output;
use crate::instance::{Caller, Instance};
use crate::{Group, Right, ToolEntry, access};

const MAX_DEFINITION_BYTES: usize = 256 << 10;

impl tools::Host for Instance {
    fn available(&mut self) -> Answer<Vec<ListedTool>> {
        let listed = |access::ListedTool { tool, is_hidden, is_deferred, offer }| ListedTool {
            definition: output::lower_definition(tool.definition()),
            is_hidden,
            is_deferred,
            group: offer.as_ref().map(|(group, _)| group.name.clone()),
            extra: offer.and_then(|(group, index)| group.tools[index].extra.clone()),
        };
        Ok(self.caller.session().map(|session| session.tools().into_iter().map(listed).collect()))
    }

    fn built_ins(&mut self) -> Answer<Vec<tools::BuiltIn>> {
        let listed = |(ToolEntry { definition, summary, queue_by, .. }, is_spare)| tools::BuiltIn {
            definition: output::lower_definition(&definition),
            summary,
            queue_by,
            is_spare,
        };
        Ok(self.caller.session().map(|session| session.built_ins().into_iter().map(listed).collect()))
    }

    fn groups(&mut self) -> Answer<Vec<ListedGroup>> {
        let listed = |group: Arc<Group>| ListedGroup {
            name: group.name.clone(),
            description: group.description.clone(),
            instructions: group.instructions.clone(),
            is_loading: group.is_loading,
        };
        Ok(self.caller.session().map(|session| session.groups().into_iter().map(listed).collect()))
    }

    fn load(&mut self, names: Vec<String>) -> Answer<()> {
        let granted = self.caller.grants().named(Right::Context, "", "load tools for the model");
        Ok(granted.and_then(|()| self.caller.session()?.load_tools(names).map_err(invalid)))
    }

    fn add(&mut self, definition: types::ToolDefinition) -> Answer<()> {
        Ok(add(&self.caller, definition))
    }

    fn set_hidden(&mut self, name: String, hidden: bool) -> Answer<()> {
        let caller = &self.caller;
        Ok(caller.session().and_then(|session| {
            let tool =
                session.tools().into_iter().map(|listed| listed.tool).find(|tool| tool.definition().name == name);
            let tool = tool.ok_or_else(|| error(ErrorKind::NotFound, format!("There is no tool named {name:?}.")))?;
            if tool.plugin() != Some(&caller.plugin.manifest().name) {
                caller.grants().named(Right::Context, "", &format!("hide the tool {name}"))?;
            }
            session.set_hidden(&caller.plugin, &name, hidden);
            Ok(())
        }))
    }
}

fn add(caller: &Caller, definition: types::ToolDefinition) -> Result<(), Error> {
    let refused = |reason: String| invalid(format!("The tool cannot be added: {reason}."));
    caller.session()?.add_tool(&caller.plugin, checked_definition(definition).map_err(refused)?).map_err(refused)
}

/// An error is the end of a sentence.
pub(super) fn checked_definition(definition: types::ToolDefinition) -> Result<ToolDefinition, String> {
    let types::ToolDefinition { name, description, parameters } = definition;
    if description.len() + parameters.len() > MAX_DEFINITION_BYTES {
        return Err(format!("its definition is over {} KiB", MAX_DEFINITION_BYTES >> 10));
    }
    let definition = ToolDefinition { name, description, parameters: pinion_types::parse_storable(&parameters)? };
    crate::manifest::check_tool(&definition).map(|()| definition)
}

impl<T> tools::HostWithStore<T> for Host {
    async fn settled(store: &Accessor<T, Self>, groups: Vec<String>, timeout_ms: u64) -> wasmtime::Result<()> {
        let settling = caller(store).environment.services.upgrade().map(|services| services.settled(Some(groups)));
        if let Some(settling) = settling {
            _ = wait(store, tokio::time::timeout(Duration::from_millis(timeout_ms), settling)).await;
        }
        Ok(())
    }

    async fn call(store: &Accessor<T, Self>, name: String, arguments: String) -> Answer<types::ToolOutput> {
        let (caller, nesting) = (caller(store), store.with(|mut access| access.get().nesting.clone()));
        let original = caller.session().ok().and_then(|session| session.original(&caller.plugin, &name));
        let granted = match original {
            Some(_) => Ok(()),
            None => caller.grants().named(Right::Tools, &name, &format!("call the tool {name}")),
        };
        let prepared = granted.and_then(|()| {
            let arguments = pinion_types::parse_storable(&arguments)
                .map_err(|cause| invalid(format!("The arguments are not JSON: {cause}.")))?;
            let parent = caller.call_id.clone().unwrap_or_else(|| caller.plugin.manifest().name.clone());
            let id = format!("{parent}/{}", nesting.admit()?);
            Ok((
                caller.session()?,
                ToolCall { id, name, arguments, parent: Some(parent.into()), ..ToolCall::default() },
            ))
        });
        let (session, call) = match prepared {
            Ok(prepared) => prepared,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let running = apart(nesting.below(async move {
            match original {
                Some(tool) => tool.run(&ToolCall { parent: None, ..call }, Default::default()).await,
                None => session.call_tool(call).await,
            }
        }));
        Ok(Ok(output::lower(&wait(store, running).await?)))
    }
}
