//! `pinion rewind`.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail, ensure};
use pinion::{Options, RewindScope, Rewinder, SessionChoice};
use pinion_rpc::answer::{RewindPoint, Rewound, RewoundFile};

use super::local_time_ms;
use crate::flags::Place;
use crate::output::{one_line, print_line};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("target"))]
pub struct Args {
    /// The prompt's number, or `last`. Without it, the prompts are listed
    #[arg(group = "target")]
    prompt: Option<String>,

    /// Undo the last rewind
    #[arg(long, group = "target")]
    undo: bool,

    /// Do it without asking
    #[arg(short, long, requires = "target")]
    yes: bool,

    /// Leave the conversation as it is
    #[arg(long, requires = "prompt")]
    files_only: bool,

    /// Leave the files as they are
    #[arg(long, requires = "prompt", conflicts_with = "files_only")]
    conversation_only: bool,

    /// A path, or an id or part of one [default: the session last used in this folder]
    #[arg(long, value_name = "SESSION")]
    session: Option<String>,

    /// The lane [default: main]
    #[arg(long, value_name = "NAME")]
    lane: Option<String>,

    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.session.clone().map_or(SessionChoice::Continue, SessionChoice::Open);
    let rewinder = Rewinder::open(&Options { session, lane: args.lane.clone(), ..args.place.options()? })?;
    let plan = if args.undo {
        let plan = rewinder.plan_undo()?;
        print_line("Undo the last rewind:")?;
        plan
    } else {
        let points: Vec<_> = rewinder.points()?.into_iter().map(RewindPoint::from).collect();
        ensure!(!points.is_empty(), "There is no prompt to go back to. `pinion sessions --all` lists the sessions.");
        let Some(wanted) = &args.prompt else { return list(&points) };
        let point = find_point(&points, wanted)?;
        let scope = match (args.files_only, args.conversation_only) {
            (true, _) => RewindScope::Files,
            (_, true) => RewindScope::Conversation,
            _ => RewindScope::Both,
        };
        let plan = rewinder.plan(&point.entry_id, scope)?;
        print_line(&format!("Go back to before: {}", title(point)))?;
        plan
    };
    plan_lines(&Rewound::from(&plan)).iter().try_for_each(|line| print_line(&format!("  {line}")))?;
    if !args.yes && !is_confirmed()? {
        bail!("Nothing was changed. To go ahead without being asked, add --yes.");
    }
    // A signal stops it between two files, so that it leaves no draft and can say what to do.
    let stop = crate::signals::listen()?;
    rewinder.apply_until(&plan, &|| stop.borrow().is_some())?;
    Ok(print_line("Done. `pinion rewind --undo` takes this back.")?)
}

/// `wanted` is a number from 1, or `last`.
pub fn find_point<'a>(points: &'a [RewindPoint], wanted: &str) -> Result<&'a RewindPoint> {
    let number = if wanted.eq_ignore_ascii_case("last") { Some(points.len()) } else { wanted.parse().ok() };
    let point = number.and_then(|number: usize| points.get(number.checked_sub(1)?));
    point.with_context(|| format!("There is no prompt {wanted}. Give a number from 1 to {}", points.len()))
}

pub fn title(point: &RewindPoint) -> String {
    one_line(&point.text, 70)
}

fn list(points: &[RewindPoint]) -> Result<()> {
    for (number, point) in (1..).zip(points) {
        let time = local_time_ms(point.timestamp);
        print_line(&format!("{number:3}  {time}  {}  {}", if point.has_snapshot { '*' } else { ' ' }, title(point)))?;
    }
    Ok(print_line("\n* Files were saved for this prompt. `pinion rewind NUMBER` shows what going back would change.")?)
}

/// What a rewind would do.
pub fn plan_lines(plan: &Rewound) -> Vec<String> {
    let mut lines = match plan.covers_files {
        false => vec!["The files stay as they are.".into()],
        true if plan.files.iter().all(|file| file.reason.is_some()) => vec!["No file needs to change.".into()],
        true => Vec::new(),
    };
    for RewoundFile { path, action, reason } in &plan.files {
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        lines.push(format!("{action:8}  {}{reason}", path.escape_debug()));
    }
    let conversation =
        if plan.moves_conversation { "moves too. What it leaves stays in the session" } else { "stays as it is" };
    lines.push(format!("The conversation {conversation}."));
    lines
}

fn is_confirmed() -> Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        eprint!("Go ahead? [y/N] ");
        io::stdin().read_line(&mut answer).context("The answer cannot be read")?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
