//! `pinion sessions` and `--export`.

use std::path::Path;

use anyhow::{Result, ensure};
use pinion::tree::Tree;
use pinion::tree::store::{Listed, Overview, Word, search};
use pinion::{Options, Sessions, StoreKind};
use pinion_console::messages::{local_time, short_id};
use pinion_console::{print_line, report, shorten};
use pinion_text::{counted, dollars};
use serde_json::json;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show only sessions that contain all of these words
    #[arg(value_name = "WORD")]
    words: Vec<String>,

    /// Include sessions from all folders
    #[arg(long)]
    all: bool,

    /// Select one session by path, id or partial id
    #[arg(long, value_name = "SESSION", conflicts_with = "all")]
    session: Option<String>,

    /// Include subagent sessions
    #[arg(long)]
    subagents: bool,

    /// Print one JSON object per session
    #[arg(long)]
    json: bool,

    /// Move the sessions to another store: jsonl or sqlite
    #[arg(long, value_name = "STORE")]
    move_to: Option<StoreKind>,
}

pub fn run(options: Options, args: Args) -> Result<()> {
    let sessions = options.sessions()?;
    let sessions = if args.subagents || args.move_to.is_some() { sessions.with_children() } else { sessions };
    let listed = match &args.session {
        Some(reference) => vec![sessions.describe(&sessions.find(reference)?)?],
        None if args.all => sessions.everywhere()?,
        None => sessions.here()?,
    };
    let listed = if args.move_to.is_some() { Sessions::without_duplicates(listed) } else { listed };
    let (mut shown, mut failed, mut printed) = (0, 0, Ok(()));
    let words: Vec<_> = args.words.iter().map(|word| Word::new(word)).collect();
    for (session, found) in sessions.read_each(listed, |tree| Found::in_tree(tree, &words)) {
        let Some(found) = found.transpose() else { continue };
        match found.and_then(|found| line_for(&args, &sessions, session, found)) {
            Ok(line) => {
                printed = printed.and_then(|()| print_line(&line));
                shown += 1;
                // A move is finished, whether or not anyone reads on.
                if printed.is_err() && args.move_to.is_none() {
                    break;
                }
            }
            Err(error) => {
                report(&error.to_string());
                failed += 1;
            }
        }
    }
    ensure!(failed == 0, "Skipped {}.", counted(failed, "session"));
    printed?;
    if shown == 0 {
        let hint = if args.all { "" } else { " Use --all to search every folder." };
        report(&format!("No sessions found.{hint}"));
    }
    Ok(())
}

/// What is shown of a session's entries.
struct Found {
    overview: Overview,
    lanes: Vec<String>,
    excerpt: Option<String>,
}

impl Found {
    /// Returns `None` if the session lacks one of `words`.
    fn in_tree(tree: &mut Tree, words: &[Word]) -> pinion::tree::Result<Option<Self>> {
        let excerpt = if words.is_empty() { None } else { search(tree, words)? };
        if excerpt.is_none() && !words.is_empty() {
            return Ok(None);
        }
        let lanes = tree.lanes().map(|(name, _)| name.to_owned()).collect();
        Ok(Some(Self { overview: Overview::of(tree)?, lanes, excerpt }))
    }
}

/// Describes a session, after moving it if that is asked for.
fn line_for(args: &Args, sessions: &Sessions, mut session: Listed, found: Found) -> pinion::Result<String> {
    let Found { overview: Overview { name, first_prompt, messages, usage }, lanes, excerpt } = found;
    if let Some(store) = args.move_to {
        session.location = sessions.move_to(&session.location, store)?;
    }
    let Listed { location, header, modified } = session;
    if args.json {
        let modified = jiff::Timestamp::try_from(modified).ok().map(|time| format!("{time:.3}"));
        let object = json!({
            "id": header.id, "location": location, "cwd": header.cwd, "name": name, "created": header.timestamp,
            "modified": modified, "parentSession": header.parent_session, "lanes": lanes, "messageCount": messages,
            "firstMessage": first_prompt, "usage": usage, "excerpt": excerpt,
        });
        return Ok(object.to_string());
    }
    let (id, cost) = (shorten(short_id(&header.id), usize::MAX), dollars(usage.cost.total));
    let title = shorten(&name.unwrap_or(first_prompt), 60);
    let mut line = format!("{id:8}  {}  {messages:4} messages  {cost:>6}  {title}", local_time(modified));
    let details = [
        args.all.then(|| format!("in {}", pinion::Mirror::shown(&header.cwd))),
        (lanes.len() > 1).then(|| format!("lanes: {}", lanes.join(", "))),
        excerpt,
        args.move_to.map(|_| format!("now at {location}")),
    ];
    details.into_iter().flatten().for_each(|detail| line += &format!("\n          {}", shorten(&detail, usize::MAX)));
    Ok(line)
}

/// Carries out `--export`.
pub fn export(options: &Options, session: &str, rest: &[String]) -> Result<()> {
    ensure!(rest.len() <= 1, "Too many arguments. Usage: pinion --export SESSION [FILE].");
    let sessions = options.sessions()?;
    let page = sessions.export(&sessions.find(session)?, rest.first().map(Path::new))?;
    Ok(print_line(&format!("Exported to {}", page.display()))?)
}
