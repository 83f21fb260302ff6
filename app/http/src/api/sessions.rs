//! Listing, starting, reading and steering sessions.

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::response::NoContent;
use pinion::types::Object;
use pinion_rpc::answer::Answer;
use pinion_rpc::{Command, DialogAnswer, Input, Response, Status, UiRequest};
use pinion_serve::protocol::Position;
use pinion_serve::{Subscription, Summary, Target};
use pinion_worktrees::Worktrees;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::folders;
use crate::failure::{Cause, Result};
use crate::json::Json;
use crate::site::Site;

const USUAL_PAGE: usize = 100;
const MAX_PAGE: usize = 1000;

#[derive(Deserialize, JsonSchema)]
pub struct SessionPath {
    /// The session's id, or its start or end.
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct DialogPath {
    id: String,
    /// The `id` of one of the session's `dialogs`.
    dialog: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListQuery {
    /// Words that each have to be in a session's title or folder, or in what was said in it.
    query: Option<String>,
    /// The `next` of the page before.
    offset: Option<usize>,
    /// From 1 to 1,000, and by default 100.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionList {
    sessions: Vec<Summary>,
    /// The `offset` of the next page, if there is one.
    next: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewSession {
    /// A folder on the server's machine. By default it is the server's own.
    workspace: Option<PathBuf>,
    /// Works in the git worktree of this name, which is made if it is missing.
    worktree: Option<String>,
    /// Saves first whether the project's own settings and resources count, as `pinion trust` does.
    trust: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct StateQuery {
    /// Answers only once the session is no longer running, or asks something.
    wait: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionDetails {
    #[serde(flatten)]
    summary: Summary,
    status: Arc<Status>,
    /// The dialogs that wait for an answer.
    dialogs: Vec<UiRequest>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Renaming {
    /// A blank name clears it.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct EntryQuery {
    /// The `next` of the page before, or any entry's id.
    after: Option<String>,
    /// From 1 to 1,000, and by default 100.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EntryList {
    /// The entries of every branch in the order written, as a session file has them.
    #[schemars(with = "Vec<Object>")]
    entries: Vec<Value>,
    /// The entry that the session is at.
    leaf_id: Option<String>,
    /// The `after` of the next page, if there is one.
    next: Option<String>,
}

/// Follows a session, which is loaded if need be.
pub async fn attach(site: &Site, id: &str, resume: Option<Position>) -> Result<Subscription> {
    // The server would take a path for the place of a new session.
    if pinion::check_name("session id", id).is_err() || id.ends_with(".jsonl") {
        return Err(Cause::NotFound.saying(format!("{id:?} is not a session's id. GET /v1/sessions lists them.")));
    }
    Ok(site.registry.attach(Target { session: Some(id.into()), ..Target::default() }, resume).await?)
}

pub async fn run(session: &Subscription, command: Command) -> Result<Answer> {
    Ok(session.send(Input { id: None, command }).await.into_result()?)
}

/// Waits until the session has stopped running, or asks something.
pub async fn settle(session: &mut Subscription) {
    let is_running = |session: &Subscription| session.summary().state == pinion_serve::State::Running;
    loop {
        while is_running(session) {
            session.changed().await;
        }
        // How a run has ended is told just after that it has, and a queued prompt may begin another.
        if session.summary().state != pinion_serve::State::Asking {
            _ = run(session, Command::Refresh { await_start: None }).await;
        }
        if !is_running(session) {
            return;
        }
    }
}

fn page_size(limit: Option<usize>) -> Result<usize> {
    let unfit = || Cause::Invalid.saying(format!("The limit must be from 1 to {MAX_PAGE}."));
    Some(limit.unwrap_or(USUAL_PAGE)).filter(|limit| (1..=MAX_PAGE).contains(limit)).ok_or_else(unfit)
}

fn details(session: &Subscription) -> Json<SessionDetails> {
    // The request itself is no client to count.
    let summary = Summary { clients: session.summary().clients.saturating_sub(1), ..session.summary() };
    Json(SessionDetails { summary, status: session.status(), dialogs: session.dialogs() })
}

pub async fn list(State(site): State<Arc<Site>>, Query(query): Query<ListQuery>) -> Result<Json<SessionList>> {
    let (offset, limit) = (query.offset.unwrap_or(0), page_size(query.limit)?);
    let mut sessions = site.registry.search(query.query.as_deref().unwrap_or_default(), offset, limit + 1).await?;
    let next = (sessions.len() > limit).then(|| offset + limit);
    sessions.truncate(limit);
    Ok(Json(SessionList { sessions, next }))
}

pub async fn create(State(site): State<Arc<Site>>, Json(new): Json<NewSession>) -> Result<Json<SessionDetails>> {
    let mut workspace = folders::find(&site.registry.options, new.workspace.as_deref())?;
    if new.trust.is_some() {
        let options = pinion::Options { workspace: workspace.clone(), ..site.registry.options.clone() };
        pinion::save_trust(&options.context()?, new.trust)?;
    }
    if let Some(name) = new.worktree {
        workspace = tokio::task::spawn_blocking(move || Worktrees::of(&workspace)?.open(&name, true)).await??;
    }
    Ok(details(&site.registry.attach(Target::new_in(workspace), None).await?))
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Path(SessionPath { id }): Path<SessionPath>,
    Query(query): Query<StateQuery>,
) -> Result<Json<SessionDetails>> {
    let mut session = attach(&site, &id, None).await?;
    if query.wait == Some(true) {
        settle(&mut session).await;
    }
    Ok(details(&session))
}

pub async fn rename(
    State(site): State<Arc<Site>>,
    Path(SessionPath { id }): Path<SessionPath>,
    Json(Renaming { name }): Json<Renaming>,
) -> Result<Json<SessionDetails>> {
    let session = attach(&site, &id, None).await?;
    run(&session, if name.trim().is_empty() { Command::ClearSessionName } else { Command::SetSessionName { name } })
        .await?;
    Ok(details(&session))
}

pub async fn entries(
    State(site): State<Arc<Site>>,
    Path(SessionPath { id }): Path<SessionPath>,
    Query(query): Query<EntryQuery>,
) -> Result<Json<EntryList>> {
    let (limit, session) = (page_size(query.limit)?, attach(&site, &id, None).await?);
    let answer = run(&session, Command::GetEntries { since: query.after, limit: Some(limit + 1) }).await?;
    let Answer::GetEntries { mut entries, leaf_id } = answer else { unreachable!("an answer is its command's") };
    let next = (entries.len() > limit).then(|| entries[limit - 1]["id"].as_str().map(Into::into)).flatten();
    entries.truncate(limit);
    Ok(Json(EntryList { entries, leaf_id, next }))
}

pub async fn abort(
    State(site): State<Arc<Site>>,
    Path(SessionPath { id }): Path<SessionPath>,
) -> Result<Json<SessionDetails>> {
    let mut session = attach(&site, &id, None).await?;
    run(&session, Command::Interrupt).await?;
    settle(&mut session).await;
    Ok(details(&session))
}

pub async fn stop(State(site): State<Arc<Site>>, Path(SessionPath { id }): Path<SessionPath>) -> Result<NoContent> {
    Ok(site.registry.stop(&id).await.map(|()| NoContent)?)
}

pub async fn answer(
    State(site): State<Arc<Site>>,
    Path(DialogPath { id, dialog }): Path<DialogPath>,
    Json(answer): Json<DialogAnswer>,
) -> Result<NoContent> {
    let mut session = attach(&site, &id, None).await?;
    let is_open =
        |session: &Subscription| session.end().is_none() && session.dialogs().iter().any(|it| it.id == dialog);
    if !is_open(&session) {
        return Err(Cause::NotFound.saying(format!("No dialog {dialog:?} waits. Another client may have answered it.")));
    }
    if answer.value.is_none() && answer.confirmed.is_none() && answer.cancelled != Some(true) {
        return Err(Cause::Invalid.saying("An answer needs `confirmed`, `value` or `cancelled`."));
    }
    session.answer(&dialog, answer).await;
    // The caller's next request must not find the dialog still open.
    while is_open(&session) {
        session.changed().await;
    }
    Ok(NoContent)
}

pub async fn command(
    State(site): State<Arc<Site>>,
    Path(SessionPath { id }): Path<SessionPath>,
    Json(input): Json<Input>,
) -> Result<Json<Response>> {
    let response = attach(&site, &id, None).await?.send(input).await;
    let id = response.id.clone();
    Ok(Json(response.into_result()?.answering(id)))
}
