//! Asks the user before a tool changes a file or runs a command. It adds to the sandbox, and loosens nothing.

mod command;
mod mode;
mod preview;

use pinion_sdk::commands::Commands;
use pinion_sdk::hooks::{Call, Hooks, Verdict};
use pinion_sdk::tool::{Failure, Result};
use pinion_sdk::{fs, session, state, ui};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use command::Rule;
use mode::Mode;

/// These tools change nothing themselves. The calls that a script or a subagent makes are asked about one by one.
const HARMLESS: [&str; 7] = ["read", "grep", "find", "ls", "tool_search", "codemode", "subagent"];
const YES: &str = "Yes";
const NO: &str = "No";
const NO_WITH_REASON: &str = "No, and tell the agent what to do instead";

/// What the user has allowed for good in one project.
#[derive(Default, Serialize, Deserialize)]
struct Allowed {
    commands: Vec<Rule>,
    tools: Vec<String>,
}

impl Allowed {
    fn load() -> Result<Self> {
        Ok(state::get(&fs::workspace())?.unwrap_or_default())
    }

    /// Loads it again first, since another call may have added to it while the dialog was open.
    fn add(change: impl FnOnce(&mut Self)) -> Result<()> {
        let mut allowed = Self::load()?;
        change(&mut allowed);
        Ok(state::set(&fs::workspace(), &allowed)?)
    }
}

struct Approvals;

impl Hooks for Approvals {
    fn event(_: &str, _: Value) -> Result<Verdict<Value>> {
        Mode::current()?.show();
        Ok(Verdict::Pass)
    }

    fn tool_call(Call { name, arguments, .. }: Call) -> Result<Verdict<Value>> {
        match (Mode::current()?, &*name) {
            (Mode::Off, _) | (Mode::Commands, "edit" | "write") => Ok(Verdict::Pass),
            (_, name) if HARMLESS.contains(&name) => Ok(Verdict::Pass),
            (_, "job") if arguments["action"] != "start" => Ok(Verdict::Pass),
            (_, "edit" | "write") => {
                let always = Some("Yes, and stop asking about edits");
                ask(&preview::of(&arguments), always, || Mode::Commands.set())
            }
            (_, "bash" | "job") if let Some(line) = arguments["command"].as_str() => ask_to_run(line),
            _ if Allowed::load()?.tools.contains(&name) => Ok(Verdict::Pass),
            _ => {
                let always = format!("Yes, and always allow {name} in this project");
                let question = format!("Call {name}?\n{arguments:#}");
                ask(&question, Some(&always), || Allowed::add(|allowed| allowed.tools.push(name)))
            }
        }
    }
}

fn ask_to_run(line: &str) -> Result<Verdict<Value>> {
    let missing = command::missing_rules(line, &Allowed::load()?.commands);
    if missing.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Verdict::Pass);
    }
    let always = missing.as_ref().map(|rules| format!("Yes, and always allow {}", listed(rules)));
    let remember = || Allowed::add(|allowed| allowed.commands.extend(missing.into_iter().flatten()));
    ask(&format!("Run this command?\n{line}"), always.as_deref(), remember)
}

fn listed(rules: &[Rule]) -> String {
    rules.iter().map(|rule| format!("`{rule}`")).collect::<Vec<_>>().join(", ")
}

/// Calls `remember` if the user picks the answer `always`.
fn ask(question: &str, always: Option<&str>, remember: impl FnOnce() -> Result<()>) -> Result<Verdict<Value>> {
    if !ui::is_interactive() {
        let reason = "This call needs approval, and no user is there to give it. The user can pass `--approvals off`.";
        return Ok(Verdict::Block(reason.into()));
    }
    let answers: Vec<_> = [YES].into_iter().chain(always).chain([NO, NO_WITH_REASON]).collect();
    let declined = |more: String| Verdict::Block(format!("The user declined this call.{more}"));
    Ok(match ui::select(question, &answers).as_deref() {
        Some(YES) => Verdict::Pass,
        Some(NO) => declined(String::new()),
        Some(NO_WITH_REASON) => {
            let reason = ui::input("What should it do instead?", "").filter(|reason| !reason.trim().is_empty());
            declined(reason.map(|reason| format!(" They say: {reason}")).unwrap_or_default())
        }
        Some(_) => remember().map(|()| Verdict::Pass)?,
        // Esc stops a run everywhere else too.
        None => session::abort().map(|()| declined(String::new()))?,
    })
}

impl Commands for Approvals {
    fn run(_: &str, arguments: &str) -> Result<()> {
        match &*arguments.trim().to_lowercase() {
            "" => Mode::current().unwrap_or(Mode::Off).next().set()?,
            "list" => {
                let Allowed { commands, tools } = Allowed::load()?;
                let all: Vec<_> =
                    commands.iter().map(Rule::to_string).chain(tools).map(|it| format!("\n  {it}")).collect();
                ui::notify(match all.is_empty() {
                    true => "Nothing is always allowed in this project.".into(),
                    false => format!("Always allowed in this project:{}", all.concat()),
                });
            }
            "reset" => {
                state::remove(&fs::workspace())?;
                ui::notify("Cleared this project's list of allowed commands and tools.");
            }
            word => Mode::named(word).ok_or(Failure::new("Usage: /approvals [all|commands|off|list|reset]"))?.set()?,
        }
        Ok(())
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Approvals, commands: Approvals }
