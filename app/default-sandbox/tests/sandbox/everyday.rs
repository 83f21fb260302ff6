//! Ordinary work must go through, or people turn the sandbox off.

use std::path::Path;

use pinion_default_sandbox::Mode;

use crate::machine::{Machine, User, on_every_machine};
use crate::world::{World, check, is_installed};

#[test]
fn ordinary_programs_work() {
    let scripts = [
        ("bash", "echo a > /dev/stdout && echo b > /dev/stderr && cat /dev/stdin"),
        ("bash", "diff <(echo a) <(echo a) && echo a | tee >(cat) && cat <<< here"),
        ("bash", "head -c1 /dev/zero /dev/urandom > /dev/null && : > /dev/full"),
        ("mktemp", "t=$(mktemp) && echo a > $t && mv $t moved && mkfifo fifo"),
        ("ln", "mkdir a b && touch a/f && ln a/f b/hard && ln -s ../a/f b/soft && mv a b/"),
        ("python3", "python3 -c 'import asyncio; asyncio.run(asyncio.to_thread(print))'"),
        (
            "python3",
            "python3 -c 'import multiprocessing as m; assert m.get_context(\"forkserver\").Pool(1).map(abs, [-1]) == [1]'",
        ),
        ("ps", "ps -p $$"),
        ("cc", "echo 'int main(){}' > m.c && cc m.c -o m && ./m"),
        (
            "git",
            "git init -q && git config user.name A && git config user.email a@example.com && git add file \
             && git commit -qm first && git switch -qc topic && echo b >> file && git stash -q",
        ),
        ("python3", "python3 -c 'import os; os.mkdir(\"d\"); os.rename(\"file\", \"d/file\")'"),
        ("python3", "python3 -c 'import multiprocessing as m; assert m.Pool(1).map(abs, [-1]) == [1]'"),
        (
            "python3",
            "python3 -c 'import pty; assert pty.spawn([\"sh\", \"-c\", \"stty > /dev/tty && : > $(tty)\"]) == 0'",
        ),
        (
            "python3",
            "python3 -c 'import socket as s; server = s.create_server((\"127.0.0.1\", 0)); \
             s.create_connection(server.getsockname()); s.socket(s.AF_UNIX).bind(\"socket\")'",
        ),
    ];
    let cases: Vec<_> = scripts.iter().filter(|(program, _)| is_installed(program)).map(|&(_, s)| (true, s)).collect();
    on_every_machine(async |_| check(&World::new().launcher(), &cases).await);
}

#[test]
fn cargo_works() {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let script = format!(
        "PATH='{toolchain}':$PATH; cargo new -q --lib $TMPDIR/part && git -C $TMPDIR/part add -A && git -C $TMPDIR/part commit -qm first \
         && cargo init -q --vcs none && cargo add -q --git file://$TMPDIR/part && cargo run -q | grep Hello && ls ${{CARGO_HOME:-~/.cargo}}/git/db/part-*"
    );
    // Only the user who runs the tests is sure to reach the toolchain.
    let machines = Machine::all();
    for machine in machines.iter().filter(|machine| machine.user == machines[0].user && machine.landlock) {
        machine.run(async || {
            let mut world = World::usual(Mode::Workspace);
            world.set("PATH", format!("{toolchain}:{}", crate::world::PATH));
            check(&world.launcher(), &[(true, &script)]).await;
        });
    }
}

#[test]
fn headless_chromium_works() {
    for machine in Machine::all().into_iter().filter(|machine| machine.landlock && is_installed("chromium")) {
        // Its own sandbox takes an ordinary user, and namespaces.
        let flag = if machine.user == User::Ordinary && machine.namespaces { "" } else { "--no-sandbox" };
        let script = format!(
            "echo '<script>document.write(6 * 7)</script>' > a.html \
             && timeout 100 chromium --headless {flag} --dump-dom a.html | grep '>42'"
        );
        machine.run(async || {
            // The world's own temp folder is too deep for the path of Chromium's socket.
            let (mut world, temp) = (World::usual(Mode::Workspace), tempfile::tempdir_in("/var/tmp").unwrap());
            world.config.variables.insert("TMPDIR".into(), temp.path().into());
            check(&world.launcher(), &[(true, &script)]).await;
        });
    }
}
