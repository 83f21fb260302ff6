//! The system prompt. Every word here is sent with every request.
//!
//! It holds nothing that changes by itself, such as the date, since a change costs a cache miss.

use std::path::Path;
use std::sync::Arc;

use pinion_agent::Tool;
use pinion_runtime::Group;
use pinion_runtime::access::AgentProfile;

use crate::instructions::InstructionFile;
use crate::resources::Resources;
use crate::skills::Skill;

const PREAMBLE: &str =
    "You are pinion, a coding agent in the user's terminal. You work on their project through tools.";

const RULES: &str = "\
How to work:
- Look at the code before you change it, and follow its conventions.
- Do what was asked, all of it and no more. Check your work by running it or its tests.
- Where a tool is made for a job, use it rather than a shell command. Make independent calls in one reply.
- If the sandbox refuses something, do not look for a way round it. Tell the user what you need.
- Answer briefly. Name the files you changed, and say plainly what failed or is unchecked.";

/// The prompt's parts, each with the name that system messages record it under.
pub fn sections(resources: &Resources, workspace: &Path, tools: &[Arc<dyn Tool>]) -> Vec<(String, String)> {
    let own = |text: String| if resources.system_prompt.is_none() { text } else { String::new() };
    let summaries: String =
        tools.iter().filter_map(|tool| Some(format!("\n- {}: {}", tool.definition().name, tool.summary()?))).collect();
    let sections = [
        ("preamble", resources.system_prompt.clone().unwrap_or(PREAMBLE.into())),
        ("tools", own(if summaries.is_empty() { summaries } else { format!("Tools:{summaries}") })),
        ("rules", own(if tools.is_empty() { String::new() } else { RULES.into() })),
        ("manual", own(resources.manual.as_deref().filter(|_| !tools.is_empty()).map(manual).unwrap_or_default())),
        ("addendum", resources.appended_prompt.clone()),
        ("instructions", instructions(&resources.instruction_files)),
        ("skills", if tools.is_empty() { String::new() } else { skills(&resources.skills) }),
        ("agents", if tools.iter().any(|tool| tool.delegates()) { agents(&resources.agents) } else { String::new() }),
        ("cwd", format!("Working directory: {}", workspace.display())),
    ];
    let sections = sections.into_iter().filter(|(_, text)| !text.trim().is_empty());
    sections.map(|(name, text)| (name.into(), resources.for_model(text))).collect()
}

fn manual(folder: &Path) -> String {
    format!("To give yourself a tool, a command or a hook, first read {}.", folder.join("extensions.md").display())
}

fn instructions(files: &[InstructionFile]) -> String {
    if files.is_empty() {
        return String::new();
    }
    let quoted =
        files.iter().map(|file| format!("\n\n<instructions path={:?}>\n{}\n</instructions>", file.path, file.text));
    format!("Follow these instruction files. Where they disagree, a later one wins.{}", quoted.collect::<String>())
}

fn skills(skills: &[Skill]) -> String {
    let offered = skills.iter().filter(|skill| skill.is_offered);
    let list: String =
        offered.map(|skill| format!("\n- {} ({}): {}", skill.name, skill.path.display(), skill.description)).collect();
    if list.is_empty() {
        return list;
    }
    format!("Skills. When one fits the task, read its file first and follow it. Its paths start at its folder.{list}")
}

fn agents(agents: &[AgentProfile]) -> String {
    let list: String = agents.iter().map(|agent| format!("\n- {}: {}", agent.name, agent.description)).collect();
    if list.is_empty() { list } else { format!("Named agents that you can hand a task to:{list}") }
}

/// A line for each group of deferred tools, with the tools that reach them.
pub fn groups<'a>(groups: impl Iterator<Item = (&'a Group, Vec<&'a str>)>) -> Option<(String, String)> {
    let line = |(Group { name, description, .. }, finders): (&Group, Vec<&str>)| {
        let colon = if description.is_empty() { "" } else { ": " };
        format!("\n- {name} (through {}){colon}{description}", finders.join(" or "))
    };
    let list: String = groups.filter(|(_, finders)| !finders.is_empty()).map(line).collect();
    (!list.is_empty()).then(|| ("groups".into(), format!("More tools, which you have to look up:{list}")))
}
