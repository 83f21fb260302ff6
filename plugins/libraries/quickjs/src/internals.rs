//! What a script cannot learn from the language, and needs in order to stand in for Node.js.

use std::cell::Cell;
use std::rc::Rc;

use rquickjs::promise::PromiseHookType;
use rquickjs::{CatchResultExt, Ctx, Function, Object, Runtime, Value, qjs};

const GLOBAL: &str = "__engine";

/// Whether a script has asked to hear of promises and jobs. Few do, and it slows each `await`.
#[derive(Clone, Default)]
pub struct Observer(Rc<Cell<bool>>);

impl Observer {
    fn tell<'js>(&self, js: &Ctx<'js>, method: &str, promise: Option<Value<'js>>) {
        if self.0.get() {
            let listener = js.globals().get::<_, Object>(GLOBAL).and_then(|engine| engine.get::<_, Function>(method));
            _ = listener.and_then(|listener| listener.call::<_, ()>((promise,))).catch(js);
        }
    }

    /// Runs the next job. Returns whether it ended without an exception, or none if no job waits.
    pub fn run_job(&self, js: &Ctx) -> Option<bool> {
        let mut context = js.as_raw().as_ptr();
        #[allow(unsafe_code)]
        // SAFETY: `js` holds the runtime's lock, and its context is the only one that a job can belong to.
        let outcome = unsafe { qjs::JS_ExecutePendingJob(qjs::JS_GetRuntime(context), &mut context) };
        if outcome < 0 {
            js.catch();
        }
        self.tell(js, "onJobEnd", None);
        (outcome != 0).then_some(outcome > 0)
    }

    pub fn hear_promises(&self, runtime: &Runtime) {
        let observer = self.clone();
        runtime.set_promise_hook(Some(Box::new(move |js, kind, promise, parent| match kind {
            PromiseHookType::Init if parent.is_undefined() => observer.tell(&js, "onPromise", Some(promise)),
            PromiseHookType::Before => observer.tell(&js, "onAdopt", Some(promise)),
            _ => {}
        })));
    }

    pub fn define_global(&self, js: &Ctx) -> rquickjs::Result<()> {
        let (engine, Observer(is_on)) = (Object::new(js.clone())?, self.clone());
        engine.set("observe", Function::new(js.clone(), move || is_on.set(true))?)?;
        engine.set("isProxy", Function::new(js.clone(), |value: Value| value.is_proxy())?)?;
        engine.set("heapBytes", Function::new(js.clone(), heap_bytes)?)?;
        js.globals().set(GLOBAL, engine)
    }
}

fn heap_bytes(js: Ctx) -> f64 {
    #[allow(unsafe_code)]
    // SAFETY: the record holds only numbers, and `js` holds the runtime's lock.
    unsafe {
        let mut usage: qjs::JSMemoryUsage = std::mem::zeroed();
        qjs::JS_ComputeMemoryUsage(qjs::JS_GetRuntime(js.as_raw().as_ptr()), &mut usage);
        usage.memory_used_size as f64
    }
}
