//! The wasmtime engine and its linkers, made at first use.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, PoolingAllocationConfig};

use crate::bindings::Imports;
use crate::cache;
use crate::instance::Instance;
use crate::limits::Ticker;

/// Compiles and links plugins. Making one costs nothing.
pub struct Runtime {
    cache_dir: Option<PathBuf>,
    started: OnceLock<Started>,
}

pub(crate) struct Started {
    pub engine: Engine,
    pub ticker: Ticker,
    contract: OnceLock<Linker<Instance>>,
    contract_and_wasi: OnceLock<Linker<Instance>>,
}

impl Runtime {
    /// Compiled code is kept in `cache_dir`, and is run from there unchecked. So no plugin or confined
    /// command may be able to write there: list it as `protected` in every sandbox policy.
    pub fn new(cache_dir: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self { cache_dir, started: OnceLock::new() })
    }

    pub(crate) fn started(&self) -> &Started {
        self.started.get_or_init(|| {
            let mut config = Config::new();
            config.wasm_component_model_async(true).epoch_interruption(true);
            // These serve only debuggers and backtraces, and slow down loading.
            config.native_unwind_info(false).generate_address_map(false).wasm_backtrace_max_frames(None);
            // A limit on address space, or a processor with little of it, has no room for the pool.
            let pooled = Engine::new(config.clone().allocation_strategy(pool()));
            let engine = pooled.or_else(|_| Engine::new(&config)).expect("the configuration is fixed, and valid");
            Started {
                ticker: Ticker::new(&engine),
                engine,
                contract: OnceLock::new(),
                contract_and_wasi: OnceLock::new(),
            }
        })
    }

    /// Blocks while it compiles.
    pub(crate) fn link(&self, bytes: &[u8]) -> wasmtime::Result<InstancePre<Instance>> {
        let Started { engine, contract, contract_and_wasi, .. } = self.started();
        let component = match &self.cache_dir {
            Some(dir) => cache::load_or_compile(engine, dir, bytes)?,
            None => Component::from_binary(engine, bytes)?,
        };
        // No built-in imports WASI, and defining its functions would be a good part of start-up.
        let wants_wasi = component.component_type().imports(engine).any(|(name, _)| name.starts_with("wasi:"));
        let linker = if wants_wasi { contract_and_wasi } else { contract }.get_or_init(|| {
            let mut linker = Linker::new(engine);
            Imports::add_to_linker::<_, HasSelf<_>>(&mut linker, |instance| instance).expect("the linker is empty");
            if wants_wasi {
                wasmtime_wasi::p2::add_to_linker_async(&mut linker).expect("WASI's names are its own");
            }
            linker
        });
        linker.instantiate_pre(&component)
    }
}

/// Each request copies the conversation into a fresh instance. Clearing its pages costs far less than getting new ones.
fn pool() -> PoolingAllocationConfig {
    const INSTANCES: u32 = 256;
    const KEPT_BYTES: usize = 4 << 20;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(INSTANCES).total_stacks(INSTANCES).total_memories(INSTANCES);
    // A component from another toolchain is made of many modules, with large tables.
    pool.total_core_instances(INSTANCES * 64).total_tables(INSTANCES * 4).table_elements(1 << 18);
    pool.max_component_instance_size(16 << 20).max_core_instance_size(16 << 20).max_tables_per_module(4);
    pool.max_unused_warm_slots(8).linear_memory_keep_resident(KEPT_BYTES);
    pool
}
