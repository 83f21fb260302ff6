//! `pinion rewind`.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};
use pinion::{Options, RewindScope, SessionChoice};
use pinion_console::messages::{find_point, local_time_ms, plan_lines, title};
use pinion_console::print_line;
use pinion_rpc::answer::{RewindPoint, Rewound};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("target"))]
pub struct Args {
    /// Prompt number, or `last`. If omitted, list the prompts
    #[arg(group = "target")]
    prompt: Option<String>,

    /// Undo the last rewind
    #[arg(long, group = "target")]
    undo: bool,

    /// Skip confirmation
    #[arg(short, long, requires = "target")]
    yes: bool,

    /// Restore only the files
    #[arg(long, requires = "prompt")]
    files_only: bool,

    /// Rewind only the conversation
    #[arg(long, requires = "prompt", conflicts_with = "files_only")]
    conversation_only: bool,

    /// Session path, id or partial id [default: the most recent session in this folder]
    #[arg(long, value_name = "SESSION")]
    session: Option<String>,

    /// Lane to rewind [default: main]
    #[arg(long, value_name = "NAME")]
    lane: Option<String>,
}

pub fn run(options: Options, args: Args) -> Result<()> {
    let session = args.session.clone().map_or(SessionChoice::Continue, SessionChoice::Open);
    let rewinder = Options { session, lane: args.lane.clone(), ..options }.rewinder()?;
    let plan = if args.undo {
        let plan = rewinder.plan_undo()?;
        print_line("Undo the last rewind:")?;
        plan
    } else {
        let points: Vec<_> = rewinder.points()?.into_iter().map(RewindPoint::from).collect();
        ensure!(!points.is_empty(), "There is no prompt to rewind to. Run `pinion sessions --all` to list sessions.");
        let Some(wanted) = &args.prompt else { return list(&points) };
        let point = find_point(&points, wanted)?;
        let scope = match (args.files_only, args.conversation_only) {
            (true, _) => RewindScope::Files,
            (_, true) => RewindScope::Conversation,
            _ => RewindScope::Both,
        };
        let plan = rewinder.plan(&point.entry_id, scope)?;
        print_line(&format!("Rewind to before: {}", title(point)))?;
        plan
    };
    plan_lines(&Rewound::from(&plan)).iter().try_for_each(|line| print_line(&format!("  {line}")))?;
    ensure!(args.yes || is_confirmed()?, "Nothing was changed. To skip confirmation, pass --yes.");
    // A signal stops the rewind between two files, so that it leaves no draft and can say what to do.
    let stop = pinion_console::signals::listen()?;
    rewinder.apply_until(&plan, &|| stop.borrow().is_some())?;
    Ok(print_line("Done. To undo, run `pinion rewind --undo`.")?)
}

fn list(points: &[RewindPoint]) -> Result<()> {
    for (number, point) in (1..).zip(points) {
        let time = local_time_ms(point.timestamp);
        print_line(&format!("{number:3}  {time}  {}  {}", if point.has_snapshot { '*' } else { ' ' }, title(point)))?;
    }
    Ok(print_line("\n* Files were saved for this prompt. Run `pinion rewind NUMBER` to preview the changes.")?)
}

fn is_confirmed() -> Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        eprint!("Continue? [y/N] ");
        io::stdin().read_line(&mut answer).context("Cannot read the answer")?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
