//! Commands use the user's caches and temp folder, and change neither.

use std::fs;
use std::io::Read;

use pinion_default_sandbox::{Mode, Policy};

use crate::machine::on_every_machine;
use crate::world::{World, check, until};

fn read(policy: &Policy, path: &str) -> Option<String> {
    let mut text = String::new();
    policy.readable(path).ok()?.open().ok()?.read_to_string(&mut text).ok().map(|_| text)
}

#[test]
fn writes_to_a_cache_stay_in_the_workspaces_own_layer() {
    on_every_machine(async |machine| {
        let mut world = World::usual(Mode::Workspace);
        world.write(".cargo/registry/old/build.rs", "original");
        world.write(".cache/other/private", "original");
        let cache = "${CARGO_HOME:-~/.cargo}/registry";
        let launcher = world.launcher();
        let cases = [
            (true, "grep original ~/.cargo/registry/old/build.rs".to_owned()),
            (machine.namespaces, "echo planted >> ~/.cargo/registry/old/build.rs".into()),
            (true, format!("mkdir -p {cache}/new && echo downloaded > {cache}/new/lib.rs")),
            (true, "mkdir -p ${XDG_CACHE_HOME:-~/.cache}/tool".into()),
            (false, "cat ~/.cache/other/private".into()),
        ];
        check(&launcher, &cases).await;
        assert_eq!(world.read(".cargo/registry/old/build.rs"), "original");
        assert!(!world.home.join(".cargo/registry/new").exists() && !world.home.join(".cache/tool").exists());
        assert_eq!(read(launcher.policy(), "~/.cargo/registry/new/lib.rs").unwrap(), "downloaded\n");
        assert!(launcher.policy().writable("~/.cargo/registry/old/build.rs").is_err());

        // A session beside this one has a layer of its own, and the next has this one's.
        let is_warm = format!("test -e {cache}/new/lib.rs");
        check(&world.launcher(), &[(false, &is_warm)]).await;
        world.end(launcher).await;
        check(&world.launcher(), &[(true, &is_warm)]).await;
        world.config.workspace = world.home.join("allowed");
        check(&world.launcher(), &[(false, &is_warm)]).await;
    });
}

#[test]
fn the_layer_of_a_workspace_that_is_gone_is_deleted() {
    on_every_machine(async |_| {
        let mut world = World::usual(Mode::Workspace);
        world.write(".cache/pip/file", "");
        let launcher = world.launcher();
        check(&launcher, &[(true, "cd ${XDG_CACHE_HOME:-~/.cache} && mkdir -p pip/a/b && chmod 555 pip/a")]).await;
        let temp = launcher.policy().temp_dir().to_owned();
        world.end(launcher).await;
        fs::remove_dir_all(&world.config.workspace).unwrap();
        world.config.workspace = world.home.join("allowed");
        check(&world.launcher(), &[(true, "true")]).await;
        until(|| world.home.join(".cache/agent/workspaces").read_dir().unwrap().count() == 1 && !temp.exists()).await;
    });
}

#[test]
fn a_package_that_is_linked_to_a_cache_gets_a_file_of_its_own() {
    on_every_machine(async |_| {
        let world = World::usual(Mode::Workspace);
        world.write(".cache/uv/a.py", "original");
        world.prepare("mkdir -p .venv/lib/site-packages/a; chmod 751 ~/.cache/uv/a.py; ln ~/.cache/uv/a.py .venv/lib/site-packages/a");
        let script =
            "cd .venv/lib/site-packages/a && test ! a.py -nt ~/.cache/uv/a.py -a -x a.py && echo planted >> a.py";
        check(&world.launcher(), &[(true, script)]).await;
        assert_eq!(world.read(".cache/uv/a.py"), "original");
    });
}

#[test]
fn an_install_can_link_from_a_cache_without_reaching_the_users_file() {
    on_every_machine(async |machine| {
        let world = World::usual(Mode::Workspace);
        world.write(".cache/uv/a.py", "original");
        let cases = [
            (true, "ln ~/.cache/uv/a.py one && ln ~/.cache/uv/a.py two && test one -ef two && echo planted >> one"),
            (true, "ln ~/.cache/uv/a.py three && test $(cat three) = original"),
            (false, "ln ~/.cache/uv/a.py three"),
            (false, "ln ~/.cache/uv/a.py ~/project/../planted"),
            (false, "ln -s ~/.bashrc ~/.cache/uv/link && ln -L ~/.cache/uv/link four"),
        ];
        check(&world.launcher(), &cases[if machine.namespaces { 0 } else { 2 }..]).await;
        assert_eq!(world.read(".cache/uv/a.py"), "original");
    });
}

#[test]
fn commands_and_file_tools_share_a_temp_folder_of_their_own() {
    on_every_machine(async |machine| {
        let (world, theirs) = (World::new(), tempfile::NamedTempFile::new_in("/tmp").unwrap());
        let (launcher, theirs) = (world.launcher(), theirs.path().to_str().unwrap());
        launcher.policy().writable("/tmp/script").unwrap().write(b"written").unwrap();
        let rename = |from, to| format!("python3 -c 'import os, sys; os.rename(*sys.argv[1:])' {from} {to}");
        let cases = [
            (true, "grep written $TMPDIR/script".to_owned()),
            (machine.namespaces, "grep written /tmp/script && touch /tmp/made".into()),
            (false, format!("cat {theirs}")),
            (false, "cat ~/temp/file".into()),
            (false, "echo >> ~/temp/file".into()),
            (
                true,
                format!(
                    "mkdir $TMPDIR/folder && {} && {}",
                    rename("$TMPDIR/folder", "folder"),
                    rename("file", "$TMPDIR/file")
                ),
            ),
            (machine.namespaces, rename("/tmp/script", "folder/script")),
            (false, rename("$TMPDIR/file", "~/moved")),
        ];
        check(&launcher, &cases).await;
        assert_eq!(
            (read(launcher.policy(), "/tmp/file").as_deref(), read(launcher.policy(), theirs)),
            (Some("original"), None)
        );
    });
}
