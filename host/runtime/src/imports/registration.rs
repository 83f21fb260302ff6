//! The `offers` import.

use std::collections::HashSet;
use std::sync::Arc;

use pinion_types::one_line;

use super::tools::checked_definition;
use super::{Answer, error, invalid};
use crate::bindings::wit::offers::{self, OfferedCommand, OfferedTool};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{Additions, CommandEntry, EVENTS, Group, RegisteredTool, Right, ToolEntry};

const MAX_GROUPS: usize = 256;
/// This bounds the tools of all groups of a session, and likewise their commands.
const MAX_TOOLS: usize = 20_000;
/// Each is sent with every request.
const MAX_DIRECT_TOOLS: usize = 2000;
const MAX_GROUP_BYTES: usize = 32 << 20;
const MAX_NAME_BYTES: usize = 128;
const MAX_LINE_CHARS: usize = 300;
const MAX_INSTRUCTION_BYTES: usize = 32 << 10;

impl offers::Host for Instance {
    fn publish(&mut self, group: offers::Group) -> Answer<Vec<String>> {
        Ok(publish(&self.caller, group)?)
    }

    fn withdraw(&mut self, name: String) -> wasmtime::Result<()> {
        if let Some(inbox) = &self.caller.inbox {
            inbox.change(|status| status.groups.retain(|group| group.name != name));
        }
        Ok(())
    }

    fn ready(&mut self) -> wasmtime::Result<()> {
        self.caller.inbox.iter().for_each(|inbox| inbox.change(|status| status.is_ready = true));
        Ok(())
    }
}

fn is_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:".contains(c))
}

/// Fits text for a list in the system prompt, or for a menu.
fn label(text: &str) -> String {
    one_line(&text.replace(char::is_control, " "), usize::MAX).chars().take(MAX_LINE_CHARS).collect()
}

fn publish(caller: &Caller, group: offers::Group) -> Result<Vec<String>, Error> {
    let offers::Group { name, description, mut instructions, tools, commands, needs, hears, additions, is_loading } =
        group;
    let (Some(inbox), Some(services)) = (&caller.inbox, caller.environment.services.upgrade()) else {
        return Err(invalid("Only a service can offer tools. Its manifest must set \"service\": true."));
    };
    if !is_name(&name) || needs.len() > MAX_GROUPS || !needs.iter().all(|tool| is_name(tool)) {
        return Err(invalid("Group names and needs can only contain letters, digits, `_`, `-`, `.` and `:`."));
    }
    let mut others = services.groups();
    // A new version starts beside the old.
    others.retain(|other| other.name != name || other.plugin.name() != caller.plugin.name());
    if let Some(unknown) = hears.iter().find(|event| !EVENTS.contains(&event.as_str())) {
        return Err(invalid(format!("Unknown event {unknown:?}.")));
    }
    hears.iter().take(1).try_for_each(|_| caller.require(Right::Hooks, "", "subscribe to events"))?;
    let additions = additions.map(|json| checked_additions(caller, &json)).transpose()?.unwrap_or_default();
    check_size(&others, &tools, commands.len())?;

    let other_tools = others.iter().flat_map(|other| &other.tools);
    let mut taken: HashSet<_> = other_tools.map(|it| it.tool.definition().name.clone()).collect();
    let mut left_out = Vec::new();
    let checked = |OfferedTool { definition, is_deferred, summary, queue_by, extra }| {
        let name = label(&definition.name);
        let fit = checked_definition(definition).and_then(|definition| match taken.insert(definition.name.clone()) {
            true => {
                let summary = summary.as_deref().map(label);
                let entry = ToolEntry { summary, queue_by, ..definition.into() };
                Ok(Arc::new(caller.plugin.added_tool(&caller.environment, entry)))
            }
            false => Err("that name is already in use".into()),
        });
        let tool = fit.map_err(|reason| left_out.push(format!("Skipped the tool {name}: {reason}."))).ok()?;
        Some(RegisteredTool { tool, is_deferred, extra })
    };
    let tools = tools.into_iter().filter_map(checked).collect();
    let (commands, unfit): (Vec<_>, _) = commands.into_iter().partition(|command| is_name(&command.name));
    left_out.extend(unfit.iter().map(|command| format!("The command {} has an invalid name.", label(&command.name))));

    instructions.truncate(instructions.floor_char_boundary(MAX_INSTRUCTION_BYTES));
    let (plugin, description) = (caller.plugin.clone(), label(&description));
    let entry = |it: OfferedCommand| CommandEntry {
        description: label(&it.description),
        name: it.name,
        shortcut: it.shortcut,
        subcommand: false,
    };
    let commands = commands.into_iter().map(entry).collect();
    let group = Group { plugin, name, description, instructions, tools, commands, needs, hears, additions, is_loading };
    inbox.change(|status| match status.groups.iter_mut().find(|old| old.name == group.name) {
        Some(old) => *old = group.into(),
        None => status.groups.push(group.into()),
    });
    Ok(left_out)
}

fn checked_additions(caller: &Caller, json: &str) -> Result<Additions, Error> {
    let script = caller.script()?;
    let unfit = |cause: String| invalid(format!("Invalid registration: {cause}."));
    let mut additions: Additions = pinion_types::parse_limited(json.as_bytes()).map_err(unfit)?;
    let names = additions.flags.iter().map(|flag| &flag.name);
    crate::manifest::check_names(names).map_err(unfit)?;
    for path in additions.skills.iter_mut().chain(&mut additions.prompts) {
        caller.require(Right::Context, "", "add a skill or a template")?;
        let real = caller.environment.workspace().join(&path).canonicalize();
        *path = real.map_err(|cause| unfit(format!("{} cannot be read: {cause}", path.display())))?;
        if !path.starts_with(&script.places.root) {
            caller.readable(&path.to_string_lossy())?;
        }
    }
    Ok(additions)
}

fn check_size(others: &[Arc<Group>], tools: &[OfferedTool], commands: usize) -> Result<(), Error> {
    let bytes = |OfferedTool { definition, extra, .. }: &OfferedTool| {
        definition.description.len() + definition.parameters.len() + extra.as_ref().map_or(0, String::len)
    };
    let theirs = others.iter().flat_map(|other| &other.tools).map(|it| it.is_deferred);
    let deferrals = theirs.chain(tools.iter().map(|tool| tool.is_deferred));
    let limits = [
        (others.len() + 1, MAX_GROUPS, "groups"),
        (deferrals.clone().count(), MAX_TOOLS, "tools"),
        (deferrals.filter(|is_deferred| !is_deferred).count(), MAX_DIRECT_TOOLS, "tools that are not deferred"),
        (commands + others.iter().map(|other| other.commands.len()).sum::<usize>(), MAX_TOOLS, "commands"),
        (tools.iter().map(bytes).sum::<usize>().div_ceil(1 << 20), MAX_GROUP_BYTES >> 20, "MiB of tools in a group"),
    ];
    match limits.into_iter().find(|(count, most, _)| count > most) {
        Some((_, most, what)) => Err(error(ErrorKind::TooLarge, format!("A session can have at most {most} {what}."))),
        None => Ok(()),
    }
}
