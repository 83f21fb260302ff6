//! A link on which a revision of the protocol is agreed, and the requests as that revision wants them.

use std::rc::Rc;
use std::sync::Arc;

use pinion_sdk::concurrent::{sleep, timeout};
use pinion_sdk::ui;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use crate::elicitation;
use crate::fault::{Fault, quote};
use crate::link::{Answer, Extras, Link, STATELESS, headers};
use crate::settings::{Protocol, Settings};
use crate::tool::Tool;

/// The newest comes first.
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_VERSION: i64 = -32022;
const MAX_INPUT_ROUNDS: usize = 10;
const CHECK_MS: u64 = 5000;
const MAX_LISTEN_PAUSE_MS: u64 = 60_000;

pub struct Connection {
    pub link: Rc<Link>,
    pub capabilities: Value,
    pub instructions: String,
    /// Held while it is not known whether the server hangs.
    pub check: Arc<Mutex<()>>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.link.abandon();
    }
}

fn client_capabilities() -> Value {
    match ui::is_interactive() {
        true => json!({"roots": {}, "elicitation": {"form": {}, "url": {}}}),
        false => json!({"roots": {}}),
    }
}

fn client_info() -> Value {
    json!({"name": "pinion", "version": env!("CARGO_PKG_VERSION")})
}

fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientInfo": client_info(),
        "io.modelcontextprotocol/clientCapabilities": client_capabilities(),
    });
    params
}

impl Connection {
    /// The handshake is tried first, since older servers stop at a request that they do not know.
    pub async fn open(server: &str, is_program: bool, settings: &Settings) -> Result<Self, Fault> {
        let begin = async || {
            let link = Link::open(server, is_program, settings.timeout_ms()).await?;
            Ok::<_, Fault>(Self { link, capabilities: Value::Null, instructions: String::new(), check: Arc::default() })
        };
        let mut connection = begin().await?;
        let greeting = match settings.protocol {
            Protocol::Stateless => connection.discover().await?,
            Protocol::Auto => match connection.initialize().await {
                Err(refusal @ (Fault::Refused { .. } | Fault::Status(400 | 404 | 405, _))) => {
                    let mut discovered = connection.discover().await;
                    // A program can hold the first request against all later ones.
                    if discovered.is_err() && is_program {
                        connection.link.close().await;
                        connection = begin().await?;
                        discovered = connection.discover().await;
                    }
                    discovered
                        .map_err(|second| if matches!(second, Fault::Unauthorized(_)) { second } else { refusal })?
                }
                other => other?,
            },
        };
        connection.capabilities = greeting["capabilities"].clone();
        connection.instructions = greeting["instructions"].as_str().unwrap_or_default().into();
        Ok(connection)
    }

    async fn initialize(&self) -> Answer {
        let offer = |version: &str| {
            let params =
                json!({"protocolVersion": version, "capabilities": client_capabilities(), "clientInfo": client_info()});
            self.link.request("initialize", params, Extras::default())
        };
        let mut greeting = offer(WITH_HANDSHAKE[0]).await;
        // Most servers answer with a revision of their own, but some refuse and list theirs.
        if let Err(Fault::Refused { data, .. }) = &greeting
            && let Some(supported) = data["supported"].as_array()
            && let Some(older) = WITH_HANDSHAKE[1..].iter().find(|version| supported.contains(&(**version).into()))
        {
            greeting = offer(older).await;
        }
        let greeting = greeting?;
        let version = greeting["protocolVersion"].as_str().unwrap_or_default();
        if !WITH_HANDSHAKE.contains(&version) && version != STATELESS {
            return Err(Fault::Broken(format!(
                "uses MCP revision {:?}, which pinion does not support.",
                quote(version)
            )));
        }
        self.link.version.replace(Some(version.into()));
        let done = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        timeout(self.link.timeout_ms, self.link.send(&done, &[]))
            .await
            .unwrap_or(Err(Fault::Silent { ms: self.link.timeout_ms }))?;
        Ok(greeting)
    }

