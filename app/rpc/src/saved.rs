//! The saved sessions, as a picker shows them.

use std::time::UNIX_EPOCH;

use pinion::tree::store::{Listed, Overview, in_parallel, prompts};
use pinion::types::one_line;
use pinion::{Error, Options, Result, Sessions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Of a session's prompts, this much can be searched.
const SEARCHED_CHARS: usize = 4000;
const SHOWN_CHARS: usize = 200;

/// A saved session.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub struct SavedSession {
    pub id: String,
    /// The value that `switch_session` takes.
    pub location: String,
    pub workspace: String,
    pub name: Option<String>,
    pub is_fork: bool,
    /// When it began, in ISO 8601.
    pub created: String,
    /// When it was last used, in milliseconds since 1970.
    pub modified: u64,
    pub messages: usize,
    pub first_prompt: String,
    pub last_prompt: String,
    /// The start of all its prompts, for a search.
    pub prompts: String,
}

impl SavedSession {
    /// The sessions of the workspace or of all, the last used first. They are read as they are asked for.
    pub fn read_all(
        options: &Options,
        is_everywhere: bool,
        skipped: usize,
    ) -> Result<impl Iterator<Item = Result<Self>> + use<>> {
        let sessions = options.sessions()?;
        let listed = if is_everywhere { sessions.everywhere() } else { sessions.here() }?;
        Ok(in_parallel(listed.into_iter().skip(skipped), move |listed| Self::read(&sessions, listed)))
    }

    fn read(sessions: &Sessions, Listed { location, header, modified }: Listed) -> Result<Self> {
        let mut tree = sessions.read(&location)?;
        let (Overview { name, first_prompt, messages, .. }, all) = (Overview::of(&mut tree)?, prompts(&mut tree)?);
        Ok(Self {
            is_fork: header.parent_session.is_some(),
            id: header.id,
            workspace: header.cwd,
            created: header.timestamp,
            modified: modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64,
            first_prompt: one_line(&first_prompt, SHOWN_CHARS),
            last_prompt: one_line(all.last().map_or("", |it| it), SHOWN_CHARS),
            prompts: one_line(&all.join(" "), SEARCHED_CHARS),
            location,
            name,
            messages,
        })
    }
}

/// The sessions that hold `location`. A client must not be able to name any other file.
pub(crate) fn holding(options: &Options, location: &str) -> Result<Sessions> {
    let sessions = options.sessions()?;
    if sessions.everywhere()?.iter().all(|listed| listed.location != location) {
        return Err(Error::Invalid(format!(
            "No saved session is at {location:?}. Use list_saved_sessions to list them."
        )));
    }
    Ok(sessions)
}
