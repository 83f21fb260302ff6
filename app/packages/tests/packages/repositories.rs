//! Git repositories.

use std::os::unix::fs::symlink;
use std::process::Command;

use pinion_packages::Scope::{Project, User};
use serde_json::json;

use crate::rig::*;
use crate::server::{bare, ok, serve};

fn git(rig: &Rig, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.current_dir(rig.path("kit")).env_clear().env("PATH", std::env::var("PATH").unwrap());
    let output =
        command.args(["-c", "user.name=T", "-c", "user.email=t@example.test"]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Commits a version of the plugin `a` to the repository `kit`, and returns the commit.
fn commit(rig: &Rig, version: &str) -> String {
    rig.write("kit/plugins/a.wasm", plugin("a", version));
    git(rig, &["init", "-q", "-b", "main"]);
    git(rig, &["add", "."]);
    git(rig, &["commit", "-qm", version]);
    git(rig, &["rev-parse", "HEAD"])
}

fn url(rig: &Rig) -> String {
    format!("file://{}", rig.path("kit").display())
}

#[test]
fn a_branch_moves_and_a_tag_a_commit_or_a_pin_stays() {
    let rig = Rig::new();
    let first = commit(&rig, "1");
    git(&rig, &["tag", "-am", "one", "v1"]);
    rig.install(&url(&rig), Project);
    let second = commit(&rig, "2");
    for (reference, commit) in [("main", &second), ("v1", &first), (&first, &first), (&first[..8], &first)] {
        let offer = rig.offer(&format!("git:{}@{reference}", url(&rig)), User).unwrap();
        assert_eq!((&*offer.name, offer.revision.as_ref()), ("kit", Some(commit)), "{reference}");
    }
    let colleague = rig.colleague();
    assert_eq!(colleague.offer_pinned().unwrap().revision, Some(first));
    rig.manager.install(&rig.update("kit").unwrap()).unwrap();
    assert_eq!((rig.loaded(), rig.stored()), (vec!["a 2".into()], vec!["a.wasm".into()]));

    for reference in ["absent", "abcdef12"] {
        assert_fails(rig.offer(&format!("{}@{reference}", url(&rig)), User), &["Cannot fetch", reference]);
    }
    colleague.edit(PROJECT_LOCK, |lock| lock["packages"][0]["revision"] = json!("--all"));
    assert_fails(colleague.offer_pinned(), &["is not a valid commit"]);
}

#[test]
fn files_arrive_as_committed_without_links_or_submodules() {
    let rig = Rig::new();
    rig.write("kit/skills/ship/SKILL.md", "$Id$\n");
    rig.write("kit/prompts/empty.md", "");
    rig.write("kit/.gitattributes", "*.md ident eol=crlf\n");
    symlink("../../outside", rig.path("kit/prompts/link.md")).unwrap();
    let first = commit(&rig, "1");
    git(&rig, &["update-index", "--add", "--cacheinfo", &format!("160000,{first},skills/module")]);
    git(&rig, &["commit", "-qm", "module"]);

    let offer = rig.offer(&url(&rig), User).unwrap();
    assert_says(&offer.skipped.join(" "), &["prompts/link.md", "skills/module"]);
    rig.manager.install(&offer).unwrap();
    assert_eq!(rig.stored(), ["a.wasm", "prompts/empty.md", "skills/ship/SKILL.md"]);
    assert_eq!(std::fs::read_to_string(rig.load().folders[0].join("skills/ship/SKILL.md")).unwrap(), "$Id$\n");

    rig.write("kit/big.wasm", "version https://git-lfs.github.com/spec/v1\n");
    commit(&rig, "2");
    assert_fails(rig.update("kit"), &["big.wasm", "Git LFS"]);
}

#[test]
fn a_repository_on_a_web_server_keeps_its_credentials_to_itself() {
    let rig = Rig::new();
    commit(&rig, "1");
    git(&rig, &["update-server-info"]);
    let root = rig.path("kit/.git");
    let host = serve(move |asked| match asked.path.split('?').next().unwrap().strip_prefix("/kit.git/") {
        _ if asked.authorization != "Basic bWU6U0VDUkVU" => bare("401 No\r\nwww-authenticate: Basic realm=\"git\""),
        path => path.and_then(|path| std::fs::read(root.join(path)).ok()).map_or(bare("404 No"), ok),
    });
    rig.install(&format!("http://me:SECRET@{host}/kit.git"), Project);
    assert_eq!(rig.loaded(), ["a 1"]);
    assert_eq!(rig.json(PROJECT_LOCK)["packages"][0]["source"], format!("git:http://{host}/kit.git"));

    let message = rig.offer(&format!("http://SECRET@{host}/kit.git"), User).err().unwrap().to_string();
    assert!(message.contains("Cannot fetch") && !message.contains("SECRET"), "{message}");
}
