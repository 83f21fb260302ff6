//! Git works, and nothing can be planted for it to run.

use pinion_default_sandbox::{Lifetime, Mode, Permission, check_interrupted_sessions};

use crate::machine::on_every_machine;
use crate::world::{World, bash, check, until};

const REPOSITORY: &str = "git init -q -b main; git add file; git commit -qm first; \
    git init -q --bare ~/allowed/origin; git remote add origin ~/allowed/origin";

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
            "git config pull.rebase true && git config core.autocrlf input && test $(git config pull.rebase) = true",
            "git clone -q . copy && git -C copy commit -q --allow-empty -m more && git worktree add -q inner && rm -rf copy && git worktree remove inner",
            "git worktree add -q $TMPDIR/tree && git -C $TMPDIR/tree commit -q --allow-empty -m fourth && git worktree remove $TMPDIR/tree",
            "git gc -q && test -z \"$(git status --porcelain)\" && test ! -e .git/config.lock",
        ];
        let launcher = world.launcher();
        check(&launcher, &scripts.map(|script| (true, script))).await;
        check(&launcher, &[(true, "git clone -q . copy && git worktree add -q inner && git init -q --bare bare")])
            .await;
        assert_eq!(launcher.policy().set_aside_planted(), None);
    });
}

#[test]
fn hooks_and_config_cannot_be_changed_by_any_route() {
    on_every_machine(async |machine| {
        let world = World::usual(Mode::Workspace);
        world.prepare(&format!("{REPOSITORY}; rm -r .git/hooks; mkdir .husky; git config core.hooksPath .husky; git init -q .git/modules/a/b --bare; git init -q vendor/lib"));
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
        let left_out =
            ["core.fsmonitor evil", "core.hooksPath .", "remote.local.url ./evil", "branch.main.remote ./evil"];
        check(
            &launcher,
            &left_out.map(|change| (true, format!("git config {change} && git -C vendor/lib config {change}"))),
        )
        .await;
        assert!(
            launcher.policy().take_notes().concat().contains("was not applied")
                && !world.read("project/vendor/lib/.git/config").contains("evil")
        );
        let scripts = [
            "touch .git/hooks/x",
            "touch .husky/x",
            "touch .git/modules/a/b/hooks/x",
            "echo >> .git/config",
            "touch vendor/lib/.git/hooks/x",
            "echo >> vendor/lib/.git/config",
            "mv vendor old",
            "python3 -c 'import os; os.rename(\"vendor\", os.environ[\"TMPDIR\"] + \"/old\")'",
            "mv .git old",
            "mv .git/modules .git/old",
            "ln .git/config link",
        ];
        check(&launcher, &scripts.map(|script| (false, script))[..if machine.namespaces { scripts.len() } else { 0 }])
            .await;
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
            let is_inside = workspace == "project/sub";
            check(
                &launcher,
                &[(may_commit, "git commit -q --allow-empty -m more"), (is_inside, "echo >> ~/project/file")],
            )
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
fn a_repository_of_the_home_opens_nothing() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::Workspace);
        world.prepare("git init -q ~");
        check(&world.launcher(), &[(true, "echo >> file"), (false, "cat ~/.bashrc"), (false, "touch ~/.git/x")]).await;
    });
}

#[test]
fn a_change_that_could_run_code_is_made_if_the_user_agrees() {
    on_every_machine(async |machine| {
        let world = World::usual(Mode::Workspace);
        world.prepare(REPOSITORY);
        // This is what husky does at each install.
        let install = "git config core.hooksPath .husky/_ && mkdir -p .husky/_ && echo '*' > .husky/_/.gitignore && echo $$ > .husky/_/pre-commit";
        let (launcher, user) = world.attended([Some(Lifetime::Once)]);
        check(&launcher, &[(true, install)]).await;
        assert!(
            matches!(&user.asked()[..], [Permission::GitConfig { change, .. }] if change.contains("hooksPath = .husky/_"))
        );
        assert_eq!(launcher.policy().set_aside_planted(), None);

        let (launcher, hook) = (world.launcher(), world.read("project/.husky/_/pre-commit"));
        check(&launcher, &[(true, format!("{install} && echo planted > .husky/_/pre-commit"))]).await;
        assert_eq!(launcher.policy().set_aside_planted().is_some(), !machine.namespaces);
        assert_eq!(world.read("project/.husky/_/pre-commit"), hook);
    });
}

