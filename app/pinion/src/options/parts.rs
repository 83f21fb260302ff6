//! Takes from the options the few values that each lower crate needs.

use std::path::Path;
use std::sync::Arc;

use pinion_backend::Local;
use pinion_config::{Config, Context, PLUGIN_STATE_FOLDER, Settings};
use pinion_confinement::{CommandVariables, SandboxOptions, secrets};
use pinion_endpoints::{NamedEndpoints, RemotePrograms};
use pinion_error::Result;
use pinion_history::{SessionChoice, SessionOptions};
use pinion_lane::LaneOptions;
use pinion_loader::{Loaded, Loader};
use pinion_models::Registry;
use pinion_plugins::{PluginOptions, denial_log};
use pinion_resources::ResourceOptions;
use pinion_runtime::backend::Backend;
use pinion_runtime::{Environment, Group, HttpClient, Runtime, Services, UiApprover};
use pinion_sandbox::{Launcher, Policy};
use pinion_script_sandbox::ScriptSandboxes;
use pinion_secrets::Secrets;

use super::{Engine, Options};

impl Options {
    /// The folders, environment and settings that work on the user's files takes from these options.
    pub fn context(&self) -> Result<Context> {
        Ok(Context {
            cwd: self.workspace.clone(),
            agent_dir: self.agent_dir()?,
            settings: self.settings.clone(),
            trust_project: self.trust_project,
            variables: self.variables.clone(),
            notices: self.notices.clone(),
        })
    }

    pub(crate) fn session_options(&self) -> SessionOptions {
        SessionOptions { folder: self.session_dir.clone(), store: self.store.clone() }
    }

    /// The engine that the options name, or else one for a single session.
    pub(crate) fn engine(&self) -> Engine {
        self.engine.clone().unwrap_or_else(|| Engine::on(self, Runtime::new))
    }

    pub(crate) fn plugin_options(&self, engine: &Engine) -> PluginOptions {
        PluginOptions {
            runtime: engine.runtime.clone(),
            builtins: engine.builtins.clone(),
            disabled_builtins: self.disabled_builtins.clone(),
            discover: self.plugins.discover,
            paths: self.plugins.paths.iter().map(|path| self.resolve(path)).collect(),
            grants: self.grants.clone(),
        }
    }

    pub(crate) fn loader(&self, engine: &Engine) -> Result<Loader> {
        let resources = ResourceOptions {
            system_prompt: self.system_prompt.clone(),
            append_system_prompt: self.append_system_prompt.clone(),
            instruction_files: self.instruction_files,
            skills: self.skills.clone(),
            templates: self.templates.clone(),
            agents: self.agents.clone(),
            in_memory: self.resources.clone(),
            manual: self.manual.clone(),
        };
        Ok(Loader::new(self.context()?, self.plugin_options(engine), resources, self.native_providers.clone()))
    }

    /// Reads all that a session would, for work that needs none. The context gives each warning once.
    pub(crate) fn load(&self) -> Result<(Context, Loaded, Arc<Policy>)> {
        let loader = self.loader(&self.engine())?;
        let config = Config::load(&loader.context, &self.workspace, None)?;
        let policy = self.sandbox_options().policy(&loader.context, &config)?;
        let loaded = loader.load(config.into(), &policy, None, Vec::new())?;
        Ok((loader.context, loaded, policy))
    }

    pub(crate) fn named_endpoints(
        &self,
        context: &Context,
        environment: &Environment,
        remote: Option<Arc<dyn RemotePrograms>>,
        loaded: &Loaded,
    ) -> Arc<NamedEndpoints> {
        let (config, registry) = (loaded.config.clone(), loaded.registry.clone());
        NamedEndpoints::new(
            context.clone(),
            self.endpoints.clone(),
            self.sandbox_options(),
            remote,
            environment,
            config,
            registry,
        )
    }

    pub(crate) fn lane_options(&self, engine: &Engine, settings: &Settings) -> LaneOptions {
        let (is_saved, has_sandbox) = (self.session != SessionChoice::Unsaved, self.backend.is_none());
        LaneOptions {
            tools: self.tools.clone(),
            exclude_tools: self.exclude_tools.clone(),
            native_tools: self.native_tools.clone(),
            hooks: self.hooks.clone(),
            budget: self.budget,
            tracer: self.tracer.as_ref().unwrap_or(&engine.tracer).clone(),
            sessions: is_saved.then(|| self.session_options()),
            steps: self.steps.clone(),
            has_sandbox,
            takes_snapshots: is_saved && has_sandbox && settings.rewind.enabled != Some(false),
        }
    }

