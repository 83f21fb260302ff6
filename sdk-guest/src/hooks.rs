//! Hears what happens in a session, and has a say in some of it.

pub use contract::Input;
use serde_json::Value;

use crate::bindings::hooks::exports::pinion::plugin::hooks as contract;
use crate::export::{Exported, log_panics};
use crate::tool::{Failure, Output, Result};

/// A call of a tool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    /// The call's id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The call's arguments, which fit the tool's schema.
    pub arguments: Value,
    /// Set if a plugin makes the call, and not the model.
    pub parent: Option<String>,
}

/// A hook's say.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<T> {
    /// Go on as if nothing had been asked.
    Pass,
    /// Go on with this in its place.
    Change(T),
    /// Do not go on, for this reason.
    Block(String),
}

/// A method is called only if the manifest lists its event under `hooks`.
pub trait Hooks {
    /// The event `input`. To block it is to have dealt with it.
    fn input(_input: Input) -> Result<Verdict<Input>> {
        Ok(Verdict::Pass)
    }

    /// The event `tool_call`. A change is other arguments. An error blocks the call too.
    fn tool_call(_call: Call) -> Result<Verdict<Value>> {
        Ok(Verdict::Pass)
    }

    /// The event `tool_result`. To block it is to withhold it from the model.
    fn tool_result(_call: Call, _output: Output) -> Result<Verdict<Output>> {
        Ok(Verdict::Pass)
    }

    /// Any other event.
    fn event(_name: &str, _data: Value) -> Result<Verdict<Value>> {
        Ok(Verdict::Pass)
    }
}

impl<T> Verdict<T> {
    fn answer(self, change: impl FnOnce(T) -> contract::Answer) -> contract::Answer {
        match self {
            Self::Pass => contract::Answer::Pass,
            Self::Change(changed) => change(changed),
            Self::Block(reason) => contract::Answer::Block(reason),
        }
    }
}

fn dispatch<T: Hooks>(event: contract::Event) -> Result<contract::Answer> {
    use contract::{Answer, Event};
    let parse = |json: &str| serde_json::from_str(json).map_err(Failure::new);
    let call = |contract::Call { id, name, arguments, parent }| {
        Result::Ok(Call { id, name, arguments: parse(&arguments)?, parent })
    };
    Ok(match event {
        Event::Input(input) => T::input(input)?.answer(Answer::Input),
        Event::ToolCall(made) => {
            T::tool_call(call(made)?)?.answer(|arguments| Answer::Arguments(arguments.to_string()))
        }
        Event::ToolResult(outcome) => {
            T::tool_result(call(outcome.call)?, Output(outcome.output))?.answer(|output| Answer::Output(output.0))
        }
        Event::Named(named) => {
            T::event(&named.name, parse(&named.data)?)?.answer(|data| Answer::Data(data.to_string()))
        }
    })
}

impl<T: Hooks> contract::Guest for Exported<T> {
    fn handle(event: contract::Event) -> std::result::Result<contract::Answer, String> {
        log_panics();
        dispatch::<T>(event).map_err(|failure| failure.0)
    }
}
