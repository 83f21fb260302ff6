//! The `agents` tool, and the commands `/agents` and `/merge`.

mod merge;
mod panel;
mod text;

use pinion_sdk::commands::Commands;
use pinion_sdk::crew::{self, Member, State};
use pinion_sdk::tool::limits::{Excerpt, MAX_LINES, with_note};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};
use pinion_sdk::ui;
use pinion_subagent_worktree::Worktree;

const SHOWN_MESSAGES: u32 = 8;

#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Send,
    Wait,
    Output,
    Stop,
}

#[derive(serde::Deserialize)]
struct Agents {
    action: Action,
    name: Option<String>,
    message: Option<String>,
    timeout: Option<f64>,
}

impl Tool for Agents {
    fn run(self, _: &Call) -> Result<Output> {
        let given = self.name.as_deref().filter(|name| !name.trim().is_empty());
        let name = || given.ok_or_else(|| Failure::new("This action needs the name of a subagent."));
        Ok(Output::text(match self.action {
            Action::List => text::tree(&crew::members()?),
            Action::Send => {
                crew::send(name()?, self.message.as_deref().unwrap_or_default())?;
                "It has the message. You are told when it ends.".into()
            }
            Action::Wait => match crew::wait(given, self.timeout.map(|seconds| (seconds * 1000.0) as u64))? {
                Some(member) => return Ok(answer(&member)),
                None => format!("No subagent has ended.\n{}", text::tree(&crew::members()?)),
            },
            Action::Output => match crew::wait(Some(name()?), Some(0))? {
                Some(member) => return Ok(answer(&member)),
                None => progress(name()?)?,
            },
            Action::Stop => {
                crew::stop(name()?)?;
                crew::wait(given, None)?.as_ref().map(ending).unwrap_or_default()
            }
        }))
    }
}

fn find(name: &str) -> Result<Member> {
    let found = crew::members()?.into_iter().find(|member| member.name.eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| Failure(format!("There is no subagent named {name:?}. /agents lists them.")))
}

fn progress(name: &str) -> Result<String> {
    let recent = text::transcript(&crew::messages(name, SHOWN_MESSAGES)?).join("\n");
    Ok(format!("{}\n{}", text::line(&find(name)?), Excerpt::head(&recent, MAX_LINES).text))
}

/// What a subagent that has ended said last, and where its changes are.
fn ending(member: &Member) -> String {
    let said = Excerpt::head(member.text.trim(), MAX_LINES);
    let cut = said.cut_by.map(|_| "This answer was truncated. Ask for a shorter one, or for a file.".into());
    let changes = Worktree::of(member.note.as_deref()).map(|worktree| worktree.finish(&member.title, false));
    let start = format!("The subagent {} has {}. {}", member.name, text::state(member), member.reason);
    let whole = format!("{}\n{}", start.trim_end(), said.text);
    cut.iter().chain(&changes).fold(whole, |text, note: &String| with_note(&text, note))
}

fn answer(member: &Member) -> Output {
    let output = Output::text(ending(member));
    if member.state == State::Answered { output } else { output.failed() }
}

impl Commands for Agents {
    fn run(command: &str, arguments: &str) -> Result<()> {
        let (first, rest) = arguments.trim().split_once(char::is_whitespace).unwrap_or((arguments.trim(), ""));
        match (command, first, rest.trim()) {
            ("merge", ..) => return merge::run(arguments.trim()),
            (_, "stop", name) if !name.is_empty() => {
                crew::stop(name)?;
                ui::notify(format!("Stopped {name}."));
            }
            (_, "send", rest) if let Some((name, message)) = rest.split_once(char::is_whitespace) => {
                crew::send(name, message.trim())?;
                ui::notify(format!("Sent to {name}."));
            }
            (_, name, "") => {
                let (members, opened) = (crew::members()?, (!name.is_empty()).then(|| find(name)).transpose()?);
                match (!members.is_empty()).then(|| ui::open_surface("Subagents")).flatten() {
                    Some(surface) => panel::run(&surface, opened.map(|member| member.name))?,
                    None => ui::notify(if opened.is_some() { progress(name)? } else { text::tree(&members) }),
                }
            }
            _ => return Err(Failure::new("Usage: /agents [NAME], /agents send NAME TEXT, or /agents stop NAME")),
        }
        Ok(())
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Agents, commands: Agents }
