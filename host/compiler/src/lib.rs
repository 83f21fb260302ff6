//! How components are compiled. It is a crate of its own so that a build can compile the built-ins with the very
//! settings that the runtime loads them with, and has to build nothing but wasmtime for that.

use wasmtime::{Config, Engine};

/// All that compiled code depends on.
pub fn config() -> Config {
    let mut config = Config::new();
    config.wasm_component_model_async(true).epoch_interruption(true);
    // These serve only debuggers and backtraces, and slow down loading.
    config.native_unwind_info(false).generate_address_map(false).wasm_backtrace_max_frames(None);
    config
}

/// Compiles for any processor of the `target` triple, and deflates the code.
pub fn precompile(target: &str, component: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let compiled = Engine::new(config().target(target)?)?.precompile_component(component)?;
    Ok(miniz_oxide::deflate::compress_to_vec(&compiled, 9))
}

/// The code in what [`precompile`] made.
pub fn unpack(deflated: &[u8]) -> Option<Vec<u8>> {
    miniz_oxide::inflate::decompress_to_vec(deflated).ok()
}
