//! Generated from `wit/`. Each export has a world of its own, because a plugin has any subset of them.
#![allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]

pub use pinion::plugin as wit;

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "imports",
    imports: { default: trappable },
    with: {
        "pinion:plugin/fs.reader": crate::imports::fs::Reader,
        "pinion:plugin/fs.temp-file": crate::imports::fs::TempFile,
        "pinion:plugin/http.body": crate::imports::http::Body,
        "pinion:plugin/http.endpoint": crate::imports::http::EndpointHandle,
        "pinion:plugin/inbox.responder": crate::service::Responder,
        "pinion:plugin/model.child": crate::imports::children::ChildHandle,
        "pinion:plugin/process.child": crate::imports::process::ChildHandle,
        "pinion:plugin/progress.progress": pinion_agent::Progress,
        "pinion:plugin/reply.reply": pinion_agent::ReplySender,
        "pinion:plugin/ui.surface": crate::imports::ui::SurfaceHandle,
    },
});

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
