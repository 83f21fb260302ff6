//! Replays made-up sessions against a model of Anthropic's cache and prices, and compares three policies' bills.
//!
//! It fails if pinion's policy misses its goals. `docs/cache.md` describes the method.

use std::time::Duration;

use fastrand::Rng;
use pinion_cache::{Pauses, Terms};
use pinion_types::{Model, Prices, Rates};

const SESSIONS: u64 = 200;
const FIRST_PROMPT_TOKENS: f64 = 6_000.0;
const COMPACTS_AT: f64 = 400_000.0;
const COMPACTED_TOKENS: f64 = 30_000.0;

/// A way of working.
struct Habit {
    name: &'static str,
    /// The median number of prompts.
    prompts: f64,
    /// The median number of requests for a prompt.
    requests: f64,
    /// The median pause between prompts, in minutes.
    pause: f64,
    /// The share of pauses that are a break of about 40 minutes instead.
    breaks: f64,
    /// The share of tool calls that are a build or a test run of about 6 minutes.
    slow_calls: f64,
}

const HABITS: [Habit; 5] = [
    Habit { name: "one question", prompts: 1.0, requests: 6.0, pause: 1.0, breaks: 0.0, slow_calls: 0.0 },
    Habit { name: "quick replies", prompts: 12.0, requests: 5.0, pause: 0.75, breaks: 0.02, slow_calls: 0.0 },
    Habit { name: "a working day", prompts: 20.0, requests: 6.0, pause: 2.5, breaks: 0.1, slow_calls: 0.01 },
    Habit { name: "between other work", prompts: 10.0, requests: 8.0, pause: 8.0, breaks: 0.2, slow_calls: 0.01 },
    Habit { name: "unattended, slow builds", prompts: 1.0, requests: 80.0, pause: 1.0, breaks: 0.0, slow_calls: 0.08 },
];

/// Two price lists of Claude's, which differ in what a hit costs.
const PRICES: [Rates; 2] = [
    Rates { input: 4.0, output: 20.0, cache_read: 0.2, cache_write: 5.0 },
    Rates { input: 3.0, output: 15.0, cache_read: 0.3, cache_write: 3.75 },
];

/// One request, and the time until the next.
struct Step {
    new_tokens: f64,
    output_tokens: f64,
    /// After the last request, the terminal stays open for good.
    wait: Duration,
    ends_run: bool,
}

fn log_normal(rng: &mut Rng, median: f64, sigma: f64) -> f64 {
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    median * (sigma * normal).exp()
}

fn session(habit: &Habit, rng: &mut Rng) -> Vec<Step> {
    let mut steps = Vec::new();
    let prompts = if habit.prompts > 1.0 { log_normal(rng, habit.prompts, 0.6).ceil() as usize } else { 1 };
    for prompts_left in (0..prompts).rev() {
        for requests_left in (0..log_normal(rng, habit.requests, 0.8).ceil() as usize).rev() {
            let minutes = match (requests_left, prompts_left) {
                (0, 0) => 1e6,
                (0, _) if rng.f64() < habit.breaks => log_normal(rng, 40.0, 0.8),
                (0, _) => log_normal(rng, habit.pause, 1.0),
                _ if rng.f64() < habit.slow_calls => log_normal(rng, 6.0, 0.6),
                _ => log_normal(rng, 0.2, 0.6),
            };
            let (new_tokens, output_tokens) = (log_normal(rng, 600.0, 1.0), log_normal(rng, 250.0, 0.9));
            let wait = Duration::from_secs_f64(minutes * 60.0);
            steps.push(Step { new_tokens, output_tokens, wait, ends_run: requests_left == 0 });
        }
    }
    steps
}

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    FiveMinutes,
    Pi,
    Pinion,
}

/// pi refreshes while it expects to save five cents. Between prompts it gives a return a chance of 15%.
fn refreshes_of_pi(terms: &Terms, tokens: f64, ends_run: bool) -> u32 {
    let (chance, limit) = if ends_run { (0.15, Duration::from_mins(30)) } else { (1.0, Duration::from_hours(1)) };
    let saving = tokens / 1e6 * (chance * (terms.write - terms.read) - terms.read);
    if saving >= 0.05 { limit.div_duration_f64(terms.interval()) as u32 } else { 0 }
}

fn bill(steps: &[Step], model: &Model, policy: Policy) -> f64 {
    let [short, long] = [false, true].map(|is_long| Terms::of(model, is_long).expect("the model has a cache"));
    let (mut pauses, mut terms) = (Pauses::default(), short);
    let (mut context, mut cached, mut bill) = (FIRST_PROMPT_TOKENS, 0.0, 0.0);
    for step in steps {
        context += step.new_tokens;
        if context > COMPACTS_AT {
            (context, cached) = (COMPACTED_TOKENS, 0.0);
        }
        if cached == 0.0 && policy == Policy::Pinion {
            terms = if pauses.favor_long(context, &short, &long, true) { long } else { short };
        }
        bill += cached * terms.read + (context - cached) * terms.write + step.output_tokens * model.cost.base.output;
        let planned = match policy {
            _ if step.wait < terms.interval() => 0,
            Policy::FiveMinutes => 0,
            Policy::Pi => refreshes_of_pi(&terms, context, step.ends_run),
            Policy::Pinion if step.ends_run => pauses.refreshes(&terms),
            Policy::Pinion => terms.max_refreshes(),
        };
        let sent = planned.min(step.wait.div_duration_f64(terms.interval()) as u32);
        bill += f64::from(sent) * context * terms.read;
        cached = if step.wait <= terms.interval() * sent + terms.lifetime { context } else { 0.0 };
        context += step.output_tokens;
        if step.ends_run {
            pauses.add(step.wait);
        }
    }
    bill / 1e6
}

fn main() {
    println!("{:<24} {:>9} {:>10} {:>7} {:>7}", "habit", "hit price", "5 minutes", "pi", "pinion");
    for base in PRICES {
        let cost = Prices { base, tiers: Vec::new() };
        let model = Model { provider: "anthropic".into(), api: "anthropic-messages".into(), cost, ..Model::default() };
        let row = |name: &str, [plain, pi, pinion]: [f64; 3]| {
            let (hit, change) = (100.0 * base.cache_read / base.input, |bill: f64| 100.0 * (bill / plain - 1.0));
            println!(
                "{name:<24} {hit:>8.0}% {:>10} {:>6.1}% {:>6.1}%",
                format!("${plain:.2}"),
                change(pi),
                change(pinion)
            );
            assert!(pinion <= pi, "{name}: the bill is above pi's");
        };
        let mut all = [0.0; 3];
        for habit in &HABITS {
            let sessions = Vec::from_iter((0..SESSIONS).map(|seed| session(habit, &mut Rng::with_seed(seed))));
            let mean = |policy| sessions.iter().map(|steps| bill(steps, &model, policy)).sum::<f64>() / SESSIONS as f64;
            let bills = [Policy::FiveMinutes, Policy::Pi, Policy::Pinion].map(mean);
            row(habit.name, bills);
            all = std::array::from_fn(|index| all[index] + bills[index]);
        }
        row("one of each", all);
        assert!(all[2] <= 0.85 * all[0], "the bill is less than 15% below five-minute caching");
    }
}
