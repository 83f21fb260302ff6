//! A tool made of one function.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use pinion_types::{ToolCall, ToolDefinition, ToolOutput};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Progress, Tool};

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
    Arc::new(FnTool { definition, run, arguments: PhantomData })
}

struct FnTool<R, A> {
    definition: ToolDefinition,
    run: R,
    arguments: PhantomData<fn(A)>,
}

#[async_trait]
impl<R, A, F> Tool for FnTool<R, A>
where
    R: Fn(A) -> F + Send + Sync,
    A: DeserializeOwned + Send,
    F: Future<Output = ToolOutput> + Send,
{
    fn definition(&self) -> &ToolDefinition {
        &self.definition
    }

    async fn run(&self, call: &ToolCall, _: Progress) -> ToolOutput {
        match A::deserialize(&call.arguments) {
            Ok(arguments) => (self.run)(arguments).await,
            Err(cause) => ToolOutput::error(format!("The arguments of {} are wrong: {cause}.", call.name)),
        }
    }
}
