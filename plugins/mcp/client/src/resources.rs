//! The three tools that reach the resources of all servers.

use std::rc::Rc;

use futures_util::future::join_all;
use pinion_sdk::concurrent::timeout;
use pinion_sdk::service::{self, Group, OfferedTool};
use pinion_sdk::tool::{Failure, Output, Result};
use pinion_sdk::{Content, ToolDefinition, ui};
use serde_json::{Value, json};

use crate::server::{self, Server};
use crate::settings::Exposure;
use crate::{listing, results};

const GROUP: &str = "mcp_resources";
const LIST: &str = "list_mcp_resources";
const LIST_TEMPLATES: &str = "list_mcp_resource_templates";
const READ: &str = "read_mcp_resource";
/// The wait for servers that are still connecting.
const CONNECT_TIMEOUT_MS: u64 = 15_000;

pub fn is_tool(name: &str) -> bool {
    [LIST, LIST_TEMPLATES, READ].contains(&name)
}

fn is_open(server: &Server) -> bool {
    server.is_usable()
        && server.settings.borrow().exposure != Exposure::Hidden
        && server.listing.borrow().as_ref().is_some_and(|listing| listing.has_resources)
}

/// Returns `None` if no server has resources.
pub fn are_deferred(servers: &[Rc<Server>]) -> Option<bool> {
    let servers = servers.iter().filter(|server| is_open(server));
    servers.map(|server| server.settings.borrow().exposure != Exposure::Direct).min()
}

pub fn publish(is_deferred: Option<bool>) {
    let Some(is_deferred) = is_deferred else { return service::withdraw(GROUP) };
    let text = json!({"type": "string"});
    let paged = json!({"type": "object", "properties": {"server": text, "cursor": text}});
    let one = json!({"type": "object", "properties": {"server": text, "uri": text}, "required": ["server", "uri"]});
    let tools = [
        (LIST, "List the resources of all MCP servers, or one page of one server's.", &paged),
        (LIST_TEMPLATES, "List the URI templates of all MCP servers, or one page of one server's.", &paged),
        (READ, "Read a resource of an MCP server.", &one),
    ];
    let offer = |(name, description, parameters): (&str, &str, &Value)| OfferedTool {
        summary: None,
        queue_by: None,
        definition: ToolDefinition {
            name: name.into(),
            description: description.into(),
            parameters: parameters.to_string(),
        },
        is_deferred,
        extra: Some(json!({"annotations": {"readOnlyHint": true}}).to_string()),
    };
    let group = Group {
        name: GROUP.into(),
        description: String::new(),
        instructions: String::new(),
        tools: tools.map(offer).into(),
        commands: Vec::new(),
        needs: Vec::new(),
        hears: Vec::new(),
        additions: None,
        is_loading: false,
    };
    service::publish(&group).unwrap_or_else(|refusal| vec![refusal.message]).iter().for_each(ui::warn);
}

pub async fn call(all: Vec<Rc<Server>>, tool: &str, arguments: &Value, is_nested: bool) -> Result<Output> {
    let named = arguments["server"]
        .as_str()
        .filter(|name| !name.is_empty())
        .map(|name| server::find(&all, name))
        .transpose()?;
    let mut servers = named.clone().map_or(all, |server| vec![server]);
    timeout(CONNECT_TIMEOUT_MS, join_all(servers.iter().map(|server| server.settled()))).await;
    servers.retain(|server| is_open(server));
    let (method, field) =
        if tool == LIST { ("resources/list", "resources") } else { ("resources/templates/list", "resourceTemplates") };
    let value = match named {
        Some(server) if servers.is_empty() => {
            return Err(Failure(format!("The server {} offers no resources.", server.name)));
        }
        Some(server) if tool == READ => return read(&server, &arguments["uri"], is_nested).await,
        None if tool == READ => return Err(Failure::new("Specify the server that has the resource.")),
        Some(server) => {
            let params =
                arguments.get("cursor").filter(|it| *it != "").map_or(json!({}), |cursor| json!({"cursor": cursor}));
            let page = server.ask(async |connection| connection.read(method, params.clone()).await).await?;
            let items: Value =
                page[field].as_array().into_iter().flatten().filter_map(|it| shown(&server, it)).collect();
            let mut value = json!({"server": server.name, field: items});
            listing::next_cursor(&page).into_iter().for_each(|cursor| value["nextCursor"] = cursor.into());
            value
        }
        None => list_all(&servers, method, field).await,
    };
    let output = results::output(vec![Content::Text(value.to_string())], is_nested);
    Ok(if is_nested { output.with_value(value) } else { output })
}

async fn list_all(servers: &[Rc<Server>], method: &str, field: &str) -> Value {
    let lists = servers.iter().map(|server| {
        server.ask(async |connection| {
            let mut items = Vec::new();
            listing::each(connection, method, field, |item| items.extend(shown(server, &item))).await.map(|()| items)
        })
    });
    let (mut items, mut errors) = (Vec::new(), Vec::new());
    for list in join_all(lists).await {
        list.map_or_else(|Failure(error)| errors.push(error), |list| items.extend(list));
    }
    if errors.is_empty() { json!({field: items}) } else { json!({field: items, "errors": errors}) }
}

/// Pages for a browser, and icons, are of no use to the model.
fn shown(server: &Server, item: &Value) -> Option<Value> {
    let text = |field: &str| item[field].as_str().unwrap_or_default();
    let is_page = [text("uri"), text("uriTemplate")].iter().any(|uri| uri.starts_with("ui://"));
    let fields = item.as_object().filter(|_| !is_page && !text("mimeType").contains("profile=mcp-app"))?;
    let kept = fields.iter().filter(|(field, _)| !matches!(field.as_str(), "icons" | "_meta" | "server"));
    Some(
        [("server".into(), server.name.as_str().into())]
            .into_iter()
            .chain(kept.map(|(field, value)| (field.clone(), value.clone())))
            .collect::<serde_json::Map<_, _>>()
            .into(),
    )
}

async fn read(server: &Server, uri: &Value, is_nested: bool) -> Result<Output> {
    let result = server.ask(async |connection| connection.read("resources/read", json!({"uri": uri})).await).await?;
    let contents = result["contents"].as_array().into_iter().flatten();
    let wanted = contents.filter(|piece| !is_nested || piece["text"].is_string());
    let output = results::output(results::pieces(&server.name, wanted), is_nested);
    Ok(match is_nested {
        true => output.with_value(json!({"server": server.name, "uri": uri, "contents": result["contents"]})),
        false => output,
    })
}
