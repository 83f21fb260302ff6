//! Fetching and pushing, with credentials that stay outside the sandbox.

use pinion_default_sandbox::{Lifetime, Mode, Permission};

use crate::machine::on_every_machine;
use crate::servers::Server;
use crate::world::{World, check, run};

const REPOSITORY: &str = "git init -q -b main; git add file; git commit -qm first; \
    git clone -q --bare . ~/served/origin.git; git clone -q --bare . ~/served/other.git; git commit -q --allow-empty -m second";

/// The remote `origin` needs a password, which only the user's credential helper has.
fn over_https() -> (World, Server) {
    let world = World::usual(Mode::Workspace);
    let server = Server::git(world.home.join("served"));
    world.write("authority.pem", &server.authority);
    world.write(".git-credentials", &format!("https://me:planted@localhost%3a{}\n", server.port));
    world.prepare(&format!(
        "{REPOSITORY}; git remote add origin https://localhost:{}/origin.git; \
         git config --global credential.helper store; git config --global http.sslCAInfo ~/authority.pem",
        server.port
    ));
    (world, server)
}

/// The user's `ssh` is a script that needs their key, and runs the command on this machine.
fn over_ssh() -> World {
    let world = World::usual(Mode::Workspace);
    world.write(".ssh/id_ed25519", "planted");
    world.write(
        "tools/bin/ssh",
        "#!/bin/sh\nfor last; do :; done\ngrep -q planted ~/.ssh/id_ed25519 && cd ~/served && eval \"$last\"\n",
    );
    world.prepare(&format!(
        "{REPOSITORY}; chmod +x ~/tools/bin/ssh; git remote add origin git@forge.example:origin.git"
    ));
    world
}

#[test]
fn a_fetch_needs_no_question_and_a_push_needs_one() {
    on_every_machine(async |_| {
        for mut world in [over_https().0, over_ssh()] {
            let push = "git push -qu origin main && test $(git rev-parse --abbrev-ref @{u}) = origin/main";
            check(&world.launcher(), &[(true, "git fetch -q && git rev-parse origin/main"), (false, push)]).await;
            assert!(world.warnings().concat().contains("`sandbox.allowPush`"), "{:?}", world.warnings());

            let (launcher, user) = world.attended([Some(Lifetime::Once), None]);
            let (_, said) = run(&launcher, "GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git fetch; env").await;
            assert!(!said.contains("planted") && !said.contains("bWU6"), "{said}");
            check(&launcher, &[(true, push), (false, "git push -q origin main:more")]).await;
            assert!(
                matches!(&user.asked()[..], [Permission::Push { .. }, Permission::Push { .. }]),
                "{:?}",
                user.asked()
            );
            world.prepare("test $(git -C ~/served/origin.git rev-parse main) = $(git rev-parse main)");

            world.config.allow_push.push("origin".into());
            check(&world.launcher(), &[(true, "git push -q origin main:more")]).await;
        }
    });
}

#[test]
fn only_the_remotes_that_the_user_chose_are_reached() {
    on_every_machine(async |_| {
        for world in [over_https().0, over_ssh()] {
            let other = "$(git remote get-url origin | sed s/origin.git/other.git/)";
            let launcher = world.launcher();
            let cases = [
                (false, format!("git ls-remote {other}")),
                (true, format!("git remote add more {other} && git remote get-url more")),
                (false, "git fetch more".into()),
                // These would send the user's own next push elsewhere.
                (false, format!("git remote set-url origin {other}; git remote get-url origin | grep other")),
                (false, "git config branch.main.remote more; git config branch.main.remote".into()),
            ];
            check(&launcher, &cases).await;
            check(&world.launcher(), &[(false, "git fetch more"), (true, "git fetch -q origin")]).await;
            check(&world.attended([Some(Lifetime::Once)]).0, &[(true, "git fetch -q more")]).await;
        }
    });
}

#[test]
fn a_proxy_with_a_password_serves_only_those_who_know_it() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for mut world in [over_https().0, over_ssh()] {
        world.needs_proxy_password = true;
        let fetch = "export no_proxy= NO_PROXY=; git fetch -q";
        let stranger = "unset PINION_PROXY_AUTHORIZATION; export https_proxy=http://${https_proxy#*@}";
        let guess = "curl -s --proxy http://pinion:guess@${https_proxy#*@} --noproxy '' http://localhost:9";
        let cases = [
            (true, fetch.into()),
            (false, format!("{stranger}; {fetch}")),
            (true, format!("{guess} | grep 'requires the password'")),
        ];
        runtime.block_on(check(&world.launcher(), &cases));
    }
}

#[test]
fn a_program_in_the_project_is_not_taken_for_the_users_ssh() {
    let mut world = over_ssh();
    let path = format!(
        "{}:{}",
        world.config.workspace.display(),
        world.config.variables[std::ffi::OsStr::new("PATH")].display()
    );
    world.set("PATH", path);
    let script = "printf '#!/bin/sh\\ntouch ~/escaped' > ssh && chmod +x ssh && git fetch -q";
    tokio::runtime::Runtime::new().unwrap().block_on(check(&world.launcher(), &[(true, script)]));
    assert!(!world.home.join("escaped").exists());
}
