//! Capabilities in plain words, for someone who is deciding whether to grant them.

use super::{Capability, Right};

impl Capability {
    /// What the capability lets a plugin do, as words that follow "It can".
    pub fn in_words(&self) -> String {
        let value = &self.value;
        let place = match value.as_str() {
            "any" => "any file that the sandbox allows".into(),
            "workspace" => "the files of the current project".into(),
            "temp" => "temporary files".into(),
            path => format!("the files at {path}"),
        };
        match (self.right, self.is_wide()) {
            (Right::Read, _) => format!("read {place}"),
            (Right::Write, _) => format!("create and change {place}"),
            (Right::Process, true) => "run any command, inside the sandbox".into(),
            (Right::Process, _) => format!("run the program {value} with any arguments, inside the sandbox"),
            (Right::Http, true) => "send anything to any server, including on your machine and network".into(),
            (Right::Http, _) => format!("send anything to {value}"),
            (Right::Tools, true) => "call any tool, including bash".into(),
            (Right::Tools, _) => format!("call the tool {value}"),
            (Right::Replace, _) => format!("replace the built-in {value}"),
            (Right::Env, _) => format!("read your environment variable {value}"),
            (Right::Key, true) => "send requests to your models' providers with your keys, which it never sees".into(),
            (Right::Key, _) => format!("send requests to {value} with your key, which it never sees"),
            (Right::Input, _) => "see and change everything you type in the editor, but not in dialogs".into(),
            (Right::Provider, _) => {
                format!("see and answer the requests for models whose API is {value}, and send requests with their key")
            }
            (Right::Endpoints, _) => {
                format!("start, use, enable and disable the servers in your {value} list, with their credentials")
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
            (Right::Model, _) => "call your models and start subagents, at your cost, and switch between models".into(),
        }
    }
}
