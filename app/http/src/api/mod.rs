//! The routes, and the OpenAPI document that is generated from them.

mod devices;
mod folders;
mod prompts;
mod sessions;
mod streams;

use std::sync::{Arc, LazyLock};

use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, post_with};
use aide::openapi::{OpenApi, SecurityScheme};
use aide::transform::TransformOperation;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn_with_state, map_response};
use pinion_serve::protocol::{Frame, Request};
use pinion_serve::wire::{MAX_HELLO_BYTES, MAX_REQUEST_BYTES};

use crate::access::{self, SOCKET_PATH};
use crate::failure::{self, Failure};
use crate::json::Json;
use crate::site::Site;
use crate::{page, schemas};

const SECURITY_SCHEME: &str = "token";

/// Names and describes an operation.
fn named(id: &'static str, summary: &'static str) -> impl FnOnce(TransformOperation) -> TransformOperation {
    move |operation| operation.id(id).summary(summary).default_response::<Json<Failure>>()
}

/// The routes that only those who are let in can use.
fn private() -> ApiRouter<Arc<Site>> {
    let list = get_with(sessions::list, named("listSessions", "Lists loaded and saved sessions, the last used first"));
    let show = get_with(sessions::show, named("getSession", "Returns a session's state and its open dialogs"));
    let routes = [
        ("/v1/sessions", list.post_with(sessions::create, named("createSession", "Starts a session"))),
        ("/v1/sessions/{id}", show.patch_with(sessions::rename, named("renameSession", "Names a session"))),
        ("/v1/sessions/{id}/entries", get_with(sessions::entries, named("listEntries", "Lists a session's entries"))),
        ("/v1/sessions/{id}/prompts", post_with(prompts::send, named("sendPrompt", "Sends a prompt"))),
        ("/v1/sessions/{id}/abort", post_with(sessions::abort, named("abortRun", "Stops the session's work"))),
        ("/v1/sessions/{id}/stop", post_with(sessions::stop, named("stopSession", "Aborts and unloads a session"))),
        ("/v1/sessions/{id}/dialogs/{dialog}", post_with(sessions::answer, named("answerDialog", "Answers a dialog"))),
        ("/v1/sessions/{id}/commands", post_with(sessions::command, named("sendCommand", "Sends an RPC command"))),
        ("/v1/sessions/{id}/events", get_with(streams::events, named("followSession", "Streams a session's frames"))),
        (SOCKET_PATH, get_with(streams::socket, named("openSocket", "Speaks the server's protocol, in JSON"))),
        ("/v1/folders", get_with(folders::show, named("getFolder", "Describes a folder to start a session in"))),
        ("/v1/devices", get_with(devices::list, named("listDevices", "Lists the browsers that are signed in"))),
        ("/v1/devices/{id}", delete_with(devices::revoke, named("revokeDevice", "Signs a browser out"))),
    ];
    let router = routes.into_iter().fold(ApiRouter::new(), |router, (path, methods)| router.api_route(path, methods));
    router.with_path_items(|item| item.security_requirement(SECURITY_SCHEME))
}

fn public() -> ApiRouter<Arc<Site>> {
    let sign_in = post_with(devices::sign_in, named("signIn", "Turns a link's code into a cookie and a key"));
    ApiRouter::new().api_route("/v1/login", sign_in)
}

pub fn router(site: Arc<Site>) -> Router {
    static DOCUMENT: LazyLock<serde_json::Value> = LazyLock::new(openapi);
    let private = Router::from(private()).route("/v1/openapi.json", axum::routing::get(async || Json(&*DOCUMENT)));
    let private = private.route_layer(from_fn_with_state(site.clone(), access::authenticate));
    let public = Router::from(public()).layer(DefaultBodyLimit::max(MAX_HELLO_BYTES));
    let all = private.layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES)).merge(public).fallback(page::serve);
    all.layer(map_response(failure::as_json)).layer(from_fn_with_state(site.clone(), access::guard)).with_state(site)
}

/// Returns the OpenAPI document of the API.
fn openapi() -> serde_json::Value {
    aide::generate::reset_context();
    aide::generate::in_context(|context| {
        context.schema = schemas::settings().into_generator();
        // OpenAPI has no place for a WebSocket's messages.
        _ = (context.schema.subschema_for::<Request>(), schemas::written::<Frame>());
    });
    let (mut document, description) =
        (OpenApi::default(), Some("What server/token in the agent directory holds.".into()));
    let token = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description,
        extensions: Default::default(),
    };
    _ = private().merge(public()).finish_api_with(&mut document, |api| {
        api.title("pinion")
            .version(&pinion_serve::protocol::VERSION.to_string())
            .security_scheme(SECURITY_SCHEME, token)
    });
    let mut document = serde_json::to_value(document).expect("the document is made of JSON values");
    schemas::complete(document["components"]["schemas"].as_object_mut().expect("the bodies have schemas"));
    document
}
