//! The MCP client: a service that keeps the user's servers connected, and offers what they have.
//!
//! The host starts and reaches the servers, as named endpoints. All that is particular to MCP is here.

mod changes;
mod command;
mod connection;
mod consent;
mod elicitation;
mod fault;
mod hub;
mod link;
mod listing;
mod names;
mod offer;
mod prompts;
mod resources;
mod results;
mod server;
mod settings;
mod tool;

use std::rc::Rc;

use hub::Hub;
use pinion_sdk::concurrent::spawn;
use pinion_sdk::service::{self, Mail, Request, Service, Task};
use pinion_sdk::tool::{Failure, Output, Result};
use serde_json::Value;

struct Client;

impl Service for Client {
    async fn run() -> Result<()> {
        let hub = Hub::start()?;
        while let Some(mail) = service::next().await {
            match mail {
                Mail::Reloaded => hub.read_files()?,
                Mail::Request(request) => {
                    let hub = hub.clone();
                    spawn(async move { request.answer(serve(&hub, &request)).await }).detach();
                }
            }
        }
        hub.close().await;
        Ok(())
    }
}

async fn serve(hub: &Rc<Hub>, request: &Request) -> Result<Output> {
    let name = request.name.as_str();
    let arguments: Value = match &request.task {
        Task::Command(typed) if name == "mcp" => {
            return command::run(hub, typed).await.map(|()| Output::new(Vec::new()));
        }
        Task::Command(typed) => return prompts::run(hub, name, typed).await,
        Task::Event(_) => return Ok(Output::new(Vec::new())),
        Task::Call(json) => serde_json::from_str(json).map_err(Failure::new)?,
    };
    if resources::is_tool(name) {
        return resources::call(hub.servers(), name, &arguments, request.is_nested).await;
    }
    let (server, tool) = hub.tool(name).await.ok_or_else(|| Failure(format!("No server offers {name} any more.")))?;
    let progress = |text: &str| request.progress(Output::text(text));
    let result = server.ask(async |connection| connection.call(&tool, &arguments, &progress).await).await?;
    Ok(results::of_call(&server.name, result, request.is_nested))
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), service: Client }
