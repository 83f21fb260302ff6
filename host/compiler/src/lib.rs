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

/// Compresses a component. With a `target` triple, it is first compiled for any processor of that kind.
pub fn pack(component: &[u8], target: Option<&str>) -> wasmtime::Result<Vec<u8>> {
    let code = target.map(|target| Engine::new(config().target(target)?)?.precompile_component(component));
    Ok(zstd::bulk::compress(code.transpose()?.as_deref().unwrap_or(component), 19)?)
}

/// The code or the component in what [`pack`] made.
pub fn unpack(packed: &[u8]) -> std::io::Result<Vec<u8>> {
    zstd::decode_all(packed)
}
