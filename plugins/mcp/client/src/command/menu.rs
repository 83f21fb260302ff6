//! `/mcp` in the terminal: pick a server, and then what to do with it.

use std::rc::Rc;

use pinion_sdk::concurrent::ui::select;
use pinion_sdk::tool::Result;
use pinion_sdk::ui;

use super::{act, configure, status};
use crate::hub::Hub;
use crate::server::{Server, State};
use crate::settings::Exposure;

const EXPOSURES: [&str; 4] = [
    "scripts call its tools",
    "the model searches for its tools",
    "every request lists its tools",
    "nothing can call its tools",
];

pub async fn run(hub: &Rc<Hub>) -> Result<()> {
    hub.problems.borrow().iter().for_each(ui::warn);
    loop {
        let mut servers = hub.servers();
        servers.sort_by_key(|server| !matches!(server.state(), State::Failed(_) | State::Invalid(_)));
        let lines: Vec<_> = servers.iter().map(|server| status::line(server)).collect();
        let Some(index) = select("MCP servers", &lines).await else { return Ok(()) };
        if let Some(outcome) = manage(hub, &servers[index]).await {
            return outcome;
        }
    }
}

/// Returns `None` if the user goes back.
async fn manage(hub: &Rc<Hub>, server: &Server) -> Option<Result<()>> {
    let (endpoint, is_usable) = (server.endpoint.borrow().clone(), server.is_usable());
    let (has_file, is_on) = (endpoint.file.is_some(), endpoint.is_enabled);
    let mut actions = vec![
        (server.listing.borrow().is_some(), "Show tools", "tools"),
        (server.changes.borrow().is_some(), "Accept changes", "accept"),
        (is_usable && endpoint.is_signed_in.is_some(), "Sign in", "login"),
        (endpoint.is_signed_in == Some(true), "Sign out", "logout"),
        (is_usable, "Reconnect", "reconnect"),
        (has_file, "Change exposure", "exposure"),
        (has_file, if is_on { "Disable" } else { "Enable" }, if is_on { "disable" } else { "enable" }),
        (has_file, if is_on { "Disable in this project" } else { "Enable in this project" }, "project"),
    ];
    actions.retain(|(applies, ..)| *applies);
    let labels: Vec<_> = actions.iter().map(|(_, label, _)| (*label).into()).chain(["Back".into()]).collect();
    Some(match actions.get(select(&status::details(server), &labels).await?)?.2 {
        "exposure" => {
            let labels: Vec<_> =
                Exposure::ALL.iter().zip(EXPOSURES).map(|(it, meaning)| format!("{}: {meaning}", it.name())).collect();
            let exposure = Exposure::ALL[select(&format!("Exposure of {}", server.name), &labels).await?];
            configure(hub, server, "exposure", exposure.name().into(), false)
        }
        "project" => configure(hub, server, "enabled", (!is_on).into(), true),
        action => act(hub, action, server).await,
    })
}
