//! Runs every case in the `.toml` files of this folder through the real binary. See `tests/README.md`.

mod case;
mod client;
mod expect;
mod mcp;
mod run;
mod user;

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use pinion_test_support::Api;

use crate::case::Machine;

/// The cases of these groups run a second time, through ssh.
const ALSO_REMOTE: [&str; 1] = ["tools/"];

fn main() -> std::process::ExitCode {
    if let Some(code) = mcp::act_as_peer() {
        return code;
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases");
    let mut trials = Vec::new();
    for file in case_files(&root) {
        let group = file.strip_prefix(&root).unwrap().with_extension("").display().to_string();
        match case::parse(&fs::read_to_string(&file).unwrap()) {
            Ok(cases) => trials.extend(cases.into_iter().flat_map(|case| {
                let apis = case.apis.clone().unwrap_or(vec![Api::Chat]);
                let usual = if ALSO_REMOTE.iter().any(|it| group.starts_with(it)) { 2 } else { 1 };
                let machines = case.machines.clone().unwrap_or([Machine::Here, Machine::Ssh][..usual].into());
                let here = apis.iter().map(|api| (*api, Machine::Here));
                let runs: Vec<_> =
                    here.chain([(apis[0], Machine::Ssh)]).filter(|it| machines.contains(&it.1)).collect();
                let group = group.clone();
                runs.into_iter().map(move |(api, machine)| {
                    let variant = if machine == Machine::Ssh { "ssh" } else { api.provider() };
                    let (name, case) = (format!("{group}: {} ({variant})", case.name), case.clone());
                    Trial::test(name, move || Ok(run::check(&case, api, machine)?))
                })
            })),
            Err(problem) => trials.push(Trial::test(group, move || Err(problem.into()))),
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn case_files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return Vec::from_iter(path.extension().is_some_and(|ending| ending == "toml").then(|| path.into()));
    };
    let mut files: Vec<_> = entries.flat_map(|entry| case_files(&entry.unwrap().path())).collect();
    files.sort();
    files
}
