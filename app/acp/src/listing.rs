//! The saved sessions, for the editor's history.

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{ListSessionsResponse, SessionId, SessionInfo};
use pinion::tree::store::{Listed, Overview};
use pinion::{Mirror, Options, Sessions};
use pinion_console::shorten;

use crate::error::{failure, invalid, not_found};

/// A page is short, since each session has to be read for its title.
const PAGE: usize = 50;
const MAX_TITLE_CHARS: usize = 100;

pub fn title(text: &str) -> String {
    shorten(text, MAX_TITLE_CHARS)
}

pub fn page(options: &Options, is_everywhere: bool, cursor: Option<String>) -> Result<ListSessionsResponse> {
    let unknown = |_| invalid("Invalid cursor. Pass the one from the previous page.");
    let start: usize = cursor.map_or(Ok(0), |cursor| cursor.parse().map_err(unknown))?;
    let sessions = options.sessions().map_err(failure)?;
    let all = if is_everywhere { sessions.everywhere() } else { sessions.here() }.map_err(failure)?;
    let describe = |(Listed { header, modified, .. }, overview): (Listed, pinion::Result<Overview>)| {
        SessionInfo::new(header.id.clone(), Mirror::split(header.cwd.as_ref()).map_or((&header.cwd).into(), |it| it.1))
            .title(overview.ok().map(|overview| title(&overview.name.unwrap_or(overview.first_prompt))))
            .updated_at(jiff::Timestamp::try_from(modified).ok().map(|time| format!("{time:.3}")))
    };
    let next = Some(start.saturating_add(PAGE)).filter(|next| *next < all.len()).map(|next| next.to_string());
    let read = sessions.read_each(all.into_iter().skip(start).take(PAGE), Overview::of);
    Ok(ListSessionsResponse::new(read.map(describe).collect()).next_cursor(next))
}

/// Finds a saved session. Only a whole id counts, and this workspace's comes first.
pub fn locate(options: &Options, id: &SessionId) -> Result<String> {
    let sessions = options.sessions().map_err(failure)?.with_children();
    for list in [Sessions::here, Sessions::everywhere] {
        if let Some(found) = list(&sessions).map_err(failure)?.into_iter().find(|saved| saved.header.id == *id.0) {
            return Ok(found.location);
        }
    }
    Err(not_found(format!("Session {id} not found. A session is only saved after its first prompt.")))
}
