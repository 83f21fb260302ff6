//! `pinion stats`.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan, ZonedDateTime};
use pinion::tree::store::{Expense, Listed, Purpose, expenses};
use pinion::types::Usage;
use pinion::{Options, Sessions};
use pinion_console::{print_line, report, table};
use pinion_text::{dollars, milliseconds, tokens};
use serde_json::json;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Tables to show
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true, default_value = "day,model,plugin,miss")]
    by: Vec<Grouping>,

    /// Number of days to cover, including today
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(i32).range(1..=100_000))]
    days: i32,

    /// Count only this folder's sessions
    #[arg(long)]
    here: bool,

    /// Print one JSON object per row
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Grouping {
    Day,
    Model,
    Plugin,
    Miss,
}

#[derive(Default)]
struct Totals {
    requests: u64,
    usage: Usage,
    calls: u64,
    call_ms: u64,
}

pub fn run(options: Options, args: Args) -> Result<()> {
    let (sessions, zone) = (options.sessions()?.with_children(), TimeZone::system());
    let first_day = ZonedDateTime::now().date().saturating_sub((args.days - 1).days());
    let day_of = |time: Timestamp| time.to_zoned_datetime(zone.clone()).date();
    let (mut tables, mut total, mut seen) =
        (Vec::from_iter(args.by.iter().map(|by| (*by, BTreeMap::new()))), Totals::default(), HashSet::new());
    let listed = if args.here { sessions.here()? } else { sessions.everywhere()? };
    let is_recent = |it: &Listed| Timestamp::try_from(it.modified).is_ok_and(|time| day_of(time) >= first_day);
    for (session, expenses) in sessions.read_each(listed.into_iter().filter(is_recent), expenses) {
        let expenses = expenses.inspect_err(|error| report(&format!("{error} It is not counted.")));
        for expense in expenses.unwrap_or_default() {
            let is_in_parent =
                Sessions::is_child(&session) && matches!(expense.purpose, Purpose::Reply | Purpose::Request(_));
            let day = expense.timestamp.parse().map(day_of).ok().filter(|day| *day >= first_day && !is_in_parent);
            // A fork holds copies of entries that were paid for once.
            let Some(day) = day.filter(|_| seen.insert((expense.entry_id.clone(), expense.timestamp.clone()))) else {
                continue;
            };
            let is_miss = matches!(expense.purpose, Purpose::CacheMiss(_));
            if !is_miss {
                total.add(&expense);
            }
            for (by, rows) in tables.iter_mut().filter(|(by, _)| matches!(by, Grouping::Miss) == is_miss) {
                Totals::add(rows.entry(by.key(day, &expense)).or_default(), &expense);
            }
        }
    }
    if seen.is_empty() {
        report(&format!("No sessions since {first_day}. Use --days N to look further back."));
        return Ok(());
    }
    for (index, (by, rows)) in tables.into_iter().enumerate() {
        let name = format!("{by:?}").to_lowercase();
        if args.json {
            rows.iter().try_for_each(|(key, totals)| print_line(&totals.json(&name, key)))?;
            continue;
        }
        if matches!(by, Grouping::Miss) {
            print_misses(&rows, index)?;
            continue;
        }
        let head = [&*name.to_uppercase(), "REQUESTS", "INPUT", "OUTPUT", "CACHE HITS", "COST", "CALLS", "TOOL TIME"];
        let rows = rows.iter().map(|(key, totals)| totals.cells(key)).chain([total.cells("total")]);
        (index > 0).then(|| print_line("")).transpose()?;
        table(Some(head), rows)?;
    }
    Ok(())
}

/// The table is left out if it is empty and follows another.
fn print_misses(rows: &BTreeMap<String, Totals>, index: usize) -> Result<()> {
    match (rows.is_empty(), index) {
        (true, 0) => report("No cache misses."),
        (true, _) => {}
        (false, _) => {
            (index > 0).then(|| print_line("")).transpose()?;
            let cells = rows.iter().map(|(cause, Totals { requests, usage, .. })| {
                [cause.clone(), requests.to_string(), tokens(usage.input), dollars(usage.cost.total)]
            });
            table(Some(["CACHE MISS", "REQUESTS", "TOKENS", "EXTRA COST"]), cells)?;
        }
    }
    Ok(())
}

impl Grouping {
    fn key(self, day: Date, expense: &Expense) -> String {
        match (self, &expense.purpose) {
            (_, Purpose::CacheMiss(cause)) => cause.clone(),
            (Self::Day | Self::Miss, _) => day.to_string(),
            (Self::Model, _) => expense.model.clone(),
            (Self::Plugin, Purpose::Call { plugin, .. }) => plugin.clone(),
            (Self::Plugin, Purpose::Reply) => "(conversation)".into(),
            (Self::Plugin, Purpose::Request(kind)) if kind == "subagent" => kind.clone(),
            (Self::Plugin, Purpose::Request(kind)) => {
                kind.strip_prefix("plugin:").map_or(format!("({kind})"), Into::into)
            }
        }
    }
}

impl Totals {
    fn add(&mut self, expense: &Expense) {
        self.usage += expense.usage;
        match expense.purpose {
            Purpose::Call { duration_ms, .. } => {
                (self.calls, self.call_ms) = (self.calls + 1, self.call_ms.saturating_add(duration_ms))
            }
            _ => self.requests += 1,
        }
    }

    /// Returns the part of all input that came from the provider's cache.
    fn hit_rate(&self) -> Option<f64> {
        Some(self.usage.prompt_tokens()).filter(|all| *all > 0).map(|all| self.usage.cache_read as f64 / all as f64)
    }

    fn cells(&self, key: &str) -> [String; 8] {
        let hits = self.hit_rate().map_or("-".into(), |rate| format!("{:.0}%", rate * 100.0));
        let (input, written) = (tokens(self.usage.prompt_tokens()), tokens(self.usage.output));
        let (cost, time) = (dollars(self.usage.cost.total), milliseconds(self.call_ms));
        [key.into(), self.requests.to_string(), input, written, hits, cost, self.calls.to_string(), time]
    }

    fn json(&self, by: &str, key: &str) -> String {
        let Self { requests, usage, calls, call_ms } = self;
        json!({"by": by, "key": key, "requests": requests, "usage": usage, "cacheHitRate": self.hit_rate(), "toolCalls": calls, "toolMs": call_ms}).to_string()
    }
}
