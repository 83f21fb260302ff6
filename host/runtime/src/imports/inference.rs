//! The `inference` import.

use std::sync::Arc;

use pinion_agent::{ModelAccess, Question};
use pinion_types::{Event, Message, Model, parse_limited};
use serde_json::json;
use tokio::sync::{Mutex, mpsc};
use tokio_util::task::AbortOnDropHandle;
use wasmtime::component::{Accessor, Resource};

use super::tools::checked_definition;
use super::{Answer, Host, caller, error, http, nesting, shared, wait};
use crate::access::OwnModel;
use crate::bindings::additions::inference::{self, Query, Target};
use crate::bindings::wit::http::{Request, Response};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::{AuthScheme, Right};

/// A key goes only where providers take one. In another header, a provider might store it where the plugin can read it.
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
const EVENTS_AT_ONCE: usize = 256;

pub(crate) struct Streaming {
    events: mpsc::UnboundedReceiver<Result<String, Error>>,
    _task: AbortOnDropHandle<()>,
}

handle!(inference::Answer => Arc<Mutex<Streaming>>);

impl Caller {
    fn access_to(&self, target: Target) -> Answer<Arc<dyn ModelAccess>> {
        let own = match target {
            Target::Listed(pattern) => return Ok(super::model::access(self, Some(&pattern))?),
            Target::Custom(own) => own,
        };
        let model: Model =
            parse_limited(own.description.as_bytes()).map_err(|cause| format!("Invalid model: {cause}."))?;
        let url = model.base_url.parse().map_err(|cause| format!("The model's baseUrl is invalid: {cause}."))?;
        self.require_origin(&url)?;
        let thinking = own.thinking_level.and_then(|level| serde_json::from_value(level.into()).ok());
        let own = OwnModel { model, key: own.key, headers: own.headers, thinking: thinking.unwrap_or_default() };
        Ok(self.session()?.own_model_access(own))
    }
}

impl inference::Host for Instance {
    fn start(&mut self, query: Query) -> Answer<Resource<inference::Answer>> {
        let Query { target, system_prompt, messages, tools, max_tokens } = query;
        let access = self.caller.access_to(target)?;
        let mut messages: Vec<Arc<Message>> =
            parse_limited(messages.as_bytes()).map_err(|cause| format!("Invalid messages: {cause}."))?;
        messages.retain(|message| !matches!(**message, Message::System(_)));
        let tools: Result<_, _> = tools.into_iter().map(checked_definition).collect();
        let tools = tools.map_err(|cause| format!("Invalid tool: {cause}."))?;
        self.nesting.admit()?;
        let (sender, events) = mpsc::unbounded_channel();
        let streaming = self.nesting.below(async move {
            let emit = |events: &[Event]| events.iter().for_each(|event| _ = sender.send(Ok(json!(event).to_string())));
            match access.stream(Question { system_prompt, messages, max_tokens }, tools, &emit).await {
                Ok(reply) => emit(&[Event::MessageEnd { message: Message::Assistant(reply).into() }]),
                Err(failure) => _ = sender.send(Err(error(ErrorKind::Other, failure.message))),
            }
        });
        let _task = AbortOnDropHandle::new(tokio::spawn(pinion_trace::carried(streaming)));
        Ok(self.hold(Arc::new(Mutex::new(Streaming { events, _task })))?)
    }

    fn book(&mut self, model: String, usage: String) -> Answer<()> {
        let usage = parse_limited(usage.as_bytes()).map_err(|cause| format!("Invalid usage: {cause}."))?;
        Ok(self.session_to_append(model.len())?.book(self.caller.plugin.name(), &model, usage)?)
    }
}

impl<T> inference::HostWithStore<T> for Host {
    async fn send_with_key(store: &Accessor<T, Self>, provider: String, mut request: Request) -> Answer<Response> {
        let caller = caller(store);
        caller.require(Right::Key, &provider, &format!("use the key of {provider}"))?;
        nesting(store).admit()?;
        let is_for_key = |(name, _): &mut (String, String)| KEY_HEADERS.iter().any(|it| name.eq_ignore_ascii_case(it));
        let named: Vec<_> = request.headers.extract_if(.., is_for_key).map(|(name, _)| name.to_lowercase()).collect();
        let header = named.into_iter().find(|name| name != KEY_HEADERS[0]);
        let (scheme, session) = (header.map_or(AuthScheme::Bearer, AuthScheme::Header), caller.session()?);
        let endpoint = wait(store, session.keyed_endpoint(caller.plugin.name(), &provider, &scheme, &mut request));
        let endpoint = endpoint.await?;
        drop(session);
        http::respond(store, request, http::Route::To(&endpoint)).await
    }
}

impl inference::HostAnswer for Instance {
    destructor!(inference::Answer);
}

impl<T> inference::HostAnswerWithStore<T> for Host {
    async fn next(store: &Accessor<T, Self>, handle: Resource<inference::Answer>) -> Answer<Vec<String>> {
        let (streaming, mut events) = (shared(store, &handle)?, Vec::new());
        wait(store, streaming.lock().await.events.recv_many(&mut events, EVENTS_AT_ONCE)).await;
        Ok(events.into_iter().collect::<Result<_, _>>()?)
    }
}