    async fn discover(&self) -> Answer {
        self.link.version.replace(Some(STATELESS.into()));
        let ask = || self.link.request("server/discover", stateless(json!({})), Extras::default());
        let is_listed = |versions: &Value| versions.as_array().is_none_or(|all| all.contains(&STATELESS.into()));
        let greeting = match ask().await {
            Err(Fault::Refused { code: UNSUPPORTED_VERSION, data, .. }) if is_listed(&data["supported"]) => ask().await,
            other => other,
        }?;
        match &greeting["supportedVersions"] {
            versions if is_listed(versions) => Ok(greeting),
            versions => {
                Err(Fault::Broken(format!("only supports {}, which pinion does not.", quote(&versions.to_string()))))
            }
        }
    }

    pub fn has(&self, capability: &str) -> bool {
        !self.capabilities[capability].is_null()
    }

    /// Asks to be told when the server's lists change.
    pub async fn follow_changes(&self) {
        if !self.link.is_stateless() {
            return self.link.follow_pushes().await;
        }
        let [tools, prompts] = ["tools", "prompts"].map(|list| self.capabilities[list]["listChanged"] == true);
        let params = stateless(json!({"notifications": {"toolsListChanged": tools, "promptsListChanged": prompts}}));
        self.link.spawn(async move |link| {
            let (extras, mut pause_ms) = (Extras { is_endless: true, ..Extras::default() }, 1000);
            while (tools || prompts)
                && !matches!(
                    link.request("subscriptions/listen", params.clone(), extras).await,
                    Err(Fault::Refused { .. })
                )
            {
                sleep(pause_ms).await;
                pause_ms = MAX_LISTEN_PAUSE_MS.min(pause_ms * 2);
                // A change may have come meanwhile.
                link.lists_changed.notify_one();
            }
        });
    }

    pub async fn call(&self, tool: &Tool, arguments: &Value, progress: &dyn Fn(&str)) -> Answer {
        let headers = headers::of_call(&tool.mirrored, arguments);
        let extras = Extras { progress: Some(progress), headers: &headers, is_endless: false };
        self.request("tools/call", json!({"name": tool.name, "arguments": arguments}), extras).await
    }

    /// Sends a request that changes nothing, and so can be retried.
    pub async fn read(&self, method: &str, params: Value) -> Answer {
        match self.request(method, params.clone(), Extras::default()).await {
            Err(fault) if fault.is_passing() => sleep(250).await,
            other => return other,
        }
        self.request(method, params, Extras::default()).await
    }

    async fn request(&self, method: &str, params: Value, extras: Extras<'_>) -> Answer {
        let answer = match self.link.is_stateless() {
            true => self.request_with_input(method, stateless(params), extras).await,
            false => self.link.request(method, params, extras).await,
        };
        match &answer {
            Err(Fault::Expired) => self.link.end(Fault::Expired),
            Err(Fault::Silent { .. }) => self.end_if_it_hangs(),
            _ => {}
        }
        answer
    }

    /// A stateless server cannot ask. It answers with its questions, and is asked again with their answers.
    async fn request_with_input(&self, method: &str, first: Value, extras: Extras<'_>) -> Answer {
        let mut params = first.clone();
        for _ in 0..MAX_INPUT_ROUNDS {
            let result = self.link.request(method, params, extras).await?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
            params = first.clone();
            if let Some(state) = result.get("requestState") {
                params["requestState"] = state.clone();
            }
            let Some(questions) = result["inputRequests"].as_object() else { continue };
            let mut answers = Map::new();
            for (key, question) in questions {
                let wanted = question["method"].as_str().unwrap_or_default();
                let answer = elicitation::answer(&self.link.server, wanted, &question["params"]).await;
                let missing = || Fault::Broken(format!("requires {}, which pinion does not support.", quote(wanted)));
                answers.insert(key.clone(), answer.ok_or_else(missing)?);
            }
            params["inputResponses"] = answers.into();
        }
        Err(Fault::Broken(format!("asked for more input {MAX_INPUT_ROUNDS} times in one request.")))
    }

    fn end_if_it_hangs(&self) {
        let Ok(checking) = self.check.clone().try_lock_owned() else { return };
        self.link.spawn(async move |link| {
            let (method, params) =
                if link.is_stateless() { ("server/discover", stateless(json!({}))) } else { ("ping", json!({})) };
            let extras = Extras { is_endless: true, ..Extras::default() };
            if timeout(CHECK_MS.min(link.timeout_ms), link.request(method, params, extras)).await.is_none() {
                link.end(Fault::Broken("stopped responding.".into()));
            }
            drop(checking);
        });
    }
}
