//! How the servers stand, in words and as JSON.

use pinion_sdk::concurrent::endpoints::Address;
use serde_json::{Value, json};

use crate::fault::Fault;
use crate::hub::Hub;
use crate::offer;
use crate::server::{Server, State};

const MAX_NAMED_TOOLS: usize = 50;
const NO_SERVERS: &str = "No MCP servers are configured. Run `pinion mcp add NAME -- COMMAND`, or edit mcp.json.";

/// The state's name in JSON, and in words.
fn state(server: &Server) -> (&'static str, &'static str) {
    match server.state() {
        State::Idle | State::Connecting => ("connecting", "connecting"),
        State::Connected(_) => ("connected", "connected"),
        State::Failed(Fault::Unauthorized(_)) if server.endpoint.borrow().is_signed_in.is_some() => {
            ("needs-auth", "requires sign-in")
        }
        State::Failed(_) => ("failed", "failed"),
        State::Disabled => ("disabled", "disabled"),
        State::Invalid(_) => ("invalid", "invalid"),
    }
}

fn error(server: &Server) -> Option<String> {
    match server.state() {
        State::Failed(fault @ Fault::Broken(_)) if server.is_program() => Some(format!(
            "{}\nIf the sandbox blocked it, allow more under \"sandbox\" in its mcp.json entry.",
            server.explain(&fault)
        )),
        State::Failed(fault) => Some(server.explain(&fault)),
        State::Invalid(problem) => Some(problem),
        _ => None,
    }
}

fn address(server: &Server) -> Option<String> {
    match &server.endpoint.borrow().address {
        Address::Program(address) | Address::Origin(address) => Some(address.clone()),
        Address::Invalid(_) => None,
    }
}

fn version(server: &Server) -> Option<String> {
    let State::Connected(connection) = server.state() else { return None };
    connection.link.version.borrow().clone()
}

pub fn line(server: &Server) -> String {
    let count = server.listing.borrow().as_ref().map(|listing| listing.tools.len());
    let tools = count.map(|count| format!(", {count} tool{}", if count == 1 { "" } else { "s" })).unwrap_or_default();
    let exposure = server.is_usable().then(|| format!(" (exposure: {})", server.settings.borrow().exposure.name()));
    format!("{}: {}{tools}{}", server.name, state(server).1, exposure.unwrap_or_default())
}

fn indented(heading: String, lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().fold(heading, |text, more| format!("{text}\n  {}", more.replace('\n', "\n  ")))
}

pub fn details(server: &Server) -> String {
    let facts = [address(server), version(server).map(|it| format!("MCP {it}")), server.endpoint.borrow().file.clone()];
    let facts = Some(facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")).filter(|facts| !facts.is_empty());
    let changes =
        server.changes.borrow().as_ref().map(|it| format!("Hidden from the model until you accept. {}", it.outline()));
    indented(line(server), facts.into_iter().chain(error(server)).chain(changes))
}

/// A name is followed by the tool's exposure where that differs from the server's.
fn tool_names(server: &Server) -> Vec<String> {
    let (settings, listing) = (server.settings.borrow(), server.listing.borrow().clone().unwrap_or_default());
    let marked = listing.tools.iter().map(|tool| match offer::exposure(&settings, tool) {
        exposure if exposure == settings.exposure => tool.name.clone(),
        exposure => format!("{} ({})", tool.name, exposure.name()),
    });
    marked.collect()
}

pub fn tools(server: &Server) -> String {
    let listing = server.listing.borrow().clone().unwrap_or_default();
    let log = if let State::Connected(connection) = server.state() { connection.link.log() } else { String::new() };
    let changes = server.changes.borrow().as_ref().map(|changes| changes.text()).unwrap_or_default();
    let notes = [
        ("Instructions", listing.instructions.clone()),
        ("Log", log),
        ("Hidden from the model until you accept", changes),
    ];
    let notes =
        notes.into_iter().filter(|(_, text)| !text.is_empty()).map(|(heading, text)| indented(heading.into(), [text]));
    let tools =
        tool_names(server).into_iter().zip(&listing.tools).map(|(name, it)| indented(name, [it.description.clone()]));
    [line(server)].into_iter().chain(tools).chain(notes).collect::<Vec<_>>().join("\n")
}

pub fn text(hub: &Hub) -> String {
    let describe = |server: &Server| {
        let names = tool_names(server);
        let more = if names.len() > MAX_NAMED_TOOLS { ", …" } else { "" };
        let tools = (!names.is_empty())
            .then(|| format!("Tools: {}{more}", names[..names.len().min(MAX_NAMED_TOOLS)].join(", ")));
        indented(details(server), tools)
    };
    let lines: Vec<_> =
        hub.servers().iter().map(|server| describe(server)).chain(hub.problems.borrow().clone()).collect();
    if lines.is_empty() { NO_SERVERS.into() } else { lines.join("\n") }
}

pub fn json(hub: &Hub) -> String {
    let describe = |server: &Server| {
        let (listing, endpoint) = (server.listing.borrow().clone().unwrap_or_default(), server.endpoint.borrow());
        json!({
            "name": server.name,
            "source": endpoint.file,
            "enabled": endpoint.is_enabled,
            "exposure": server.settings.borrow().exposure,
            "transport": address(server),
            "state": state(server).0,
            "protocolVersion": version(server),
            "tools": listing.tools.iter().map(|tool| tool.name.as_str()).collect::<Value>(),
            "awaitingConsent": server.changes.borrow().iter().flat_map(|it| it.tools()).map(|it| &*it.name).collect::<Value>(),
            "error": error(server),
        })
    };
    let servers: Value = hub.servers().iter().map(|server| describe(server)).collect();
    format!("{:#}", json!({"servers": servers, "errors": *hub.problems.borrow()}))
}