    pub(crate) fn sandbox_options(&self) -> SandboxOptions {
        let skills = self.skills.paths.iter().map(|path| self.resolve(path));
        SandboxOptions {
            mode: self.sandbox,
            more_folders: self.more_folders.clone(),
            readable: skills.chain(self.manual.as_deref().and_then(Path::parent).map(Into::into)).collect(),
            hidden: self.hidden.clone(),
            engine_cache: self.engine.as_ref().and_then(|engine| engine.cache_dir.clone()),
        }
    }

    /// The environment that plugins run in, with no services, endpoints or session yet, and the secrets that it masks.
    pub(crate) fn environment(
        &self,
        context: &Context,
        config: &Arc<Config>,
        registry: &Registry,
        policy: Arc<Policy>,
    ) -> (Environment, Secrets) {
        let all = CommandVariables::new(context, registry, &config.settings.sandbox.env);
        let secrets = secrets(context, config, registry, &policy, &all.confined);
        let CommandVariables { confined, unconfined, when_off, for_scripts: variables } = all;
        let (asker, idle_timeout) =
            (self.ui.clone().filter(|_| self.backend.is_none()), config.settings.http_idle_timeout());
        asker.iter().for_each(|ui| policy.set_approver(Arc::new(UiApprover(ui.clone()))));
        let script_sandbox = ScriptSandboxes::new(context, config, self.sandbox_options(), policy.clone());
        let launcher = Launcher::new(policy, confined, context.warning_sink()).with_env_when_off(when_off);
        let local = pinion_backend::environment(launcher);
        let unconfined =
            asker.and_then(|_| pinion_default_sandbox::unconfined_launcher(config.workspace.clone(), unconfined).ok());
        let shared_http = self.engine.as_ref().map(|engine| engine.http.sharing(idle_timeout));
        let environment = Environment {
            backend: self.backend.clone().unwrap_or_else(|| local.backend.clone()),
            unconfined: unconfined.map(|launcher| Arc::new(Local::new(launcher)) as Arc<dyn Backend>),
            http: Arc::new(shared_http.unwrap_or_else(|| HttpClient::new(idle_timeout))),
            script_sandbox: Some(Arc::new(script_sandbox)),
            stall_timeout: config.settings.stall_timeout(),
            settings: Arc::new(config.settings.all.clone()),
            flags: Arc::new(self.plugin_flags.clone().into()),
            variables: Arc::new(variables),
            storage: Some(context.agent_dir.join(PLUGIN_STATE_FOLDER)),
            limits: config.settings.plugin_limits,
            notices: context.notices.clone(),
            denials: denial_log(context, config),
            ui: self.ui.clone(),
            secrets: Arc::new(secrets.clone()),
            ..local
        };
        (environment, secrets)
    }

    /// Runs the scripts with no session and no user, to learn of the flags and providers that they offer. It blocks.
    pub(crate) fn probe_scripts(&self, loaded: &Loaded, policy: Arc<Policy>) -> Result<Vec<Arc<Group>>> {
        if !loaded.plugins.has_scripts() {
            return Ok(Vec::new());
        }
        let options = Self { ui: None, steps: None, ..self.quiet() };
        let context = options.context()?;
        let probing = async {
            let (environment, _) = options.environment(&context, &loaded.config, &loaded.registry, policy);
            let (services, denials) = (Services::new(|| {}), Arc::new(|_: &str, _: &str| {}));
            let environment = Environment { services: Arc::downgrade(&services), denials, ..environment };
            services.reconcile(loaded.plugins.scripts(), &Arc::new(environment));
            services.scripts_ready().await;
            services.groups()
        };
        // The caller may be on a runtime's thread, where no other runtime can run.
        let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().map(|it| it.block_on(probing));
        Ok(std::thread::scope(|threads| threads.spawn(run).join()).ok().and_then(Result::ok).unwrap_or_default())
    }

    /// A copy that drops all notices, for reading files that have been warned of already.
    pub(crate) fn quiet(&self) -> Self {
        Self { notices: Arc::new(drop), ..self.clone() }
    }
}
