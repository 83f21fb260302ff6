//! Serves the `endpoints` import: lists a plugin's endpoints, starts and connects to them, and signs in.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use pinion_agent::async_trait;
use pinion_config::{Config, Context, Variables, claude, endpoints_file, read_text};
use pinion_confinement::{CommandVariables, SandboxOptions};
use pinion_error::Error;
use pinion_models::Registry;
use pinion_runtime::access::Outcome;
use pinion_runtime::backend::Process;
use pinion_runtime::{AuthScheme, Endpoint, EndpointListing, Endpoints, Environment, HttpClient, Ui};
use pinion_sandbox::{Command, Mode as SandboxMode, Network, Policy};
use pinion_types::Object;
use serde_json::Value;

use crate::entry::{Author, Entry, HOST_FIELDS, Target};
use crate::list::{self, List};
use crate::programs::{Program, Programs, RemotePrograms};
use crate::sign_ins::{SignIn, SignInPrompt};

/// Only headers with these words are secret. Others can hold what a result rightly repeats, such as a project's name.
const SECRET_HEADER_WORDS: [&str; 4] = ["auth", "key", "secret", "token"];

/// The endpoints of one session.
pub struct NamedEndpoints {
    context: Context,
    /// The embedding program's entries, by the name of their list.
    entries: BTreeMap<String, Object>,
    /// The programs on this machine.
    pub programs: Programs,
    /// Runs the project's programs, if that is on another machine. The user's hold keys, and stay here.
    remote: Option<Arc<dyn RemotePrograms>>,
    ui: Option<Arc<dyn Ui>>,
    policy: Arc<Policy>,
    http: Arc<HttpClient>,
    loaded: Mutex<(Arc<Config>, Arc<Registry>)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    lists: HashMap<String, Arc<List>>,
    earlier_lists: HashMap<String, Arc<List>>,
    /// The headers, by an entry's revision. A value can come from a command, which is not to run for each request.
    headers: HashMap<u64, Vec<(String, String)>>,
    challenges: HashMap<u64, String>,
}

impl NamedEndpoints {
    /// Reads nothing yet. It uses the policy, the HTTP client and the user of `environment`.
    pub fn new(
        context: Context,
        entries: BTreeMap<String, Object>,
        sandbox: SandboxOptions,
        remote: Option<Arc<dyn RemotePrograms>>,
        environment: &Environment,
        config: Arc<Config>,
        registry: Arc<Registry>,
    ) -> Arc<Self> {
        let (ui, policy, http) = (environment.ui.clone(), environment.policy.clone(), environment.http.clone());
        let loaded = Mutex::new((config, registry));
        let programs = Programs::new(context.clone(), sandbox, policy.clone());
        Arc::new(Self { context, entries, programs, remote, ui, policy, http, loaded, state: Mutex::default() })
    }

    /// The files are read again when they are next wanted.
    pub fn reload(&self, config: Arc<Config>, registry: Arc<Registry>) {
        let state = &mut *self.state.lock().unwrap();
        *self.loaded.lock().unwrap() = (config, registry);
        state.earlier_lists.extend(state.lists.drain());
    }

    fn config(&self) -> Arc<Config> {
        self.loaded.lock().unwrap().0.clone()
    }

    fn registry(&self) -> Arc<Registry> {
        self.loaded.lock().unwrap().1.clone()
    }

    fn list(&self, name: &str) -> Arc<List> {
        let State { lists, earlier_lists, .. } = &mut *self.state.lock().unwrap();
        let read = || {
            let list = List::read(name, self.entries.get(name), &self.context, &self.config());
            Arc::new(list.or_as_before(earlier_lists.get(name).map(Arc::as_ref)))
        };
        lists.entry(name.into()).or_insert_with(read).clone()
    }

    fn entry(&self, list: &str, name: &str) -> Outcome<Entry> {
        let entry = self.list(list).entries.get(name).map(|entry| self.expanded(entry));
        entry.ok_or_else(|| format!("{} has no entry {name:?}.", endpoints_file(list)))
    }

    /// An entry is expanded at each use, since the variables that a project may read depend on the sandbox's mode.
    fn expanded(&self, entry: &Entry) -> Entry {
        entry.clone().expanded(|| self.variables_for(entry))
    }

    fn enabled(&self, list: &str, name: &str) -> Outcome<Entry> {
        let entry = self.entry(list, name)?;
        if entry.fields["enabled"] == false { Err(entry.unusable("it is disabled")) } else { Ok(entry) }
    }