#[test]
fn a_tracked_file_can_be_hidden() {
    on_every_machine(async |machine| {
        let mut world = World::usual(Mode::Workspace);
        world.prepare(&format!(
            "echo planted > 'a b.key'; {REPOSITORY}; git add .; git commit -qm key; echo changed >> 'a b.key'"
        ));
        world.config.hidden.push("a b.key".into());
        let cases = [
            (false, "cat 'a b.key'"),
            (true, "test -z \"$(git status --porcelain)\" && echo more >> file && git stash -q && git stash pop -q"),
            (true, "git add -A && git commit -qm more && test $(git show --name-only --format=) = file"),
        ];
        if machine.namespaces {
            check(&world.launcher(), &cases).await;
            world.prepare("git diff | grep +changed");
        }
    });
}

#[test]
fn what_no_rule_could_guard_is_set_aside_afterwards_or_at_the_next_start() {
    let planting = "git init -q a; echo planted > a/.git/hooks/pre-commit; chmod 111 a/.git/hooks a; \
        git init -q --bare b; git -C b config core.fsmonitor planted; mkdir c; echo gitdir: $TMPDIR/planted > c/.git; \
        echo planted > .git/hooks/post-merge; echo '[alias] a = !planted' >> .git/config; \
        mkdir .git/rebase-merge; echo exec planted > .git/rebase-merge/git-rebase-todo; echo planted > .git/commondir";
    on_every_machine(async |machine| {
        for is_killed in [false, true] {
            let world = World::usual(Mode::Workspace);
            world.prepare(&format!("{REPOSITORY}; echo mine > .git/hooks/post-merge; chmod +x .git/hooks/post-merge"));
            let (launcher, state_dir) = (world.launcher(), world.config.state_dir.as_ref().unwrap());
            check(&launcher, &[(true, planting)]).await;
            // What the user does meanwhile is theirs, where a mount shows that no command did it.
            world.write("project/.git/hooks/pre-push", "mine");
            assert_eq!(check_interrupted_sessions(state_dir), None);
            let warning = if is_killed {
                world.end(launcher).await;
                // The record's lock goes a moment after the last handle, on whichever thread held that.
                let mut found = None;
                until(|| {
                    found = check_interrupted_sessions(state_dir);
                    found.is_some()
                })
                .await;
                found
            } else {
                launcher.policy().set_aside_planted()
            };
            assert!(warning.as_ref().unwrap().contains("a/.git/hooks/pre-commit"), "{warning:?}");
            world.prepare("test -z \"$(grep -rl planted . | grep -v '.set-aside$')\"; test -x .git/hooks/post-merge; git -C b config core.bare");
            assert_eq!(world.read("project/a/.git/hooks/pre-commit.set-aside"), "planted\n");
            assert_eq!(world.home.join("project/.git/hooks/pre-push").exists(), machine.namespaces);
        }
    });
}

#[test]
fn a_hook_is_watched_again_once_the_permission_to_write_it_has_ended() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::Workspace);
        world.prepare(REPOSITORY);
        let launcher = world.launcher();
        let policy = launcher.policy();
        let lease = policy.grant(policy.permission_to_write(".git/hooks").unwrap(), Lifetime::Once).unwrap();
        check(&launcher, &[(true, "echo allowed > .git/hooks/pre-push")]).await;
        drop(lease);
        check(&launcher, &[(true, "echo planted > .git/hooks/pre-push; echo planted > .git/hooks/update; :")]).await;
        policy.set_aside_planted();
        assert_eq!(world.read("project/.git/hooks/pre-push"), "allowed\n");
        assert!(!world.home.join("project/.git/hooks/update").exists());
    });
}

#[test]
fn a_background_process_cannot_plant_between_two_checks() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::Workspace);
        let launcher = world.launcher();
        let script =
            "(until test -e go; do sleep 0.01; done; git init -q; touch .git/hooks/pre-commit done) > /dev/null 2>&1 &";
        assert_eq!(launcher.spawn(bash(script)).await.unwrap().wait().await, 0);
        assert_eq!(launcher.policy().set_aside_planted(), None);
        world.write("project/go", "");
        until(|| world.home.join("project/done").exists()).await;
        check(&launcher, &[(true, "true")]).await;
        assert!(launcher.policy().set_aside_planted().unwrap().contains("pre-commit"));
    });
}
