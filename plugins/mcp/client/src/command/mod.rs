//! `/mcp`, which `pinion mcp` also runs.

mod menu;
mod status;

use std::rc::Rc;

use futures_util::future::join_all;
use pinion_sdk::concurrent::{endpoints, timeout};
use pinion_sdk::tool::{Failure, Result};
use pinion_sdk::ui;
use serde_json::Value;

use crate::hub::Hub;
use crate::server::{Server, State};

const USAGE: &str = "Usage: /mcp [tools|accept|login|logout|reconnect|enable|disable SERVER]";
/// In a session, the list does not wait long for a server that hangs.
const LIST_TIMEOUT_MS: u64 = 5000;
/// The host takes no notice of much more.
const NOTICE_BYTES: usize = 200 << 10;

pub async fn run(hub: &Rc<Hub>, typed: &str) -> Result<()> {
    match typed.split_whitespace().collect::<Vec<_>>()[..] {
        [] if ui::is_terminal() && !hub.servers().is_empty() => menu::run(hub).await,
        [] | ["list"] => list(hub, status::text).await,
        ["list", "--json"] => list(hub, status::json).await,
        [action, name] => act(hub, action, &*hub.server(name)?).await,
        _ => Err(Failure::new(USAGE)),
    }
}

async fn list(hub: &Hub, format: fn(&Hub) -> String) -> Result<()> {
    let servers = hub.servers();
    servers.iter().filter(|_| !hub.has_session).for_each(|server| server.wake());
    let timeout_ms = if hub.has_session { LIST_TIMEOUT_MS } else { u32::MAX.into() };
    timeout(timeout_ms, join_all(servers.iter().map(|server| server.settled()))).await;
    show(&format(hub));
    let has_failed = servers.iter().any(|server| matches!(server.state(), State::Failed(_) | State::Invalid(_)));
    match !hub.has_session && (has_failed || !hub.problems.borrow().is_empty()) {
        true => Err(Failure::new("Some servers are unavailable.")),
        false => Ok(()),
    }
}

fn show(mut text: &str) {
    while !text.is_empty() {
        let most = text.floor_char_boundary(NOTICE_BYTES);
        let end = text[..most].rfind('\n').filter(|end| *end > 0 && most < text.len()).unwrap_or(most);
        ui::notify(&text[..end]);
        text = text[end..].trim_start_matches('\n');
    }
}

async fn act(hub: &Rc<Hub>, action: &str, server: &Server) -> Result<()> {
    let name = &server.name;
    match action {
        "tools" => {
            server.ask(async |_| Ok(())).await?;
            show(&status::tools(server));
        }
        "accept" => {
            server.ask(async |_| Ok(())).await?;
            server.stop_asking();
            show(&match server.accept_changes() {
                Some(changes) => format!("Accepted these changes to {name}:\n{}", changes.text()),
                None => format!("{name} has no changes awaiting approval."),
            });
        }
        "reconnect" => reconnect(server).await?,
        "login" => {
            // Its refusal says where to sign in.
            _ = server.connection().await;
            endpoints::sign_in(name.clone()).await?;
            server.endpoint.borrow_mut().is_signed_in = Some(true);
            reconnect(server).await?;
        }
        "logout" => {
            endpoints::sign_out(name.clone()).await?;
            if let Some(is_signed_in) = &mut server.endpoint.borrow_mut().is_signed_in {
                *is_signed_in = false;
            }
            if hub.has_session {
                _ = server.reconnect().await;
            }
            ui::notify(format!("Signed out of {name}."));
        }
        "enable" | "disable" => configure(hub, server, "enabled", (action == "enable").into(), false)?,
        _ => return Err(Failure::new(USAGE)),
    }
    Ok(())
}

async fn reconnect(server: &Server) -> Result<()> {
    server.reconnect().await.map_err(|fault| Failure(server.explain(&fault)))?;
    ui::notify(status::line(server));
    Ok(())
}

fn configure(hub: &Rc<Hub>, server: &Server, field: &str, value: Value, for_project: bool) -> Result<()> {
    endpoints::configure(&server.name, field, &value.to_string(), for_project)?;
    hub.read_files()?;
    ui::notify(status::line(&*hub.server(&server.name)?));
    Ok(())
}
