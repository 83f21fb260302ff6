//! The `write` tool.

mod conventions;

use pinion_sdk::ErrorKind;
use pinion_sdk::tool::update::update;
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool, paths};

#[derive(serde::Deserialize)]
struct Write {
    path: String,
    content: String,
}

impl Tool for Write {
    fn run(self, _: &Call) -> Result<Output> {
        let path = paths::meant(&self.path);
        update(path, |old| {
            let content = match old {
                Ok(old) => conventions::like(old, &self.content)
                    .map_err(|reason| Failure(format!("{path} was not written, because {reason}")))?,
                Err(error) if error.kind == ErrorKind::Denied => return Err(error.clone().into()),
                // The write says what is wrong with the path, if anything is.
                Err(_) => self.content.clone().into(),
            };
            Ok((content, Output::text(format!("Wrote {} bytes to {path}.", self.content.len()))))
        })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Write }
