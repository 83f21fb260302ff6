//! `/plan`: the agent looks and proposes, and the sandbox is read-only until the user accepts.

use pinion_sdk::commands::Commands;
use pinion_sdk::hooks::{Call, Hooks, Verdict};
use pinion_sdk::session::{self, Delivery};
use pinion_sdk::tool::{Failure, Result};
use pinion_sdk::{Content, state, tools, ui};
use serde_json::{Value, json};

const FLAG: &str = "plan";
const PLANNING: &str = "[Plan mode: nothing can be changed until the user accepts a plan. Investigate, then reply with \
    the plan: the steps, the files that each touches, the risks, and how you will check the result.]";
const ACCEPTED: &str = "[The user accepted the plan, and plan mode has ended. Carry it out.]";
const ACCEPT: &str = "Yes, carry it out";

struct Plan;

/// A message that only the model sees.
fn note(text: &str) -> Value {
    json!({"customType": "plan", "content": text, "display": false})
}

fn set_planning(is_on: bool) -> Result<()> {
    session::set_read_only(is_on)?;
    state::set_flag(FLAG, is_on.then_some("true"))?;
    ui::set_status(FLAG, is_on.then(|| "read-only until you accept".into()));
    Ok(())
}

impl Hooks for Plan {
    fn event(name: &str, _: Value) -> Result<Verdict<Value>> {
        if state::flag(FLAG).is_none() {
            return Ok(Verdict::Pass);
        }
        Ok(match name {
            "session_start" => set_planning(true).map(|()| Verdict::Pass)?,
            // A message leaves the system prompt, and so the provider's cache, as it is.
            "before_agent_start" => Verdict::Change(json!({"messages": [note(PLANNING)]})),
            _ if ui::select("Accept this plan?", &["No, keep planning", ACCEPT]).as_deref() == Some(ACCEPT) => {
                set_planning(false).map(|()| Verdict::Change(json!({"message": ACCEPTED})))?
            }
            // There is no work yet for other plugins to check.
            _ => Verdict::Block("The plan is not accepted yet.".into()),
        })
    }

    /// The sandbox does not hold a server's tools, so those that do not claim to only read are refused here.
    fn tool_call(call: Call) -> Result<Verdict<Value>> {
        if state::flag(FLAG).is_none() {
            return Ok(Verdict::Pass);
        }
        let only_reads = |extra: &String| {
            serde_json::from_str::<Value>(extra).is_ok_and(|extra| extra["annotations"]["readOnlyHint"] == true)
        };
        let tool = tools::available()?.into_iter().find(|tool| tool.definition.name == call.name);
        let may_write = tool.is_some_and(|tool| tool.group.is_some() && !tool.extra.iter().any(only_reads));
        Ok(match may_write || ["edit", "write"].contains(&&*call.name) {
            true => Verdict::Block("Plan mode is on, so nothing can be changed. Reply with your plan.".into()),
            false => Verdict::Pass,
        })
    }
}

impl Commands for Plan {
    fn run(_: &str, arguments: &str) -> Result<()> {
        let send = |text: &str| session::send(&[Content::Text(text.into())], Delivery::FollowUp);
        match (arguments.trim(), state::flag(FLAG).is_some()) {
            ("accept", false) => return Err(Failure::new("Plan mode is not on. Start it with /plan.")),
            ("accept", true) => set_planning(false).and_then(|()| Ok(send(ACCEPTED)?))?,
            ("off", _) | ("", true) => {
                set_planning(false)?;
                session::post(&note("[Plan mode has ended.]").to_string(), None)?;
                ui::notify("Plan mode is off.");
            }
            ("", false) => set_planning(true).map(|()| ui::notify("Plan mode is on. Describe the task."))?,
            (task, _) => {
                set_planning(true)?;
                session::post(&note(PLANNING).to_string(), None)?;
                send(task)?;
            }
        }
        Ok(())
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Plan, commands: Plan }
