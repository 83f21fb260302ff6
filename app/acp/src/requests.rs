//! Answers the editor's requests, and keeps its open sessions.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    self as acp, AgentCapabilities, AuthMethod, ClientCapabilities, ClientRequest, McpServer, SessionId,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error, Result};
use pinion::types::Object;
use pinion::{Engine, Mirror, Options, SessionChoice};
use serde_json::{Value, json};

use crate::editor::Editor;
use crate::error::{failure, invalid, not_found};
use crate::prompt::PendingPrompt;
use crate::session::EditorSession;
use crate::{config_options, listing};

/// The session that a request has opened, if any.
type Opened = Option<Rc<EditorSession>>;

pub struct Server {
    options: Options,
    pub client: ConnectionTo<Client>,
    capabilities: RefCell<ClientCapabilities>,
    sessions: RefCell<HashMap<SessionId, Rc<EditorSession>>>,
}

impl Server {
    pub fn new(mut options: Options, client: ConnectionTo<Client>) -> Self {
        // Each session has its own workspace, and the paths in the flags are not meant for that.
        let here = options.clone();
        let paths = [&mut options.plugins, &mut options.skills, &mut options.templates].map(|kind| &mut kind.paths);
        paths.into_iter().flatten().chain(&mut options.session_dir).for_each(|path| *path = here.resolve(&path));
        let options = Options { engine: Some(Engine::new(&options)), ..options };
        Self { options, client, capabilities: RefCell::default(), sessions: RefCell::default() }
    }

    pub async fn respond(&self, request: ClientRequest, responder: Responder) {
        let mut opened = None;
        let cancelled = responder.cancellation();
        _ = responder.respond_with_result(self.answer(request, &mut opened, cancelled.cancelled()).await);
        // The editor knows the session only from the response.
        if let Some(open) = opened {
            open.watch_reloads().await;
        }
    }

    async fn answer(&self, request: ClientRequest, opened: &mut Opened, cancelled: impl Future) -> Result<Value> {
        Ok(match request {
            ClientRequest::InitializeRequest(request) => json!(self.initialize(request.client_capabilities)),
            ClientRequest::NewSessionRequest(request) => {
                let unsaved = Some(self.options.session.clone()).filter(|choice| *choice == SessionChoice::Unsaved);
                let options = self.setup(&request.cwd, request.additional_directories, &request.mcp_servers)?;
                let open = opened.insert(self.open(Options { session: unsaved.unwrap_or_default(), ..options })?);
                json!(acp::NewSessionResponse::new(open.id.clone()).config_options(config_options::of(&open.session)))
            }
            ClientRequest::LoadSessionRequest(request) => {
                let options = self.setup(&request.cwd, request.additional_directories, &request.mcp_servers)?;
                let open = self.reopen(&request.session_id, options, opened).await?;
                open.replay()?;
                json!(acp::LoadSessionResponse::new().config_options(config_options::of(&open.session)))
            }
            ClientRequest::ResumeSessionRequest(request) => {
                let options = self.setup(&request.cwd, request.additional_directories, &request.mcp_servers)?;
                let open = self.reopen(&request.session_id, options, opened).await?;
                json!(acp::ResumeSessionResponse::new().config_options(config_options::of(&open.session)))
            }
            ClientRequest::ListSessionsRequest(request) => {
                let options = request.cwd.as_deref().map(|cwd| self.options_in(cwd)).transpose()?;
                let (is_everywhere, options) = (options.is_none(), options.unwrap_or_else(|| self.options.clone()));
                let listing =
                    tokio::task::spawn_blocking(move || listing::page(&options, is_everywhere, request.cursor));
                json!(listing.await.map_err(Error::into_internal_error)??)
            }
            ClientRequest::CloseSessionRequest(request) => {
                self.close(&request.session_id).await?;
                json!(acp::CloseSessionResponse::new())
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => {
                let session = &self.get(&request.session_id)?.session;
                config_options::set(session, &request)?;
                json!(acp::SetSessionConfigOptionResponse::new(config_options::of(session)))
            }
            ClientRequest::PromptRequest(request) => {
                let (open, draft) = (self.get(&request.session_id)?, PendingPrompt::of(request)?);
                json!(acp::PromptResponse::new(open.prompt(draft, cancelled).await?))
            }
            _ => return Err(Error::method_not_found()),
        })
    }

    fn initialize(&self, capabilities: ClientCapabilities) -> acp::InitializeResponse {
        // The editor adds these to its own arguments, and the later `--mode` wins.
        let first_run = acp::AuthMethodTerminal::new("terminal", "Set up a model in pinion's terminal interface")
            .args(vec!["--mode".into(), "text".into()]);
        let methods = Vec::from_iter(capabilities.auth.terminal.then(|| AuthMethod::Terminal(first_run)));
        self.capabilities.replace(capabilities);
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new());
        let prompts = acp::PromptCapabilities::new().image(true).embedded_context(true);
        let agent =
            AgentCapabilities::new().load_session(true).prompt_capabilities(prompts).session_capabilities(sessions);
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(agent.mcp_capabilities(acp::McpCapabilities::new().http(true)))
            .auth_methods(methods)
            .agent_info(acp::Implementation::new("pinion", env!("CARGO_PKG_VERSION")))
    }

