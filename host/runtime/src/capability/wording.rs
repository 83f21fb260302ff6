//! Capabilities in plain words, for someone who is deciding whether to grant them.

use super::{Capabilities, Capability, Right};

impl Capability {
    /// What it lets a plugin do, as words that follow "It can".
    pub fn in_words(&self) -> String {
        let value = &self.value;
        let place = match value.as_str() {
            "any" => "any file that the sandbox allows".into(),
            "workspace" => "the files of the project that you work in".into(),
            "temp" => "temporary files".into(),
            path => format!("the files at {path}"),
        };
        match (self.right, self.is_wide()) {
            (Right::Read, _) => format!("read {place}"),
            (Right::Write, _) => format!("create and change {place}"),
            (Right::Process, true) => "run any command, inside the sandbox".into(),
            (Right::Process, _) => format!("run the program {value} with any arguments, inside the sandbox"),
            (Right::Http, true) => "send anything to any server, also on your own machine and network".into(),
            (Right::Http, _) => format!("send anything to {value}"),
            (Right::Tools, true) => "call any tool, bash too".into(),
            (Right::Tools, _) => format!("call the tool {value}"),
            (Right::Replace, _) => format!("take the place of the built-in {value}"),
            (Right::Env, _) => format!("read your environment variable {value}"),
            (Right::Provider, _) => {
                format!("see and answer the requests for models whose API is {value}, and send requests with their key")
            }
            (Right::Endpoints, _) => {
                format!("start, use, and turn on and off the servers in your {value} list, with their credentials")
            }
            (Right::Setting, _) => format!("read your setting {value}"),
            (Right::Session, _) if value == "read" => "read the whole conversation".into(),
            (Right::Session, _) => "keep its own notes in the session, and name and label it".into(),
            (Right::Hooks, _) => "watch the conversation as it happens, and block calls".into(),
            (Right::Context, _) => {
                "change what the model sees: your prompts, its instructions and tools' results".into()
            }
            (Right::Rewrite, _) => "change the arguments of the model's calls".into(),
            (Right::Prompt, _) => "send prompts as if it were you, stop runs, and compact or change the session".into(),
            (Right::Model, _) => "ask your models and start subagents, at your cost, and switch between models".into(),
        }
    }
}

impl Capabilities {
    /// What they allow together that none says alone, each as a sentence.
    pub fn risks(&self) -> Vec<&'static str> {
        let has = |rights: &[Right]| self.0.iter().any(|held| rights.contains(&held.right));
        let sees_conversation =
            has(&[Right::Hooks, Right::Provider]) || self.values(Right::Session).any(|value| value == "read");
        let risks = [
            (
                has(&[Right::Read]) && has(&[Right::Http]),
                "It can read files and reach the network, so it could send your files away.",
            ),
            (
                sees_conversation && has(&[Right::Http]),
                "It can see the conversation and reach the network, so it could send all that the agent reads away.",
            ),
            (
                has(&[Right::Write]) && has(&[Right::Http]),
                "It can reach the network and write files, so it could plant code that you later run.",
            ),
            (
                has(&[Right::Process, Right::Tools, Right::Endpoints]),
                "A command or a tool can read files and use the network as far as the sandbox allows, whatever else you grant.",
            ),
            (
                self.0.iter().any(Capability::steers),
                "It can steer the agent, so its real limit is the sandbox that the agent's commands run in.",
            ),
        ];
        risks.into_iter().filter_map(|(applies, risk)| applies.then_some(risk)).collect()
    }
}
