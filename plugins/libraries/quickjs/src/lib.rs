//! QuickJS for a plugin. It comes with the language and nothing else: no files, network, timers or modules.
//!
//! Only text and bytes cross between JavaScript and Rust, so a plugin never holds one of the engine's values.

mod bytecode;
mod internals;

use rquickjs::context::EvalOptions;
use rquickjs::function::Opt;
use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Exception, Function, IntoJs, Runtime, TypedArray, Value};

/// The engine's stack has to run out before the host's, so that endless recursion is an error and not a trap.
const MAX_STACK_BYTES: usize = 512 << 10;
const FIRST_HEAP_BYTES: usize = 2 << 20;
const MAX_TRACE_LINES: usize = 8;

/// What a function gives to JavaScript.
pub enum Reply {
    /// A string.
    Text(String),
    /// A `Uint8Array`.
    Bytes(Vec<u8>),
}

impl<'js> IntoJs<'js> for Reply {
    fn into_js(self, js: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        match self {
            Self::Text(text) => text.into_js(js),
            Self::Bytes(bytes) => TypedArray::new_copy(js.clone(), bytes).map(TypedArray::into_value),
        }
    }
}

/// Makes bytecode of a script, which is given with its name in errors.
pub type Compile<'a> = &'a dyn Fn(&str, &str) -> Result<Vec<u8>, String>;

/// One JavaScript realm. An error is the exception's text, with where it was thrown.
pub struct Engine {
    context: Context,
    observer: internals::Observer,
}

impl Engine {
    /// `must_stop` is asked every few thousand steps. No script can catch what it brings about.
    pub fn new(max_bytes: usize, must_stop: impl FnMut() -> bool + 'static) -> Result<Self, String> {
        // Each growth of the memory is a system call, so it grows once. Nothing is collected until that is used.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(FIRST_HEAP_BYTES)));
        let runtime = Runtime::new().map_err(|cause| cause.to_string())?;
        runtime.set_gc_threshold(FIRST_HEAP_BYTES);
        runtime.set_memory_limit(max_bytes);
        runtime.set_max_stack_size(MAX_STACK_BYTES);
        runtime.set_interrupt_handler(Some(Box::new(must_stop)));
        let context = Context::full(&runtime).map_err(|cause| cause.to_string())?;
        Ok(Self { context, observer: internals::Observer::default() })
    }

    /// Makes the global `__engine`, with `isProxy(value)`, `heapBytes()` and `observe()`.
    ///
    /// After `observe()`, the engine calls three functions that the script has put on that object. `onPromise` gets
    /// each new promise that `then` did not make. `onAdopt` gets a promise before the `then` of the value that it was
    /// resolved with is called. `onJobEnd` follows each job, and is called once more when none is left.
    pub fn expose_internals(&self) -> Result<(), String> {
        self.observer.hear_promises(self.context.runtime());
        self.enter(|js| self.observer.define_global(js))
    }

    /// Makes a global function. Its error is thrown as an `Error`.
    pub fn define(
        &self,
        name: &str,
        function: impl Fn(String) -> Result<String, String> + 'static,
    ) -> Result<(), String> {
        let throwing =
            move |js: Ctx, text: String| function(text).map_err(|reason| Exception::throw_message(&js, &reason));
        self.enter(|js| js.globals().set(name, Function::new(js.clone(), throwing)?))
    }

    /// Defines a global function that can take a `Uint8Array` after its string, and return one.
    pub fn define_binary(
        &self,
        name: &str,
        function: impl Fn(String, Vec<u8>) -> Result<Reply, String> + 'static,
    ) -> Result<(), String> {
        let throwing = move |js: Ctx, text: String, Opt(array): Opt<TypedArray<u8>>| {
            #[allow(unsafe_code)]
            // SAFETY: no JavaScript runs while the bytes are copied.
            let bytes = array.map(|array| unsafe { array.as_slice() }.to_vec()).unwrap_or_default();
            function(text, bytes).map_err(|reason| Exception::throw_message(&js, &reason))
        };
        self.enter(|js| js.globals().set(name, Function::new(js.clone(), throwing)?))
    }

    /// Makes a global function that runs the bytecode which `fetch` gives for its string, and returns its value.
    /// QuickJS does not check bytecode, so it has to come from [`Compile`] in this very build.
    pub fn define_evaluator(
        &self,
        name: &str,
        fetch: impl Fn(String, Compile) -> Result<Vec<u8>, String> + 'static,
    ) -> Result<(), String> {
        let evaluate = keeping_lifetime(move |js, text| {
            let compile = |file: &str, source: &str| bytecode::compile(&js, file, source).catch(&js).map_err(describe);
            bytecode::run(&js, &fetch(text, &compile).map_err(|reason| Exception::throw_message(&js, &reason))?)
        });
        self.enter(|js| js.globals().set(name, Function::new(js.clone(), evaluate)?))
    }

    /// Calls this global function with a promise, its reason, and whether that is handled by now.
    pub fn track_rejections(&self, name: &'static str) {
        self.context.runtime().set_host_promise_rejection_tracker(Some(Box::new(
            move |js, promise, reason, is_handled| {
                let tracker = js.globals().get::<_, Function>(name);
                _ = tracker.and_then(|tracker| tracker.call::<_, ()>((promise, reason, is_handled))).catch(&js);
            },
        )));
    }

    /// Runs a script. `file` is its name in errors.
    pub fn run(&self, file: &str, source: &str) -> Result<(), String> {
        let mut options = EvalOptions::default();
        (options.filename, options.strict) = (Some(file.into()), false);
        self.enter(|js| js.eval_with_options(source, options))
    }

    /// Calls a global function.
    pub fn call(&self, name: &str, text: &str) -> Result<(), String> {
        self.enter(|js| js.globals().get::<_, Function>(name)?.call((text,)))
    }

    /// Calls a global function with a string, and with a `Uint8Array` after it if there are bytes.
    pub fn call_binary(&self, name: &str, text: &str, bytes: Option<Vec<u8>>) -> Result<(), String> {
        self.enter(|js| js.globals().get::<_, Function>(name)?.call((text, bytes.map(Reply::Bytes))))
    }

    /// Runs all that waits for a promise which has settled. `goes_on` is asked when a job throws, or is stopped.
    pub fn run_jobs(&self, goes_on: impl Fn() -> bool) {
        self.context.with(|js| while self.observer.run_job(&js).is_some_and(|is_clean| is_clean || goes_on()) {});
    }

    fn enter(&self, work: impl for<'js> FnOnce(&Ctx<'js>) -> rquickjs::Result<()>) -> Result<(), String> {
        self.context.with(|js| work(&js).catch(&js).map_err(describe))
    }
}

/// A closure cannot say by itself that its result lives as long as its argument.
fn keeping_lifetime<F: for<'js> Fn(Ctx<'js>, String) -> rquickjs::Result<Value<'js>>>(function: F) -> F {
    function
}

fn describe(error: CaughtError) -> String {
    let CaughtError::Exception(exception) = &error else { return error.to_string() };
    let name: String = exception.get("name").unwrap_or_else(|_| "Error".into());
    let (heading, stack) =
        (format!("{name}: {}", exception.message().unwrap_or_default()), exception.stack().unwrap_or_default());
    [&*heading].into_iter().chain(stack.lines().take(MAX_TRACE_LINES)).collect::<Vec<_>>().join("\n")
}

/// QuickJS reads the time through this.
#[cfg(target_family = "wasm")]
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn __rquickjs_host_now_us() -> f64 {
    pinion_sdk::clock::unix_ms() as f64 * 1000.0
}
