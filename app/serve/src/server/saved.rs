//! Lists the saved sessions together with the loaded ones.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use pinion::Sessions;
use pinion::tree::store::{Listed, Overview, Word, in_parallel, search};

use super::hosted::TITLE_CHARS;
use super::registry::Registry;
use crate::error::IoContext;
use crate::{Result, State, Summary};

/// What was read of saved sessions, by location. Each holds until its session is added to.
#[derive(Default)]
pub struct Overviews(Mutex<HashMap<String, (SystemTime, Summary)>>);

/// A session in the list, which is read only if it is wanted.
enum Row {
    Known(Summary),
    Saved(Listed),
}

/// Returns a time in milliseconds since 1970, as the protocol has it.
pub fn unix_ms(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

impl Registry {
    /// Lists up to `count` loaded and saved sessions after the first `skipped`, the last used first.
    ///
    /// Each word of `query` has to be in a session's title or folder, or in what was said in it.
    pub async fn search(&self, query: &str, skipped: usize, count: usize) -> Result<Vec<Summary>> {
        let (options, overviews, served) = (self.options.clone(), self.overviews.clone(), self.summaries().await);
        let words: Vec<_> = query.split_whitespace().map(str::to_lowercase).collect();
        let listing = tokio::task::spawn_blocking(move || {
            let sessions = options.sessions()?;
            let rows = merge(served, sessions.everywhere()?).into_iter();
            let words: Vec<_> = words.into_iter().map(|text| (Word::new(&text), text)).collect();
            let (before, most, after) = if words.is_empty() { (skipped, count, 0) } else { (0, usize::MAX, skipped) };
            let found = in_parallel(rows.skip(before).take(most), |row| {
                let summary = match row {
                    Row::Known(summary) => summary,
                    Row::Saved(listed) => overviews.summary(&sessions, listed),
                };
                has_words(&sessions, &summary, &words).then_some(summary)
            });
            Ok(found.flatten().skip(after).take(count).collect())
        });
        listing.await.context("Cannot list the sessions")?
    }
}

fn merge(served: Vec<Summary>, saved: Vec<Listed>) -> Vec<Row> {
    let mut served: HashMap<_, _> = served.into_iter().map(|summary| (summary.location.clone(), summary)).collect();
    let mut rows = Vec::new();
    for listed in saved {
        let modified = unix_ms(listed.modified);
        // Another pinion may have gone on with a session that was unloaded.
        let is_current = |summary: &Summary| summary.is_loaded || modified <= summary.modified;
        let known = served.remove(&listed.location).filter(is_current);
        rows.push(
            known.map_or(Row::Saved(listed), |it| Row::Known(Summary { modified: modified.max(it.modified), ..it })),
        );
    }
    rows.extend(served.into_values().filter(|summary| summary.is_loaded).map(Row::Known));
    rows.sort_by_key(|row| match row {
        Row::Known(summary) => std::cmp::Reverse(summary.modified),
        Row::Saved(listed) => std::cmp::Reverse(unix_ms(listed.modified)),
    });
    rows
}

fn has_words(sessions: &Sessions, summary: &Summary, words: &[(Word, String)]) -> bool {
    let known = format!("{} {} {}", summary.title, summary.workspace, summary.id).to_lowercase();
    let missing: Vec<_> = words.iter().filter(|(_, text)| !known.contains(text)).map(|(word, _)| word).collect();
    missing.is_empty()
        || sessions.read(&summary.location).is_ok_and(|mut tree| matches!(search(&mut tree, missing), Ok(Some(_))))
}

impl Overviews {
    fn summary(&self, sessions: &Sessions, Listed { location, header, modified }: Listed) -> Summary {
        if let Some((_, known)) = self.0.lock().unwrap().get(&location).filter(|(read, _)| *read == modified) {
            return known.clone();
        }
        // A session that cannot be read is still listed, and opening it names the cause.
        let overview = sessions.read(&location).and_then(|mut tree| Ok(Overview::of(&mut tree)?));
        let state = if overview.is_ok() { State::Idle } else { State::Failed };
        let Overview { name, first_prompt, usage, .. } = overview.unwrap_or_default();
        let summary = Summary {
            id: header.id,
            location: location.clone(),
            workspace: header.cwd,
            title: name.unwrap_or_else(|| first_prompt.chars().take(TITLE_CHARS).collect()),
            model: String::new(),
            state,
            is_loaded: false,
            clients: 0,
            cost: usage.cost.total,
            modified: unix_ms(modified),
        };
        self.0.lock().unwrap().insert(location, (modified, summary.clone()));
        summary
    }
}
