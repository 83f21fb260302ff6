//! Generated from `wit/`. Each export has a world of its own, so a plugin exports only what it implements.
#![allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]

wit_bindgen::generate!({
    path: "../wit",
    world: "imports",
    async: false,
    generate_unused_types: true,
    additional_derives: [PartialEq],
    additional_derives_ignore: ["response", "task-request", "mail"],
});

/// The imports that can wait, once more as futures.
pub mod concurrent {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world concurrent {
            import pinion:plugin/clock@1.0.0;
            import pinion:plugin/endpoints@1.0.0;
            import pinion:plugin/inbox@1.0.0;
            import pinion:plugin/model@1.0.0;
            import pinion:plugin/session@1.0.0;
            import pinion:plugin/tools@1.0.0;
            import pinion:plugin/ui@1.0.0;
        }",
        world: "pinion:sdk/concurrent",
        generate_all,
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/messages@1.0.0": crate::bindings::pinion::plugin::messages,
            "pinion:plugin/reply@1.0.0": crate::bindings::pinion::plugin::reply,
        },
    });
}

/// The imports of version 1.1.0.
pub mod additions {
    wit_bindgen::generate!({
        path: ["../wit", "../wit/1.1.0"],
        world: "pinion:plugin/additions@1.1.0",
        async: ["-pinion:plugin/rights@1.1.0#request-expected"],
        generate_all,
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/ui@1.0.0": crate::bindings::concurrent::pinion::plugin::ui,
            "pinion:plugin/http@1.0.0": crate::bindings::concurrent::pinion::plugin::http,
            "pinion:plugin/process@1.0.0": crate::bindings::concurrent::pinion::plugin::process,
        },
    });
}

pub mod service {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world service { export pinion:plugin/service@1.0.0; }",
        world: "pinion:sdk/service",
        async: false,
        pub_export_macro: true,
        export_macro_name: "export_service",
        with: { "pinion:plugin/service@1.0.0": generate },
    });
}

pub mod tool {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world tool { export pinion:plugin/tool@1.0.0; }",
        world: "pinion:sdk/tool",
        async: false,
        pub_export_macro: true,
        export_macro_name: "export_tool",
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/progress@1.0.0": crate::bindings::pinion::plugin::progress,
            "pinion:plugin/tool@1.0.0": generate,
        },
    });
}

pub mod provider {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world provider { export pinion:plugin/provider@1.0.0; }",
        world: "pinion:sdk/provider",
        async: false,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_provider",
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/messages@1.0.0": crate::bindings::pinion::plugin::messages,
            "pinion:plugin/reply@1.0.0": crate::bindings::pinion::plugin::reply,
            "pinion:plugin/http@1.0.0": crate::bindings::pinion::plugin::http,
            "pinion:plugin/provider@1.0.0": generate,
        },
    });
}

pub mod compaction {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world compaction { export pinion:plugin/compaction@1.0.0; }",
        world: "pinion:sdk/compaction",
        async: false,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_compaction",
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/messages@1.0.0": crate::bindings::pinion::plugin::messages,
            "pinion:plugin/compaction@1.0.0": generate,
        },
    });
}

pub mod hooks {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world hooks { export pinion:plugin/hooks@1.0.0; }",
        world: "pinion:sdk/hooks",
        async: false,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_hooks",
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/hooks@1.0.0": generate,
        },
    });
}

pub mod commands {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world commands { export pinion:plugin/commands@1.0.0; }",
        world: "pinion:sdk/commands",
        async: false,
        additional_derives: [PartialEq],
        pub_export_macro: true,
        export_macro_name: "export_commands",
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/commands@1.0.0": generate,
        },
    });
}

pub mod translator {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "package pinion:sdk; world translator { export pinion:plugin/translator@1.0.0; }",
        world: "pinion:sdk/translator",
        async: false,
        pub_export_macro: true,
        export_macro_name: "export_translator",
        with: {
            "pinion:plugin/types@1.0.0": crate::bindings::pinion::plugin::types,
            "pinion:plugin/translator@1.0.0": generate,
        },
    });
}