    fn options_in(&self, cwd: &Path) -> Result<Options> {
        if !cwd.is_absolute() {
            return Err(invalid(format!("The cwd {cwd:?} must be an absolute path.")));
        }
        // The editor's folder is on this machine, so a remote that the flags name takes its place.
        let workspace = if Mirror::split(&self.options.workspace).is_some() { &self.options.workspace } else { cwd };
        Ok(Options { workspace: workspace.into(), ..self.options.clone() })
    }

    /// Returns the options for a session with these folders and servers.
    fn setup(&self, cwd: &Path, more_folders: Vec<PathBuf>, servers: &[McpServer]) -> Result<Options> {
        if let Some(wrong) = more_folders.iter().find(|folder| !folder.is_absolute() || !folder.is_dir()) {
            let problem = format!("The additional directory {wrong:?} must be the absolute path of a folder.");
            return Err(invalid(problem));
        }
        let mut options = self.options_in(cwd)?;
        options.more_folders.extend(more_folders);
        Ok(Options { endpoints: [("mcp".into(), mcp_entries(servers))].into(), ..options })
    }

    fn open(&self, options: Options) -> Result<Rc<EditorSession>> {
        let editor = Editor::new(self.client.clone(), &self.capabilities.borrow());
        let open = Rc::new(EditorSession::open(options, editor).map_err(failure)?);
        self.sessions.borrow_mut().insert(open.id.clone(), open.clone());
        Ok(open)
    }

    /// A session takes other folders and servers only as it opens, so an open one is closed first if it is saved.
    async fn reopen(&self, id: &SessionId, options: Options, opened: &mut Opened) -> Result<Rc<EditorSession>> {
        let location = || listing::locate(&options, id);
        if let Ok(open) = self.get(id) {
            let own = open.session.options();
            if (&own.more_folders, &own.endpoints) == (&options.more_folders, &options.endpoints) || location().is_err()
            {
                open.send_commands();
                return Ok(open);
            }
            drop((open, own));
            self.close(id).await?;
        }
        let session = SessionChoice::Open(location()?);
        Ok(opened.insert(self.open(Options { session, ..options })?).clone())
    }

    async fn close(&self, id: &SessionId) -> Result<()> {
        let open = self.get(id)?;
        self.sessions.borrow_mut().remove(id);
        open.close().await.map_err(failure)
    }

    pub fn get(&self, id: &SessionId) -> Result<Rc<EditorSession>> {
        let open = self.sessions.borrow().get(id).cloned();
        open.ok_or_else(|| not_found(format!("The session {id} is not open. Load it, or start a new one.")))
    }

    pub fn cancel_all(&self) {
        self.sessions.borrow().values().for_each(|open| open.release());
    }

    pub async fn close_all(&self) -> pinion::Result<()> {
        let sessions = self.sessions.take();
        futures::future::join_all(sessions.values().map(|open| open.close())).await.into_iter().collect()
    }
}

/// Turns servers into entries of `mcp.json`. Their tools are direct, since the editor's user has chosen them.
fn mcp_entries(servers: &[McpServer]) -> Object {
    let mut entries = Object::new();
    for server in servers.iter().map(|server| json!(server)) {
        let pairs = |field: &str| -> Object {
            let listed = server[field].as_array().into_iter().flatten();
            listed.filter_map(|pair| Some((pair["name"].as_str()?.into(), pair["value"].clone()))).collect()
        };
        let mut entry = json!({"exposure": "direct", "env": pairs("env"), "headers": pairs("headers")});
        for field in ["type", "command", "args", "url"] {
            server.get(field).into_iter().for_each(|value: &Value| entry[field] = value.clone());
        }
        let name = server["name"].as_str().unwrap_or_default().chars().take(60);
        let name: String = name.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
        let name = if entries.contains_key(&name) { format!("{name}_{}", entries.len()) } else { name };
        entries.insert(name, entry);
    }
    entries
}
