//! Loads the unruly guests into a throwaway world.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use pinion_agent::{Progress, Tool};
use pinion_inspection::Inspection;
use pinion_runtime::{Environment, Limits, Notice, Plugin, Runtime};
use pinion_sandbox::{Launcher, Mode, PolicyConfig};
use pinion_test_support::{World, guest, replaced};
use pinion_types::{ToolCall, text_of};
use serde_json::{Value, json};

pub static RUNTIME: LazyLock<Arc<Runtime>> =
    LazyLock::new(|| Runtime::new(Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("pinion/components"))));

pub struct Bench {
    pub world: World,
    pub environment: Arc<Environment>,
    pub notices: Arc<Mutex<Vec<Notice>>>,
}

impl Bench {
    pub fn new(limits: Limits) -> Self {
        let world = World::new(env!("CARGO_TARGET_TMPDIR"));
        let config = PolicyConfig {
            mode: Mode::Workspace,
            workspace: world.work.clone(),
            home: Some(world.home.clone()),
            variables: [("TMPDIR".into(), PathBuf::from(&world.env["TMPDIR"]).into())].into(),
            ..PolicyConfig::default()
        };
        let policy = Arc::new(pinion_default_sandbox::new_policy(config).unwrap());
        let variables = world.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let notices = Arc::<Mutex<Vec<Notice>>>::default();
        let heard = notices.clone();
        let environment = Environment {
            settings: Arc::new(json!({"unruly": {"listed": "yes", "other": "no"}})),
            limits,
            notices: Arc::new(move |notice| heard.lock().unwrap().push(notice)),
            ..pinion_backend::environment(Launcher::new(policy, variables, Arc::new(drop)))
        };
        Self { world, environment: Arc::new(environment), notices }
    }

    /// The result's text, as an error if the call failed.
    pub async fn act(&self, plugin: &Arc<Plugin>, act: &str, on: &str) -> Result<String, String> {
        let call = ToolCall { name: "act".into(), arguments: json!({"act": act, "on": on}), ..ToolCall::default() };
        let output = plugin.tools(&self.environment)[0].run(&call, Progress::default()).await;
        if output.is_error { Err(text_of(&output.content)) } else { Ok(text_of(&output.content)) }
    }
}

/// The unruly tool, with these capabilities in its manifest.
pub fn tool_with(capabilities: &Value) -> Arc<Plugin> {
    let blank = format!("{{{}}}", " ".repeat(90));
    let bytes = replaced(guest("unruly-tool"), &blank, &format!("{:92}", capabilities.to_string()));
    load(&RUNTIME, bytes)
}

/// Loads a component, and grants it all that it asks for.
pub fn load(runtime: &Arc<Runtime>, bytes: impl Into<Cow<'static, [u8]>>) -> Arc<Plugin> {
    let bytes = bytes.into();
    let manifest = Inspection::of("unruly.wasm", &bytes).unwrap().manifest;
    let granted = manifest.asked();
    Plugin::granted_only(runtime, "unruly.wasm", manifest, granted, Box::new(move || Ok(bytes.clone())))
}

/// Both sides are `Ok` or `Err`, and the text has the expected words.
#[track_caller]
pub fn expect(found: Result<String, String>, expected: Result<&str, &str>, case: &str) {
    let fits = match (&found, expected) {
        (Ok(text), Ok(words)) | (Err(text), Err(words)) => text.contains(words),
        _ => false,
    };
    assert!(fits, "{case}: expected {expected:?}, found {found:?}");
}
