//! The system prompt. Every word here is sent with every request.
//!
//! It holds nothing that changes by itself, such as the date, since a change costs a cache miss.

use std::path::Path;
use std::sync::Arc;

use pinion_runtime::PluginTool;

use crate::resources::{InstructionFile, Resources, Skill};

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
pub(crate) fn sections(resources: &Resources, workspace: &Path, tools: &[Arc<PluginTool>]) -> Vec<(String, String)> {
    let own = |text: String| if resources.system_prompt.is_none() { text } else { String::new() };
    let summaries = tools.iter().map(|tool| tool.entry());
    let summaries: String = summaries
        .filter_map(|tool| Some(format!("\n- {}: {}", tool.definition.name, tool.summary.as_ref()?)))
        .collect();
    let sections = [
        ("preamble", resources.system_prompt.clone().unwrap_or(PREAMBLE.into())),
        ("tools", own(if summaries.is_empty() { summaries } else { format!("Tools:{summaries}") })),
        ("rules", own(if tools.is_empty() { String::new() } else { RULES.into() })),
        ("addendum", resources.appended_prompt.clone()),
        ("instructions", instructions(&resources.instruction_files)),
        ("skills", if tools.is_empty() { String::new() } else { skills(&resources.skills) }),
        ("cwd", format!("Working directory: {}", workspace.display())),
    ];
    sections.into_iter().filter(|(_, text)| !text.trim().is_empty()).map(|(name, text)| (name.into(), text)).collect()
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