    fn commands_variables(&self) -> Variables {
        let all = CommandVariables::new(&self.context, &self.registry(), &self.config().settings.sandbox.env);
        Variables::from_iter(if self.policy.mode() == SandboxMode::Off { all.when_off } else { all.confined })
    }

    /// A project reads no more than its commands could.
    fn variables_for(&self, entry: &Entry) -> Variables {
        match (entry.author, &self.remote) {
            (Author::Project, Some(remote)) => remote.variables(),
            (Author::Project, None) => self.commands_variables(),
            _ => self.context.variables.clone(),
        }
    }

    /// Starts an entry's program. An error is the end of a sentence.
    async fn start(&self, entry: &Entry) -> Result<Process, String> {
        let (readable, Target { command, args, cwd, env, .. }) = (self.variables_for(entry), entry.target()?);
        let (program, cwd) = (command.ok_or("it has no command")?, cwd.map(Into::into));
        let mut command = Command { program, args, cwd, pipe_stdin: true, ..Command::default() };
        for (name, value) in env {
            let value = entry.resolve(&value, &readable).await;
            let value = value.map_err(|cause| format!("{name} has no value, because {cause}"))?;
            command.env.push((name, value));
        }
        let (is_projects, sandbox) = (entry.author == Author::Project, entry.fields["sandbox"].clone());
        let program = Program { name: entry.name.clone(), is_projects, sandbox, command };
        match self.remote.as_ref().filter(|_| is_projects) {
            Some(remote) => remote.start(program).await,
            None => self.programs.start(program, &self.config(), self.commands_variables()).await,
        }
    }

    /// Checks an entry that has a URL. An error is the end of a sentence.
    fn addressed(&self, entry: &Entry) -> Result<(Target, String, SignIn), String> {
        let target = entry.target()?;
        let address = target.url.clone().ok_or("it has no url")?;
        let url = url::Url::parse(&address).map_err(|cause| cause.to_string())?;
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        if entry.author == Author::Project && !self.policy.reaches_host(host, port) {
            return Err(format!(
                "the sandbox does not allow {host}:{port}. Add it to sandbox.network, or move the entry to your user \
                 config"
            ));
        }
        // An open network is meant for the other machine's commands, and this one's has the user's own servers.
        if entry.author == Author::Project && self.remote.is_some() && self.policy.network() == Network::On {
            return Err(format!(
                "a remote project cannot have this machine reach {host}. Move the entry to your user config"
            ));
        }
        let sign_in = SignIn::of(&self.context.agent_dir, &entry.name, &address);
        Ok((target, address, sign_in))
    }

    async fn headers(&self, entry: &Entry, target: &Target) -> Result<Vec<(String, String)>, String> {
        if let Some(known) = self.state.lock().unwrap().headers.get(&entry.revision()) {
            return Ok(known.clone());
        }
        let (variables, mut headers) = (self.variables_for(entry), Vec::new());
        for (name, value) in &target.headers {
            let value = entry.resolve(value, &variables).await;
            let value = value.map_err(|cause| format!("its header {name} has no value, because {cause}"))?;
            headers.push((name.clone(), value));
        }
        self.state.lock().unwrap().headers.insert(entry.revision(), headers.clone());
        Ok(headers)
    }

    async fn endpoint(&self, entry: &Entry) -> Result<Endpoint, String> {
        let (target, url, sign_in) = self.addressed(entry)?;
        let mut endpoint = Endpoint::new(&url)?;
        for (name, value) in self.headers(entry, &target).await? {
            endpoint.set_header(&name, &value)?;
            // A server may quote a token, with or without its scheme.
            if SECRET_HEADER_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word)) {
                endpoint.set_key(&AuthScheme::None, value.split_once(' ').map_or(&value, |(_, token)| token))?;
            }
        }
        let token = match (&target.auth, sign_in.read().map_err(Error::clause)?.filter(|_| target.takes_sign_in())) {
            (Some(auth), _) => Some(self.registry().bearer_token(&auth.provider, &self.http).await?),
            (None, Some(saved)) if saved.tokens.is_fresh() => Some(saved.tokens.access),
            (None, Some(saved)) => sign_in.renew(saved.tokens.access, &self.http).await?,
            (None, None) => None,
        };
        token.iter().try_for_each(|token| endpoint.set_key(&AuthScheme::Bearer, token))?;
        Ok(endpoint)
    }

    async fn try_sign_in(&self, entry: &Entry, plugin: &str) -> Result<(), String> {
        let (mut target, url, sign_in) = self.addressed(entry)?;
        if !target.takes_sign_in() {
            return Err("it already has a credential under headers or auth".into());
        }
        if let Some(secret) = &mut target.oauth.client_secret {
            *secret = entry.resolve(secret, &self.variables_for(entry)).await?;
        }
        let challenge = self.state.lock().unwrap().challenges.get(&entry.revision()).cloned().unwrap_or_default();
        let earlier = sign_in.read().map_err(Error::clause)?;
        let prompt = SignInPrompt { context: &self.context, ui: self.ui.as_deref(), plugin, endpoint: &entry.name };
        let signed_in = target.oauth.sign_in(&self.http, &prompt, &url, &challenge, earlier.as_ref()).await?;
        sign_in.save(Some(&signed_in)).await.map_err(Error::clause)
    }
}

