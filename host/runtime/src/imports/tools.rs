//! The `tools` import.

use std::sync::Arc;

use pinion_types::{ToolCall, ToolDefinition};
use wasmtime::component::Accessor;

use super::{Answer, Host, apart, caller, error, invalid, wait};
use crate::Right;
use crate::bindings::wit::tools::{self, ListedTool};
use crate::bindings::wit::types::{self, Error, ErrorKind};
use crate::exports::output;
use crate::instance::{Caller, Instance};

const MAX_DEFINITION_BYTES: usize = 64 << 10;

impl tools::Host for Instance {
    fn available(&mut self) -> Answer<Vec<ListedTool>> {
        let listed = |(tool, is_hidden): (Arc<crate::PluginTool>, _)| ListedTool {
            definition: output::lower_definition(&tool.entry().definition),
            is_hidden,
        };
        Ok(self.caller.session().map(|session| session.tools().into_iter().map(listed).collect()))
    }

    fn add(&mut self, definition: types::ToolDefinition) -> Answer<()> {
        Ok(add(&self.caller, definition))
    }

    fn set_hidden(&mut self, name: String, hidden: bool) -> Answer<()> {
        let caller = &self.caller;
        Ok(caller.session().and_then(|session| {
            let tool = session.tools().into_iter().find(|(tool, _)| tool.entry().definition.name == name);
            let (tool, _) =
                tool.ok_or_else(|| error(ErrorKind::NotFound, format!("There is no tool named {name:?}.")))?;
            if tool.plugin().manifest().name != caller.plugin.manifest().name {
                caller.grants().named(Right::Context, "", &format!("hide the tool {name}"))?;
            }
            session.set_hidden(&caller.plugin, &name, hidden);
            Ok(())
        }))
    }
}

fn add(
    caller: &Caller,
    types::ToolDefinition { name, description, parameters }: types::ToolDefinition,
) -> Result<(), Error> {
    let refused = |reason: String| invalid(format!("The tool cannot be added: {reason}."));
    if description.len() + parameters.len() > MAX_DEFINITION_BYTES {
        return Err(refused(format!("its definition is over {} KiB", MAX_DEFINITION_BYTES >> 10)));
    }
    let definition =
        ToolDefinition { name, description, parameters: pinion_types::parse_storable(&parameters).map_err(refused)? };
    crate::manifest::check_tool(&definition).map_err(refused)?;
    caller.session()?.add_tool(&caller.plugin, definition).map_err(refused)
}

impl<T> tools::HostWithStore<T> for Host {
    async fn call(store: &Accessor<T, Self>, name: String, arguments: String) -> Answer<types::ToolOutput> {
        let (caller, nesting) = (caller(store), store.with(|mut access| access.get().nesting.clone()));
        let prepared = caller.grants().named(Right::Tools, &name, &format!("call the tool {name}")).and_then(|()| {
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
        let running = apart(nesting.below(async move { session.call_tool(call).await }));
        Ok(Ok(output::lower(&wait(store, running).await?)))
    }
}
