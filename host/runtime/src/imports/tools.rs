//! The `tools` import.

use std::sync::Arc;
use std::time::Duration;

use pinion_types::{ToolCall, ToolDefinition};
use wasmtime::component::Accessor;

use super::{Answer, Host, caller, error, in_own_task, nesting, wait};
use crate::bindings::wit::tools::{self, ListedGroup, ListedTool};
use crate::bindings::wit::types::{self, ErrorKind};
use crate::exports::output;
use crate::instance::Instance;
use crate::{Group, Right, ToolEntry, access};

const MAX_DEFINITION_BYTES: usize = 256 << 10;

impl tools::Host for Instance {
    fn available(&mut self) -> Answer<Vec<ListedTool>> {
        let listed = |access::ListedTool { tool, is_hidden, is_deferred, source }| ListedTool {
            definition: output::lower_definition(tool.definition()),
            is_hidden,
            is_deferred,
            group: source.as_ref().map(|(group, _)| group.name.clone()),
            extra: source.and_then(|(group, index)| group.tools[index].extra.clone()),
        };
        Ok(self.caller.session()?.tools().into_iter().map(listed).collect())
    }

    fn built_ins(&mut self) -> Answer<Vec<tools::BuiltIn>> {
        let listed = |(ToolEntry { definition, summary, queue_by, .. }, is_spare)| tools::BuiltIn {
            definition: output::lower_definition(&definition),
            summary,
            queue_by,
            is_spare,
        };
        Ok(self.caller.session()?.built_ins().into_iter().map(listed).collect())
    }

    fn groups(&mut self) -> Answer<Vec<ListedGroup>> {
        let listed = |group: Arc<Group>| ListedGroup {
            name: group.name.clone(),
            description: group.description.clone(),
            instructions: group.instructions.clone(),
            is_loading: group.is_loading,
        };
        Ok(self.caller.session()?.groups().into_iter().map(listed).collect())
    }

    fn load(&mut self, names: Vec<String>) -> Answer<()> {
        self.caller.require(Right::Context, "", "load tools for the model")?;
        Ok(self.caller.session()?.load_tools(names)?)
    }

    fn add(&mut self, definition: types::ToolDefinition) -> Answer<()> {
        let session = self.caller.session()?;
        let added = checked_definition(definition).and_then(|tool| session.add_tool(&self.caller.plugin, tool));
        Ok(added.map_err(|reason| format!("The tool cannot be added: {reason}."))?)
    }

    fn set_hidden(&mut self, name: String, hidden: bool) -> Answer<()> {
        let (caller, session) = (&self.caller, self.caller.session()?);
        let tool = session.tools().into_iter().map(|listed| listed.tool).find(|tool| tool.definition().name == name);
        let tool = tool.ok_or_else(|| error(ErrorKind::NotFound, format!("There is no tool named {name:?}.")))?;
        if tool.plugin() != Some(caller.plugin.name()) {
            caller.require(Right::Context, "", &format!("hide the tool {name}"))?;
        }
        session.set_hidden(&caller.plugin, &name, hidden);
        Ok(())
    }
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
        let (caller, nesting) = (caller(store), nesting(store));
        let original = caller.session().ok().and_then(|session| session.original(&caller.plugin, &name));
        if original.is_none() {
            caller.require_tool(&name)?;
        }
        let arguments = pinion_types::parse_storable(&arguments)
            .map_err(|cause| format!("The arguments are not JSON: {cause}."))?;
        let parent = caller.call_id.as_deref().unwrap_or(caller.plugin.name());
        let (id, session) = (format!("{parent}/{}", nesting.admit()?), caller.session()?);
        let call = ToolCall { id, name, arguments, parent: Some(parent.into()), ..ToolCall::default() };
        let running = in_own_task(nesting.below(async move {
            match original {
                Some(tool) => tool.run(&ToolCall { parent: None, ..call }, Default::default()).await,
                None => session.call_tool(call).await,
            }
        }));
        Ok(output::lower(&wait(store, running).await?))
    }
}
