//! What a script waits for: calls and lookups.

use std::cell::RefCell;
use std::rc::Rc;

use pinion_sdk::concurrent::tools as waiting;
use pinion_sdk::tool::Output;
use pinion_sdk::{Content, tools};
use serde_json::{Value, json};

use crate::call_log::{CallLog, Status};
use crate::catalog::{Catalog, Search, is_about};

/// The wait for the group that a call or a lookup names.
const GROUP_TIMEOUT_MS: u64 = 60_000;
/// The wait for all groups is shorter, because one of them may hang.
const SEARCH_TIMEOUT_MS: u64 = 15_000;

#[derive(serde::Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Job {
    Call { name: String, input: Value },
    Api { topics: Vec<Topic> },
    SearchTools(Search),
    DescribeTool { name: String },
    DescribeNamespace { name: String },
}

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "api() takes text, or {query, namespace, limit}")]
pub enum Topic {
    Words(String),
    Search(Search),
}

pub struct Executor {
    /// A script cannot start another.
    own_name: String,
    catalog: RefCell<Option<Rc<Catalog>>>,
    pub calls: RefCell<CallLog>,
}

impl Executor {
    pub fn new(own_name: &str) -> Self {
        Self { own_name: own_name.into(), catalog: RefCell::default(), calls: RefCell::default() }
    }

    pub fn catalog(&self) -> Result<Rc<Catalog>, String> {
        let known = self.catalog.borrow().clone();
        known.map_or_else(|| self.fresh_catalog(), Ok)
    }

    fn fresh_catalog(&self) -> Result<Rc<Catalog>, String> {
        let catalog = Rc::new(Catalog::read(&self.own_name).map_err(|error| error.message)?);
        self.catalog.replace(Some(catalog.clone()));
        Ok(catalog)
    }

    /// Waits until the group that `name` belongs to has loaded, or else until all have.
    async fn catalog_for(&self, name: &str) -> Result<Rc<Catalog>, String> {
        let groups = tools::groups().map_err(|error| error.message)?;
        let is_named = groups.iter().any(|group| is_about(name, &group.name));
        let awaited = groups.into_iter().filter(|group| group.is_loading && (!is_named || is_about(name, &group.name)));
        let timeout_ms = if is_named { GROUP_TIMEOUT_MS } else { SEARCH_TIMEOUT_MS };
        waiting::settled(awaited.map(|group| group.name).collect(), timeout_ms).await;
        self.fresh_catalog()
    }

    /// `None` is `undefined`.
    pub async fn work(&self, job: Job, show: &impl Fn()) -> Result<Option<Value>, String> {
        Ok(match job {
            Job::Call { name, input } => Some(self.call(&name, &input, show).await?),
            Job::Api { topics } if topics.is_empty() => Some(self.catalog_for("").await?.overview().into()),
            Job::Api { topics } => {
                let mut answers = Vec::new();
                for topic in topics {
                    answers.push(match topic {
                        Topic::Words(words) => self.catalog_for(&words).await?.explain(&words),
                        Topic::Search(search) => self.catalog_for(search.group()).await?.explain_search(&search),
                    });
                }
                Some(answers.join("\n\n").into())
            }
            Job::SearchTools(search) => Some(self.catalog_for(search.group()).await?.search_briefs(&search)),
            Job::DescribeTool { name } => self.catalog_for(&name).await?.describe_tool(&name).map(Into::into),
            Job::DescribeNamespace { name } => self.catalog_for(&name).await?.describe_group(&name),
        })
    }

    async fn call(&self, name: &str, input: &Value, show: &impl Fn()) -> Result<Value, String> {
        let name = match self.catalog()?.resolve(name) {
            Ok(name) => name,
            Err(_) => self.catalog_for(name).await?.resolve(name)?,
        };
        let number = self.calls.borrow_mut().begin(&name, input);
        show();
        let output = waiting::call(&name, input).await.map_err(|error| error.message);
        let status = if output.as_ref().is_ok_and(|output| !output.is_error()) { Status::Done } else { Status::Failed };
        self.calls.borrow_mut().end(number, status);
        show();
        as_value(&output?)
    }
}

fn as_value(output: &Output) -> Result<Value, String> {
    let image =
        output.content().iter().find_map(|piece| if let Content::Image(image) = piece { Some(image) } else { None });
    match (output.value(), image) {
        (Some(value), _) => Ok(value),
        _ if output.is_error() => Err(output.to_text()),
        (_, Some(image)) => {
            Ok(json!({"type": "image", "data": image.data, "mimeType": image.mime_type, "note": output.to_text()}))
        }
        _ => Ok(output.to_text().into()),
    }
}
