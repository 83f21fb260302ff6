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
use pinion::{Engine, Options, SessionChoice};
use serde_json::{Value, json};

use super::editor::Editor;
use super::prompt::Draft;
use super::thread::Thread;
use super::{choices, failure, invalid, listing, servers};

pub struct Server {
    options: Options,
    client: ConnectionTo<Client>,
    abilities: RefCell<ClientCapabilities>,
    threads: RefCell<HashMap<SessionId, Rc<Thread>>>,
}

impl Server {
    pub fn new(mut options: Options, client: ConnectionTo<Client>) -> Self {
        // Each session has its own workspace, and the paths in the flags are not meant for that.
        let here = options.clone();
        let paths = [&mut options.plugins, &mut options.skills, &mut options.templates].map(|kind| &mut kind.paths);
        paths.into_iter().flatten().chain(&mut options.session_dir).for_each(|path| *path = here.resolve(&path));
        let options = Options { engine: Some(Engine::new(&options)), ..options };
        Self { options, client, abilities: RefCell::default(), threads: RefCell::default() }
    }

    pub async fn respond(&self, request: ClientRequest, responder: Responder) {
        let mut opened = None;
        let cancelled = responder.cancellation();
        _ = responder.respond_with_result(self.answer(request, &mut opened, cancelled.cancelled()).await);
        // The editor knows the session only from the response.
        if let Some(thread) = opened {
            thread.attend().await;
        }
    }

    async fn answer(
        &self,
        request: ClientRequest,
        opened: &mut Option<Rc<Thread>>,
        cancelled: impl Future,
    ) -> Result<Value> {
        Ok(match request {
            ClientRequest::InitializeRequest(request) => json!(self.initialize(request.client_capabilities)),
            ClientRequest::NewSessionRequest(request) => {
                let unsaved = Some(self.options.session.clone()).filter(|choice| *choice == SessionChoice::Unsaved);
                let options = self.setup(&request.cwd, request.additional_directories, &request.mcp_servers)?;
                let thread = opened.insert(self.open(Options { session: unsaved.unwrap_or_default(), ..options })?);
                json!(acp::NewSessionResponse::new(thread.id.clone()).config_options(choices::of(&thread.session)))
            }
            ClientRequest::LoadSessionRequest(request) => {
                let options = self.setup(&request.cwd, request.additional_directories, &request.mcp_servers)?;
                let thread = self.reopen(&request.session_id, options, opened).await?;
                thread.replay()?;
                json!(acp::LoadSessionResponse::new().config_options(choices::of(&thread.session)))
            }
            ClientRequest::ResumeSessionRequest(request) => {
                let options = self.setup(&request.cwd, request.additional_directories, &request.mcp_servers)?;
                let thread = self.reopen(&request.session_id, options, opened).await?;
                json!(acp::ResumeSessionResponse::new().config_options(choices::of(&thread.session)))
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
                let session = &self.thread(&request.session_id)?.session;
                choices::set(session, &request)?;
                json!(acp::SetSessionConfigOptionResponse::new(choices::of(session)))
            }
            ClientRequest::PromptRequest(request) => {
                let (thread, draft) = (self.thread(&request.session_id)?, Draft::of(request)?);
                json!(acp::PromptResponse::new(thread.prompt(draft, cancelled).await?))
            }
            _ => return Err(Error::method_not_found()),
        })
    }

    fn initialize(&self, abilities: ClientCapabilities) -> acp::InitializeResponse {
        // The editor adds these to its own arguments, and the later `--mode` wins.
        let first_run = acp::AuthMethodTerminal::new("terminal", "Set up a model in pinion's terminal interface")
            .args(vec!["--mode".into(), "text".into()]);
        let methods = Vec::from_iter(abilities.auth.terminal.then(|| AuthMethod::Terminal(first_run)));
        self.abilities.replace(abilities);
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new());
        let prompts = acp::PromptCapabilities::new().image(true).embedded_context(true);
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(
                AgentCapabilities::new()
                    .load_session(true)
                    .prompt_capabilities(prompts)
                    .session_capabilities(sessions)
                    .mcp_capabilities(acp::McpCapabilities::new().http(true)),
            )
            .auth_methods(methods)
            .agent_info(acp::Implementation::new("pinion", env!("CARGO_PKG_VERSION")))
    }

    fn options_in(&self, cwd: &Path) -> Result<Options> {
        if !cwd.is_absolute() {
            return Err(invalid(format!("The cwd {cwd:?} has to be an absolute path.")));
        }
        Ok(Options { workspace: cwd.into(), ..self.options.clone() })
    }

    /// The options for a session with these folders and servers.
    fn setup(&self, cwd: &Path, more_folders: Vec<PathBuf>, servers: &[McpServer]) -> Result<Options> {
        if let Some(wrong) = more_folders.iter().find(|folder| !folder.is_absolute() || !folder.is_dir()) {
            return Err(invalid(format!(
                "The additional directory {wrong:?} has to be the absolute path of a folder."
            )));
        }
        let mut options = self.options_in(cwd)?;
        options.more_folders.extend(more_folders);
        Ok(Options { endpoints: [("mcp".into(), servers::entries(servers))].into(), ..options })
    }

    fn open(&self, options: Options) -> Result<Rc<Thread>> {
        let editor = Editor::new(self.client.clone(), &self.abilities.borrow());
        let thread = Rc::new(Thread::open(options, editor).map_err(failure)?);
        self.threads.borrow_mut().insert(thread.id.clone(), thread.clone());
        Ok(thread)
    }

    /// A session takes other folders and servers only as it opens, so an open one is closed first if it is saved.
    async fn reopen(&self, id: &SessionId, options: Options, opened: &mut Option<Rc<Thread>>) -> Result<Rc<Thread>> {
        let location = || listing::locate(&options, id);
        if let Ok(open) = self.thread(id) {
            let own = open.session.options();
            if (&own.more_folders, &own.endpoints) == (&options.more_folders, &options.endpoints) || location().is_err()
            {
                open.list_commands();
                return Ok(open);
            }
            drop((open, own));
            self.close(id).await?;
        }
        let session = SessionChoice::Open(location()?);
        Ok(opened.insert(self.open(Options { session, ..options })?).clone())
    }

    async fn close(&self, id: &SessionId) -> Result<()> {
        let thread = self.thread(id)?;
        self.threads.borrow_mut().remove(id);
        thread.close().await.map_err(failure)
    }

    fn thread(&self, id: &SessionId) -> Result<Rc<Thread>> {
        let open = self.threads.borrow().get(id).cloned();
        open.ok_or_else(|| listing::not_found(format!("The session {id} is not open. Load it, or begin a new one.")))
    }

    pub fn cancel(&self, id: &SessionId) {
        self.thread(id).iter().for_each(|thread| thread.cancel());
    }

    pub fn cancel_all(&self) {
        self.threads.borrow().values().for_each(|thread| thread.let_go());
    }

    pub async fn close_all(&self) -> pinion::Result<()> {
        let threads = self.threads.take();
        futures::future::join_all(threads.values().map(|thread| thread.close())).await.into_iter().collect()
    }
}
