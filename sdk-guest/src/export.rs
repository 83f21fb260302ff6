//! Turns a type that implements one of the SDK's traits into a component's export.

use std::marker::PhantomData;

use crate::log::{Level, log};

/// Makes this crate a plugin. `manifest` is a constant with the manifest's JSON. After it come the
/// exports, one or more: `tool: Type` for a [`Tool`](crate::tool::Tool), `provider: Type` for a
/// [`Provider`](crate::provider::Provider), `compaction: Type` for a [`Strategy`](crate::compaction::Strategy),
/// `hooks: Type` for [`Hooks`](crate::hooks::Hooks), `commands: Type` for [`Commands`](crate::commands::Commands),
/// `service: Type` for a [`Service`](crate::service::Service), and `translator: Type` for a
/// [`Translator`](crate::script::Translator).
#[macro_export]
macro_rules! plugin {
    (manifest: $manifest:expr $(, $kind:ident: $implementation:ty)+ $(,)?) => {
        const _: () = {
            #[cfg_attr(target_family = "wasm", unsafe(link_section = "pinion:manifest"))]
            #[used]
            static MANIFEST_SECTION: [u8; $manifest.len()] = $crate::__private::section($manifest);
        };
        $($crate::plugin!(@$kind $implementation);)+
    };
    (@tool $implementation:ty) => {
        $crate::plugin!(@export tool, export_tool, $crate::tool::Tool, $implementation);
    };
    (@provider $implementation:ty) => {
        $crate::plugin!(@export provider, export_provider, $crate::provider::Provider, $implementation);
    };
    (@compaction $implementation:ty) => {
        $crate::plugin!(@export compaction, export_compaction, $crate::compaction::Strategy, $implementation);
    };
    (@hooks $implementation:ty) => {
        $crate::plugin!(@export hooks, export_hooks, $crate::hooks::Hooks, $implementation);
    };
    (@commands $implementation:ty) => {
        $crate::plugin!(@export commands, export_commands, $crate::commands::Commands, $implementation);
    };
    (@service $implementation:ty) => {
        $crate::plugin!(@export service, export_service, $crate::service::Service, $implementation);
    };
    (@translator $implementation:ty) => {
        $crate::plugin!(@export translator, export_translator, $crate::script::Translator, $implementation);
    };
    (@export $module:ident, $export:ident, $contract:path, $implementation:ty) => {
        const _: () = {
            // A native linker refuses the exports' names, so there the type is only checked.
            const fn implements<T: $contract>() {}
            implements::<$implementation>();

            #[cfg(target_family = "wasm")]
            type Export = $crate::__private::Exported<$implementation>;
            #[cfg(target_family = "wasm")]
            $crate::__private::$module::$export!(Export with_types_in $crate::__private::$module);
        };
    };
}

/// Implements the generated traits for a plugin's type.
pub struct Exported<T>(PhantomData<T>);

/// A custom section holds bytes, not a reference to them.
pub const fn section<const N: usize>(text: &str) -> [u8; N] {
    *text.as_bytes().first_chunk().expect("N is the text's length")
}

/// A panic becomes a bare trap, so its message and place have to reach the host first.
pub(crate) fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("no message");
        let place = panic.location().map(|place| format!(" ({place})")).unwrap_or_default();
        log(Level::Error, &format!("panic: {message}{place}"));
    }));
}
