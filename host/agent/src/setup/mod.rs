//! What an agent works with.

mod hook;

use std::sync::Arc;

pub use hook::{Hook, Verdict};
use pinion_trace::Tracer;
use pinion_types::{Content, Instructions, Model, ToolOutput, UserMessage};

use crate::compaction::{CompactionPolicy, Compactor, estimate};
use crate::{Failure, Provider, QueueMode, RetryPolicy, Thinking, Tool};

/// What the agent works with. It is read anew for each turn, so a change takes effect at the next request.
#[derive(Clone)]
pub struct Setup {
    /// The model that answers.
    pub model: Arc<Model>,
    /// What speaks to it.
    pub provider: Arc<dyn Provider>,
    /// How hard it thinks.
    pub thinking: Thinking,
    /// The parts of the system prompt, each with a name.
    pub sections: Vec<(String, String)>,
    /// The tools that the model may call.
    pub tools: Vec<Arc<dyn Tool>>,
    /// The hooks on requests and calls.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// When to try a request again.
    pub retry: RetryPolicy,
    /// When to make the context smaller.
    pub compaction: CompactionPolicy,
    /// The strategy that makes the context smaller. With none, it is never done.
    pub compactor: Option<Arc<dyn Compactor>>,
    /// How many steering messages a turn takes.
    pub steering_mode: QueueMode,
    /// How many follow-up messages a turn takes.
    pub follow_up_mode: QueueMode,
    /// The session's id, which the provider gets as a cache key.
    pub session_id: String,
    /// Where the spans of a run go.
    pub tracer: Tracer,
}

impl Setup {
    /// A model with no prompt and no tools.
    pub fn new(model: Arc<Model>, provider: Arc<dyn Provider>) -> Self {
        Self {
            thinking: Thinking { level: pinion_types::ThinkingLevel::Off, budget_tokens: 0 },
            model,
            provider,
            sections: Vec::new(),
            tools: Vec::new(),
            hooks: Vec::new(),
            retry: RetryPolicy::default(),
            compaction: CompactionPolicy::default(),
            compactor: None,
            steering_mode: QueueMode::default(),
            follow_up_mode: QueueMode::default(),
            session_id: String::new(),
            tracer: Tracer::default(),
        }
    }

    /// The setup for one request, with the model that the hooks send it to.
    pub(crate) async fn routed(mut self: Arc<Self>, one_off: bool) -> Arc<Self> {
        for hook in self.hooks.clone() {
            match hook.route(&self, one_off).await {
                Ok(None) => {}
                Ok(Some((model, thinking))) => self = Arc::new(Self { model, thinking, ..Self::clone(&self) }),
                Err(reason) => {
                    return Arc::new(Self {
                        provider: Arc::new(Failure::fatal(reason)),
                        hooks: Vec::new(),
                        ..Self::clone(&self)
                    });
                }
            }
        }
        self
    }

    pub(crate) fn mask(&self, content: &mut [Content]) {
        self.hooks.iter().for_each(|hook| hook.mask(content, None));
    }

    pub(crate) fn mask_output(&self, output: &mut ToolOutput) {
        self.hooks.iter().for_each(|hook| hook.mask(&mut output.content, output.details.as_mut()));
    }

    pub(crate) fn masked(&self, mut message: UserMessage) -> UserMessage {
        self.hooks.iter().for_each(|hook| hook.mask(&mut message.content.0, message.extra.get_mut("details")));
        message
    }

    pub(crate) fn compacts_automatically(&self) -> bool {
        self.compaction.enabled && self.compactor.is_some()
    }

    pub(crate) fn instruction_tokens(&self) -> u64 {
        estimate::instruction_tokens(&self.sections, &self.tools)
    }

    pub(crate) fn instructions(&self) -> Instructions<'_> {
        let sections = self.sections.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        Instructions { sections: sections.collect(), tools: self.tools.iter().map(|tool| tool.definition()).collect() }
    }
}
