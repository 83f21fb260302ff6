//! A tool. `plugin.json` describes it to the model.

use pinion_sdk::tool::{Call, Output, Result, Tool};

/// A call's arguments. They already fit the schema in `plugin.json`.
#[derive(serde::Deserialize)]
struct Greet {
    name: String,
}

impl Tool for Greet {
    fn run(self, _call: &Call) -> Result<Output> {
        Ok(Output::text(format!("Hello, {}!", self.name)))
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Greet }

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greets_by_name() {
        let call = Call::for_test("{{name}}");
        let output = Greet { name: "Ada".into() }.run(&call);
        assert_eq!(output, Ok(Output::text("Hello, Ada!")));
    }
}
