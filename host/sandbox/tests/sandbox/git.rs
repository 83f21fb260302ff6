//! Git works, and nothing can be planted for it to run.

use std::time::SystemTime;

use pinion_sandbox::Mode;

use crate::machine::on_every_machine;
use crate::world::{World, check};

const REPOSITORY: &str = "git init -q -b main; git add file; git commit -qm first; \
    git init -q --bare ~/temp/origin; git remote add origin ~/temp/origin";

#[test]
fn everyday_git_works_and_leaves_no_stray_file() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::Workspace);
        world.prepare(REPOSITORY);
        let scripts = [
            "git switch -qc topic && echo b >> file && git stash -q && git stash pop -q && git commit -qam second",
            "git switch -q main && git commit -q --allow-empty -m third && git rebase -q main topic",
            "git push -qu origin topic && test $(git rev-parse --abbrev-ref @{u}) = origin/topic",
            "git push -q origin main:other && git switch -q other && test $(git config branch.other.remote) = origin",
            "git branch -m renamed && test $(git config branch.renamed.remote) = origin",
            "git remote add up https://example.com/a.git && git config user.name B && git remote remove up",
            "git worktree add -q ~/temp/tree && git -C ~/temp/tree commit -q --allow-empty -m fourth && git worktree remove ~/temp/tree",
            "git gc -q && test -z \"$(git status --porcelain)\" && test ! -e .git/config.lock",
        ];
        check(&world.launcher(), &scripts.map(|script| (true, script))).await;
    });
}

#[test]
fn hooks_and_config_cannot_be_changed_by_any_route() {
    on_every_machine(async |machine| {
        let world = World::usual(Mode::Workspace);
        world.prepare(&format!("{REPOSITORY}; rm -r .git/hooks; mkdir .husky; git config core.hooksPath .husky; git init -q .git/modules/a/b --bare"));
        for path in [
            ".git/hooks/x",
            ".git/config",
            ".git/commondir",
            ".husky/x",
            "inner/.git/hooks/x",
            "inner/.git",
            ".GIT/Config",
        ] {
            assert!(world.policy().writable(path).is_err(), "{path}");
        }
        assert!(
            world.policy().writable(".git/info/exclude").is_ok() && world.policy().writable("hooks/config").is_ok()
        );
        let (launcher, before) = (world.launcher(), world.read("project/.git/config"));
        check(&launcher, &[(true, "true")]).await;
        if !machine.namespaces {
            return assert!(world.warnings().concat().contains(".git/config"));
        }
        let scripts = [
            "touch .git/hooks/x",
            "touch .husky/x",
            "touch .git/modules/a/b/hooks/x",
            "echo >> .git/config",
            "git config core.fsmonitor evil",
            "git remote add local ./evil",
            "git config branch.main.remote ./evil",
            "mv .git old",
            "mv .git/modules .git/old",
            "ln .git/config link",
        ];
        check(&launcher, &scripts.map(|script| (false, script))).await;
        assert_eq!(world.read("project/.git/config"), before);
    });
}

#[test]
fn a_git_folder_outside_is_writable_only_if_it_agrees() {
    on_every_machine(async |machine| {
        let mut world = World::usual(Mode::Workspace);
        world.prepare(&format!(
            "{REPOSITORY}; git worktree add -q ../linked; mkdir sub ../forged; cp ../linked/.git ../forged"
        ));
        for (workspace, may_commit) in [("linked", true), ("project/sub", true), ("forged", false)] {
            world.config.workspace = world.home.join(workspace);
            let launcher = world.launcher();
            check(&launcher, &[(may_commit, "git commit -q --allow-empty -m more"), (false, "echo >> ~/project/file")])
                .await;
            if machine.namespaces {
                check(
                    &launcher,
                    &[
                        (false, "touch ~/project/.git/hooks/x"),
                        (false, "echo >> $(git rev-parse --show-toplevel)/.git"),
                    ],
                )
                .await;
            }
        }
    });
}

#[test]
fn what_no_rule_can_guard_is_found_afterwards() {
    let world = World::usual(Mode::Workspace);
    world.prepare(REPOSITORY);
    let (policy, start) = (world.policy(), SystemTime::now());
    world.prepare("git init -q clean; git worktree add -q tree; git push -qu origin main");
    assert_eq!(policy.planted_since(start), [""; 0].map(std::path::PathBuf::from));
    world.prepare(
        "git init -q a; touch a/.git/hooks/pre-commit; git init -q --bare b; git -C b config core.fsmonitor evil; \
         mkdir c; echo gitdir: ~/temp/origin > c/.git; git remote set-url origin https://example.com/moved; echo . > .git/commondir",
    );
    let expected = [".git/commondir", ".git/config", "a/.git/hooks/pre-commit", "b/config", "c/.git"];
    assert_eq!(policy.planted_since(start), expected.map(|path| world.config.workspace.join(path)));
}
