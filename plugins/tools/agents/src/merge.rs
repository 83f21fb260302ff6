//! `/merge [NAME]`: brings the work of a session's or a subagent's worktree into the main checkout.

use pinion_sdk::session::post_note;
use pinion_sdk::tool::{Failure, Finished, Result};
use pinion_sdk::{crew, process, ui};
use pinion_subagent_worktree::{BRANCH_PREFIX, NO_HOOKS, Worktree, command, commit_all, git, identity};

/// `--worktree NAME` has the branch `pinion/NAME`.
const SESSION_PREFIX: &str = "pinion/";

/// Each checkout's folder and branch. The main one comes first.
fn checkouts() -> Result<Vec<(String, String)>> {
    let field = |entry: &str, key| entry.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default().to_owned();
    let listed = git(&["worktree", "list", "--porcelain"])?;
    Ok(listed.split("\n\n").map(|entry| (field(entry, "worktree "), field(entry, "branch refs/heads/"))).collect())
}

pub fn run(name: &str) -> Result<()> {
    let (checkouts, here) = (checkouts()?, git(&["rev-parse", "--show-toplevel"])?);
    let own = checkouts.iter().skip(1).find(|(root, branch)| *root == here && branch.starts_with(SESSION_PREFIX));
    let (branch, home) = match (name, own) {
        ("", Some((_, branch))) => (branch.clone(), &checkouts[0].0),
        ("", None) => {
            let Some(name) = choose(&checkouts)? else { return Ok(()) };
            (branch_of(&name)?, &here)
        }
        (name, _) => (branch_of(name)?, &here),
    };
    if let Some((root, _)) = checkouts.iter().skip(1).find(|(_, checked_out)| *checked_out == branch) {
        if !git(&["-C", root, "ls-files", "--unmerged"])?.is_empty() {
            return Err(Failure(format!("{root} has unresolved conflicts. Resolve them first.")));
        }
        commit_all(root, &format!("Work on {branch}"))?;
    }
    merge(&branch, home, *home != here)
}

/// Returns `None` if the user cancels.
fn choose(checkouts: &[(String, String)]) -> Result<Option<String>> {
    let patterns = [SESSION_PREFIX, BRANCH_PREFIX].map(|prefix| format!("{prefix}*"));
    let unmerged =
        git(&["branch", "--list", "--no-merged", "HEAD", "--format=%(refname:short)", &patterns[0], &patterns[1]])?;
    let open = checkouts.iter().skip(1).map(|(_, branch)| branch.as_str()).filter(|it| it.starts_with(SESSION_PREFIX));
    let mut names: Vec<_> = unmerged.lines().chain(open).map(String::from).collect();
    for member in crew::members()? {
        if let Some(worktree) = Worktree::of(member.note.as_deref()) {
            names.retain(|name| *name != worktree.branch);
            names.push(member.name);
        }
    }
    names.sort();
    names.dedup();
    match &names[..] {
        [] => Err(Failure::new("No worktree or subagent has work to merge.")),
        _ if ui::is_interactive() => Ok(ui::select("Merge which?", &Vec::from_iter(names.iter().map(String::as_str)))),
        _ => Err(Failure(format!("Name one of these: {}.", names.join(", ")))),
    }
}

/// The branch of a subagent, of a worktree, or of this very name.
fn branch_of(name: &str) -> Result<String> {
    let exists = |branch: &String| git(&["show-ref", "--verify", "--quiet", &format!("refs/heads/{branch}")]).is_ok();
    let member = crew::members()?.into_iter().find(|member| member.name.eq_ignore_ascii_case(name));
    if let Some((worktree, member)) = member.and_then(|it| Some((Worktree::of(it.note.as_deref())?, it))) {
        if member.is_running() {
            return Err(Failure(format!("{name} is still at work. Wait for it, or stop it with /agents stop {name}.")));
        }
        // Its changes were saved when it ended, and the temp folder may have been emptied since.
        let saved = worktree.save(&member.title);
        if exists(&worktree.branch) {
            return Ok(worktree.branch);
        }
        return Err(saved.err().unwrap_or_else(|| Failure(format!("{name} has changed nothing."))));
    }
    let found = [format!("{SESSION_PREFIX}{name}"), name.into()].into_iter().find(exists);
    found.ok_or_else(|| Failure(format!("No worktree, subagent or branch is named {name:?}. /merge lists them.")))
}

/// A worktree's sandbox does not cover the main checkout, so the user is asked if `is_outside`.
fn merge(branch: &str, home: &str, is_outside: bool) -> Result<()> {
    // The branch could bring hooks of the agent's making.
    let hooks = if is_outside { &NO_HOOKS[..] } else { &[] };
    let merge = command("git", &[&["-C", home], hooks, identity(), &["merge", "--no-edit", "--", branch]].concat());
    let child = if is_outside { process::spawn_unconfined(&merge) } else { process::spawn(&merge) };
    let unasked = |cause: pinion_sdk::Error| match is_outside {
        true => Failure(format!(
            "{} The work is on the branch {branch}. In {home}, run `git merge {branch}`.",
            cause.message
        )),
        false => cause.into(),
    };
    let Finished { code, stdout, stderr } = Finished::wait(child.map_err(unasked)?, None);
    let said = format!("{}\n{}", stdout.trim(), stderr.trim());
    if code == Some(0) {
        ui::notify(format!("Merged {branch} into {home}.\n{}", said.trim()));
        return Ok(());
    }
    let Some(conflicts) =
        Some(Vec::from_iter(said.lines().filter(|it| it.starts_with("CONFLICT")))).filter(|it| !it.is_empty())
    else {
        return Err(Failure(format!("Cannot merge {branch}. Its work stays on that branch.\n{}", said.trim())));
    };
    let report = format!(
        "Merging {branch} into {home} has left conflicts, which are marked in the files.\n{}",
        conflicts.join("\n")
    );
    if !is_outside {
        post_note("merge", &format!("[{report}]"))?;
    }
    Err(Failure(format!("{report}\nResolve them and commit, or run `git merge --abort` there.")))
}
