//! How components are compiled. The build compiles the built-ins with the very settings that the runtime loads them
//! with, and this crate is all that it needs for that.

use wasmtime::{Config, Engine};

/// A higher level saves little, and takes many times as long.
const COMPRESSION_LEVEL: i32 = 9;

/// Returns all the settings that compiled code depends on.
pub fn config() -> Config {
    let mut config = Config::new();
    config.wasm_component_model_async(true).epoch_interruption(true);
    // These serve only debuggers and backtraces, and slow down loading.
    config.native_unwind_info(false).generate_address_map(false).wasm_backtrace_max_frames(None);
    config
}

/// Compiles a component for any processor of the kind that the `target` triple names, and compresses the code.
pub fn pack(component: &[u8], target: &str) -> wasmtime::Result<Vec<u8>> {
    let code = Engine::new(config().target(target)?)?.precompile_component(component)?;
    Ok(zstd::bulk::compress(&code, COMPRESSION_LEVEL)?)
}

/// Returns the code that [`pack`] compressed.
pub fn unpack(packed: &[u8]) -> std::io::Result<Vec<u8>> {
    zstd::decode_all(packed)
}
