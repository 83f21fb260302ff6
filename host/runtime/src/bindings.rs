//! Generated from `wit/`. Each export has a world of its own, because a plugin has any subset of them.
#![allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]

pub use pinion::plugin as wit;
pub use since_1_1::pinion::plugin1_1_0 as additions;

use wit::types::{Error, ErrorKind};

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "imports",
    imports: { default: trappable },
    trappable_error_type: { "pinion:plugin/types.error" => crate::bindings::ImportError },
    with: {
        "pinion:plugin/progress.progress": pinion_agent::Progress,
        "pinion:plugin/reply.reply": pinion_agent::ReplySender,
    },
});

mod since_1_1 {
    wasmtime::component::bindgen!({
        path: ["../../wit", "../../wit/1.1.0"],
        world: "pinion:plugin/additions@1.1.0",
        imports: { default: trappable },
        trappable_error_type: { "pinion:plugin/types@1.0.0.error" => crate::bindings::ImportError },
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::wit::types,
            "pinion:plugin/http@1.0.0": crate::bindings::wit::http,
            "pinion:plugin/ui@1.0.0": crate::bindings::wit::ui,
            "pinion:plugin/process@1.0.0": crate::bindings::wit::process,
        },
    });
}

impl PartialEq for additions::editor::Draft {
    fn eq(&self, other: &Self) -> bool {
        (&self.before, &self.after) == (&other.before, &other.after)
    }
}

macro_rules! export_world {
    ($module:ident, $world:literal) => {
        pub mod $module {
            wasmtime::component::bindgen!({
                path: "../../wit",
                world: $world,
                imports: { default: trappable },
                require_store_data_send: true,
                with: { "pinion:plugin": crate::bindings::wit },
            });
        }
    };
}

export_world!(tool, "tool-plugin");
export_world!(provider, "provider-plugin");
export_world!(compaction, "compaction-plugin");
export_world!(hooks, "hooks-plugin");
export_world!(commands, "commands-plugin");
export_world!(service, "service-plugin");
export_world!(translator, "translator-plugin");

/// Why an import gave no value.
pub enum ImportError {
    /// The guest is told, and goes on.
    Guest(Error),
    /// The call into the plugin ends.
    Trap(wasmtime::Error),
}

impl From<Error> for ImportError {
    fn from(error: Error) -> Self {
        Self::Guest(error)
    }
}

/// The session refuses a request with a bare sentence.
impl From<String> for ImportError {
    fn from(reason: String) -> Self {
        Self::Guest(invalid(reason))
    }
}

impl From<wasmtime::Error> for ImportError {
    fn from(trap: wasmtime::Error) -> Self {
        Self::Trap(trap)
    }
}

pub fn error(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error { kind, message: message.into() }
}

pub fn invalid(message: impl Into<String>) -> Error {
    error(ErrorKind::Invalid, message)
}
