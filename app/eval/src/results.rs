//! A folder of results: `plan.json` says which trials there are, and `results.jsonl` has a line for each that has
//! ended.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pinion::types::Usage;
use pinion_console::shorten;
use serde::{Deserialize, Serialize};

use crate::journal::{self, Journal};
use crate::suite::Suite;

pub const PLAN: &str = "plan.json";
const VERSION: u32 = 1;

/// Names a trial.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub case: String,
    pub variant: String,
    pub repeat: u32,
    /// A hash that changes with the case, the variant and the limits.
    pub fingerprint: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    /// The provider failed, which says nothing about the task.
    Outage,
    /// The trial could not be set up, or checked.
    #[default]
    Error,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    #[serde(flatten)]
    pub key: Key,
    pub model: String,
    pub verdict: Verdict,
    /// What the check printed, or what went wrong.
    pub detail: String,
    /// `turns`, `cost` or `time`, if the agent was stopped.
    pub limit: Option<String>,
    pub usage: Usage,
    pub duration_ms: u64,
    /// The session's file. It and `page` are relative to the results' folder.
    pub session: Option<String>,
    pub page: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    version: u32,
    pub suite: String,
    /// The trials of all shards.
    pub trials: Vec<Key>,
}

pub struct Results {
    pub folder: PathBuf,
    pub plan: Plan,
    outcomes: HashMap<Key, Outcome>,
    journal: Journal,
}

impl Key {
    pub fn session_file(&self, ending: &str) -> String {
        let plain = |name: &str| {
            name.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect::<String>()
        };
        // Two names can have one plain form.
        let hash = blake3::hash([&*self.case, &self.variant, &self.fingerprint].join("\0").as_bytes()).to_hex();
        format!("sessions/{}.{}.{}.{}.{ending}", plain(&self.case), plain(&self.variant), self.repeat, &hash[..6])
    }
}

impl Verdict {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Pass | Self::Fail)
    }
}

impl Outcome {
    pub fn word(&self) -> String {
        let limit = self.limit.as_ref().map(|limit| format!(", out of {limit}")).unwrap_or_default();
        format!("{:?}{limit}", self.verdict).to_lowercase()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {}: {}", self.key.case, self.key.variant, self.word())?;
        if self.verdict.is_final() { Ok(()) } else { write!(f, ". {}", shorten(&self.detail, 300)) }
    }
}

impl Results {
    /// Returns the last run's folder if that run planned the `own` trials and lacks a verdict on one, or else a new
    /// one.
    pub fn default_folder(all_runs: &Path, suite: &Suite, own: &[Key], is_fresh: bool) -> PathBuf {
        let hash = blake3::hash(suite.folder.as_os_str().as_encoded_bytes()).to_hex();
        let runs = all_runs.join(format!("{}-{}", suite.name, &hash[..8]));
        let is_unfinished = |folder: &PathBuf| {
            let (planned, done) =
                (read_plan(folder).unwrap_or_default().trials, journal::read::<Outcome>(folder).unwrap_or_default());
            let done: HashSet<_> = done.iter().filter(|it| it.verdict.is_final()).map(|it| &it.key).collect();
            let planned: HashSet<_> = planned.iter().collect();
            own.iter().all(|key| planned.contains(key)) && own.iter().any(|key| !done.contains(key))
        };
        let last = runs.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).max();
        let new = || runs.join(jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f").to_string());
        last.filter(|last| !is_fresh && is_unfinished(last)).unwrap_or_else(new)
    }

    /// Opens a folder of results. What it holds of other trials stays there, and does not count.
    pub fn open(folder: &Path, suite: &str, trials: Vec<Key>) -> Result<Self> {
        let journal = Journal::open(folder)?;
        let plan = Plan { version: VERSION, suite: suite.into(), trials };
        pinion_files::replace(&folder.join(PLAN), &serde_json::to_vec_pretty(&plan)?)?;
        let outcomes =
            journal::read::<Outcome>(folder)?.into_iter().map(|outcome| (outcome.key.clone(), outcome)).collect();
        Ok(Self { folder: folder.into(), plan, outcomes, journal })
    }

    pub fn merge(folders: &[PathBuf], into: &Path) -> Result<Self> {
        let (mut all, mut seen) = (Plan::default(), HashMap::new());
        for folder in folders {
            let plan = read_plan(folder)?;
            all.suite = plan.suite;
            for key in plan.trials {
                match seen.insert((key.case.clone(), key.variant.clone(), key.repeat), key.fingerprint.clone()) {
                    None => all.trials.push(key),
                    Some(other) => ensure!(
                        other == key.fingerprint,
                        "In {}, the case {} or the variant {} differs from the other folders. Rerun with the same \
                         cases and variants.",
                        folder.display(),
                        key.case,
                        key.variant
                    ),
                }
            }
        }
        let mut merged = Self::open(into, &all.suite, all.trials)?;
        fs::create_dir_all(into.join("sessions"))?;
        for folder in folders {
            for mut outcome in journal::read::<Outcome>(folder)? {
                if merged.has_verdict(&outcome.key) {
                    continue;
                }
                // The names are made anew, since those in a file from elsewhere could lead anywhere.
                [outcome.session, outcome.page] = ["jsonl", "html"].map(|ending| {
                    let name = outcome.key.session_file(ending);
                    let bytes = fs::read(folder.join(&name)).ok()?;
                    pinion_files::replace(&into.join(&name), &bytes).is_ok().then_some(name)
                });
                merged.add(outcome)?;
            }
        }
        Ok(merged)
    }

    pub fn add(&mut self, outcome: Outcome) -> Result<()> {
        self.journal.add(&outcome)?;
        self.outcomes.insert(outcome.key.clone(), outcome);
        Ok(())
    }

    pub fn has_verdict(&self, key: &Key) -> bool {
        self.outcomes.get(key).is_some_and(|outcome| outcome.verdict.is_final())
    }

    /// Returns the last outcome of each planned trial, in the plan's order.
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.plan.trials.iter().filter_map(|key| self.outcomes.get(key))
    }
}

fn read_plan(folder: &Path) -> Result<Plan> {
    let path = folder.join(PLAN);
    let text = fs::read_to_string(&path).with_context(|| format!("No results found in {}", folder.display()))?;
    let plan: Plan = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{} is not a valid eval plan", path.display()))?;
    ensure!(plan.version == VERSION, "{} was written by a newer version of pinion. Upgrade pinion.", path.display());
    Ok(plan)
}
