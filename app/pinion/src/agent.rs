//! The agent loop's traits and types, and a way to make a tool of one function.

use std::sync::Arc;

use pinion_types::{ToolCall, ToolDefinition, ToolOutput};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use pinion_agent::*;

/// A tool that calls `run` with its arguments, once they fit the JSON Schema `parameters`.
pub fn tool_fn<A, F>(
    name: &str,
    description: &str,
    parameters: Value,
    run: impl Fn(A) -> F + Send + Sync + 'static,
) -> Arc<dyn Tool>
where
    A: DeserializeOwned + Send + 'static,
    F: Future<Output = ToolOutput> + Send,
{
    let definition = ToolDefinition { name: name.into(), description: description.into(), parameters };
    Arc::new(FnTool { definition, start: move |arguments: &Value| A::deserialize(arguments).map(&run) })
}

struct FnTool<S> {
    definition: ToolDefinition,
    start: S,
}

#[async_trait]
impl<S, F> Tool for FnTool<S>
where
    S: Fn(&Value) -> serde_json::Result<F> + Send + Sync,
    F: Future<Output = ToolOutput> + Send,
{
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    async fn run(&self, call: &ToolCall, _: Progress) -> ToolOutput {
        match (self.start)(&call.arguments) {
            Ok(running) => running.await,
            Err(cause) => ToolOutput::error(format!("Invalid arguments for {}: {cause}.", call.name)),
        }
    }
}
