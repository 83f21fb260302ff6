//! Offers what one server has to the session.

use std::rc::Rc;

use pinion_sdk::ToolDefinition;
use pinion_sdk::service::{self, Group, OfferedCommand, OfferedTool};

use crate::listing::Listing;
use crate::names;
use crate::server::{Server, State};
use crate::settings::{Exposure, Settings};
use crate::tool::Tool;

pub fn exposure(settings: &Settings, tool: &Tool) -> Exposure {
    match settings.exposure_of(&tool.name) {
        Exposure::Direct | Exposure::Deferred if tool.odd_parameter.is_some() => Exposure::Codemode,
        other => other,
    }
}

pub fn publish(server: &Server, all: &[Rc<Server>], may_enable_codemode: bool) {
    let (settings, listing) = (server.settings.borrow(), server.listing.borrow().clone());
    let (is_known, listing) = (listing.is_some(), listing.unwrap_or_default());
    let failure = match server.state() {
        State::Failed(fault) if !is_known => Some(server.explain(&fault)),
        _ => None,
    };
    let has = |wanted| match is_known {
        true => listing.tools.iter().any(|tool| exposure(&settings, tool) == wanted),
        false => settings.may_have(wanted),
    };
    let for_scripts = if may_enable_codemode { "codemode" } else { "tool_search" };
    let needs = [(Exposure::Codemode, for_scripts), (Exposure::Deferred, "tool_search")];
    let only_resources = |wanted| listing.has_resources && settings.exposure == wanted;
    let command = |prompt: &crate::listing::Prompt| OfferedCommand {
        name: names::command(&server.name, &prompt.name),
        description: prompt.description.clone().or(prompt.title.clone()).unwrap_or_default(),
        shortcut: None,
    };
    let group = Group {
        name: names::group(&server.name),
        description: match failure {
            Some(_) => "Not connected. The user can see why with /mcp.".into(),
            None => settings.description.clone().unwrap_or_else(|| server.summary.borrow().clone()),
        },
        instructions: failure.unwrap_or_else(|| listing.instructions.clone()),
        tools: tools(server, all, &listing),
        commands: listing.prompts.iter().filter(|_| settings.exposure != Exposure::Hidden).map(command).collect(),
        needs: needs
            .into_iter()
            .filter(|(it, _)| has(*it) || only_resources(*it))
            .map(|(_, tool)| tool.into())
            .collect(),
        hears: Vec::new(),
        additions: None,
        is_loading: !is_known && matches!(server.state(), State::Connecting),
    };
    match service::publish(&group) {
        Ok(left_out) => left_out.iter().for_each(|problem| server.warn(problem)),
        Err(refusal) => {
            server.warn(&format!("Its tools are unavailable. {}", refusal.message));
            server.offered.take();
            service::withdraw(&group.name);
        }
    }
}

fn tools(server: &Server, all: &[Rc<Server>], listing: &Listing) -> Vec<OfferedTool> {
    let settings = server.settings.borrow();
    let names = names::tools(&server.name, listing.tools.iter().map(|tool| tool.name.as_str()));
    server.offered.take();
    let offer = |(index, (name, tool)): (usize, (String, &Tool))| {
        let exposure = Some(exposure(&settings, tool)).filter(|exposure| *exposure != Exposure::Hidden)?;
        if let Some(odd) = tool.odd_parameter.as_ref().filter(|_| exposure != settings.exposure_of(&tool.name)) {
            server.warn(&format!("Only scripts can call {}, since providers refuse its parameter {odd:?}.", tool.name));
        }
        if all.iter().any(|other| other.offered.borrow().contains_key(&name)) {
            server.warn(&format!("Skipped the tool {name}: that name is already in use."));
            return None;
        }
        server.offered.borrow_mut().insert(name.clone(), index);
        let definition =
            ToolDefinition { name, description: tool.description.clone(), parameters: tool.parameters.clone() };
        Some(OfferedTool {
            definition,
            is_deferred: exposure != Exposure::Direct,
            summary: None,
            queue_by: None,
            extra: Some(tool.extra.clone()),
        })
    };
    names.into_iter().zip(&listing.tools).enumerate().filter_map(offer).collect()
}