#[async_trait]
impl Endpoints for NamedEndpoints {
    fn listing(&self, list: &str) -> EndpointListing {
        let (list, agent_dir) = (self.list(list), &self.context.agent_dir);
        let listed = |entry: &Entry| {
            self.expanded(entry).listed(|url| matches!(SignIn::of(agent_dir, &entry.name, url).read(), Ok(Some(_))))
        };
        EndpointListing {
            endpoints: list.entries.values().map(listed).collect(),
            options: Value::from(list.options.clone()).to_string(),
            problems: list.problems.clone(),
        }
    }

    async fn spawn(&self, list: &str, name: &str) -> Outcome<Process> {
        let entry = self.enabled(list, name)?;
        self.start(&entry).await.map_err(|cause| entry.unusable(&cause))
    }

    async fn connect(&self, list: &str, name: &str) -> Outcome<Arc<Endpoint>> {
        let entry = self.enabled(list, name)?;
        self.endpoint(&entry).await.map(Arc::new).map_err(|cause| entry.unusable(&cause))
    }

    async fn refused(&self, list: &str, name: &str, used: &Endpoint, status: u16, challenge: &str) -> bool {
        let Ok(entry) = self.entry(list, name) else { return false };
        let Ok((target, _, sign_in)) = self.addressed(&entry) else { return false };
        self.state.lock().unwrap().challenges.insert(entry.revision(), challenge.into());
        if status != 401 {
            return false;
        }
        if !target.takes_sign_in() {
            let before = self.state.lock().unwrap().headers.remove(&entry.revision());
            return self.headers(&entry, &target).await.is_ok_and(|now| Some(now) != before);
        }
        match sign_in.read().ok().flatten().map(|saved| saved.tokens) {
            Some(saved) if used.has_key(&saved.access) => {
                matches!(sign_in.renew(saved.access, &self.http).await, Ok(Some(_)))
            }
            other => other.is_some_and(|saved| saved.is_fresh()),
        }
    }

    async fn sign_in(&self, list: &str, name: &str, plugin: &str) -> Outcome<()> {
        let signed_in = self.try_sign_in(&self.entry(list, name)?, plugin).await;
        signed_in.map_err(|cause| format!("Signing in to {name} failed: {cause}."))
    }

    async fn sign_out(&self, list: &str, name: &str) -> Outcome<()> {
        let entry = self.entry(list, name)?;
        let (_, _, sign_in) = self.addressed(&entry).map_err(|cause| entry.unusable(&cause))?;
        sign_in.save(None).await.map_err(|cause| cause.to_string())
    }

    fn configure(&self, list: &str, name: &str, field: &str, value: Value, for_project: bool) -> Outcome<()> {
        let (entry, config) = (self.entry(list, name)?, self.config());
        let Config { workspace, layers, approved_lists, .. } = &*config;
        // Other agents read `.mcp.json` too, so a change to one of its entries goes into the project's own file.
        let for_project = for_project || entry.file.as_ref().is_some_and(|file| file.ends_with(claude::MCP_FILE));
        let file = match (for_project, layers.get(1)) {
            _ if HOST_FIELDS.contains(&field) => {
                return Err(format!("{field} can only be set by editing the config file."));
            }
            (true, Some(project)) => project.folder.join(endpoints_file(list)),
            (true, None) => return Err("This project is not trusted. Run `pinion trust` first.".into()),
            (false, _) => entry.file.ok_or(format!(
                "{name} is not defined in a config file. Change it in the program that started pinion."
            ))?,
        };
        let before = read_text(&file).map_err(|cause| cause.to_string())?.unwrap_or_default();
        let key = [&list::key(list), name, field];
        list::set(&self.context.agent_dir, workspace, &file, &key, Some(value)).map_err(|cause| cause.to_string())?;
        if let Some(approved) = approved_lists.lock().unwrap().get_mut(&file).filter(|approved| **approved == before) {
            *approved = read_text(&file).ok().flatten().unwrap_or_default();
        }
        self.state.lock().unwrap().lists.remove(list);
        Ok(())
    }
}
