//! The wasmtime engine and its linkers, made at first use.

use std::any::Any;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use wasmtime::component::Linker;
use wasmtime::{Enabled, Engine, PoolingAllocationConfig};

use crate::cache::{self, Source};
use crate::limits::Ticker;

/// How many calls into plugins can run at once for one session, with its lanes and its children.
const SINGLE_SESSION_CALLS: u32 = 256;
/// Making room takes time for each, so a single session does not get this many.
const MULTI_SESSION_CALLS: u32 = 4096;
/// An interpreter in a guest has to reach its own limit on depth first. Only the pages that are used cost memory.
const STACK_BYTES: usize = 6 << 20;
const HOST_STACK_BYTES: usize = 2 << 20;

/// The code of a plugin, ready to be instantiated, or the end of a sentence on why not.
pub(crate) type Linked = OnceLock<Result<Erased, String>>;
/// Defines the imports that components are linked against, with or without WASI.
pub(crate) type DefineImports<T> = fn(&mut Linker<T>, bool);
/// A linker or linked code. Both are generic over an instance's state, which itself holds plugins and so this runtime.
type Erased = Box<dyn Any + Send + Sync>;

/// Compiles and links plugins. Making one costs nothing.
pub struct Runtime {
    cache_dir: Option<PathBuf>,
    calls: u32,
    pub(crate) started: OnceLock<StartedEngine>,
    /// Sessions that load the same bytes share their code.
    linked: Mutex<HashMap<blake3::Hash, Weak<Linked>>>,
}

pub(crate) struct StartedEngine {
    pub engine: Engine,
    pub ticker: Ticker,
    /// The linker without WASI, and the one with it.
    linkers: [OnceLock<Erased>; 2],
}

impl Runtime {
    /// Compiled code is kept in `cache_dir`, and is run from there unchecked. So no plugin or confined
    /// command may be able to write there: list it as `protected` in every sandbox policy.
    pub fn new(cache_dir: Option<PathBuf>) -> Arc<Self> {
        Self::with_capacity(cache_dir, SINGLE_SESSION_CALLS)
    }

    /// Makes a runtime as [`Self::new`] does, with room for the calls of many sessions.
    pub fn for_many(cache_dir: Option<PathBuf>) -> Arc<Self> {
        Self::with_capacity(cache_dir, MULTI_SESSION_CALLS)
    }

    fn with_capacity(cache_dir: Option<PathBuf>, calls: u32) -> Arc<Self> {
        Arc::new(Self { cache_dir, calls, started: OnceLock::new(), linked: Mutex::default() })
    }

    pub(crate) fn started(&self) -> &StartedEngine {
        self.started.get_or_init(|| {
            let mut config = pinion_compiler::config();
            config.max_wasm_stack(STACK_BYTES).async_stack_size(STACK_BYTES + HOST_STACK_BYTES);
            // A limit on address space, or a processor with little of it, has no room for the pool.
            let pooled = Engine::new(config.clone().allocation_strategy(pool(self.calls)));
            let engine = pooled.or_else(|_| Engine::new(&config)).expect("the configuration is fixed, and valid");
            StartedEngine { ticker: Ticker::new(&engine), engine, linkers: Default::default() }
        })
    }

    /// Blocks while it compiles. What it returns is set.
    pub(crate) fn link<T: 'static>(&self, source: &Source, define: DefineImports<T>) -> Arc<Linked> {
        let (hash, mut all) = (source.hash, self.linked.lock().unwrap());
        all.retain(|_, linked| linked.strong_count() > 0);
        let linked = all.get(&hash).and_then(Weak::upgrade).unwrap_or_default();
        all.insert(hash, Arc::downgrade(&linked));
        drop(all);
        linked.get_or_init(|| self.load(source, define).map_err(|cause| format!("it cannot be loaded: {cause:#}")));
        linked
    }

    fn load<T: 'static>(&self, source: &Source, define: DefineImports<T>) -> wasmtime::Result<Erased> {
        let started @ StartedEngine { engine, .. } = self.started();
        let component = cache::load_or_compile(engine, self.cache_dir.as_deref(), source)?;
        // No built-in imports WASI, and defining its functions would be a good part of start-up.
        let wants_wasi = component.component_type().imports(engine).any(|(name, _)| name.starts_with("wasi:"));
        Ok(Box::new(started.linker(define, wants_wasi).instantiate_pre(&component)?))
    }
}

impl StartedEngine {
    pub fn linker<T: 'static>(&self, define: DefineImports<T>, with_wasi: bool) -> &Linker<T> {
        let linker = self.linkers[usize::from(with_wasi)].get_or_init(|| {
            let mut linker = Linker::new(&self.engine);
            define(&mut linker, with_wasi);
            Box::new(linker)
        });
        linker.downcast_ref().expect("all instances have one type of state")
    }
}

/// Each call gets a fresh instance. Clearing its pages costs far less than getting new ones.
fn pool(instances: u32) -> PoolingAllocationConfig {
    const KEPT_BYTES: usize = 4 << 20;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(instances).total_stacks(instances).total_memories(instances);
    // A component from another toolchain is made of many modules, with large tables.
    pool.total_core_instances(instances * 64).total_tables(instances * 4).table_elements(1 << 18);
    pool.max_component_instance_size(16 << 20).max_core_instance_size(16 << 20).max_tables_per_module(4);
    // Every slot that was ever used would keep its pages, which many sessions cannot afford.
    let kept_bytes = if instances == SINGLE_SESSION_CALLS { KEPT_BYTES } else { 0 };
    pool.max_unused_warm_slots(8).linear_memory_keep_resident(kept_bytes).table_keep_resident(kept_bytes);
    // Where the kernel can tell which pages were written, only those are cleared.
    pool.pagemap_scan(Enabled::Auto);
    pool
}
