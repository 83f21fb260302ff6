//! The built-in plugins. This crate holds nothing else, so that a change to a plugin rebuilds little.

use std::sync::Arc;

use pinion_runtime::{Embedded, Manifest, Plugin, Runtime};

#[allow(unsafe_code, unused_unsafe, dead_code, reason = "loading compiled code, of which a lint has none")]
// SAFETY: the build script has packed each entry from that entry's component, with the same compiler.
static EMBEDDED: &[Embedded] = unsafe { include!(concat!(env!("OUT_DIR"), "/builtins.rs")) };

/// The built-in plugins, in load order. None is compiled before its first call.
pub fn plugins(runtime: &Arc<Runtime>) -> Vec<Arc<Plugin>> {
    EMBEDDED.iter().map(|builtin| builtin.plugin(runtime).expect("every test loads the built-ins")).collect()
}

/// The manifests of the built-in plugins.
pub fn manifests() -> Vec<Manifest> {
    plugins(&Runtime::new(None)).iter().map(|plugin| plugin.manifest().clone()).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pinion_inspection::Inspection;

    #[test]
    fn each_built_in_passes_the_loader_that_any_plugin_takes() {
        let files = fs::read_dir(env!("OUT_DIR")).unwrap().map(|entry| entry.unwrap().path());
        let components = files.filter(|file| file.extension() == Some("wasm".as_ref()));
        let loaded: Vec<_> = components.map(|file| Inspection::of("it", &fs::read(file).unwrap()).unwrap()).collect();
        for manifest in super::manifests() {
            let same = loaded.iter().find(|it| it.manifest.name == manifest.name);
            assert_eq!(same.map(|it| it.manifest.asked()), Some(manifest.asked()), "{}", manifest.name);
        }
    }
}
