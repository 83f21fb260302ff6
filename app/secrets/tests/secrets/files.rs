//! Which files are read, and when.

use std::sync::atomic::Ordering;

use crate::rig::{KEY, Rig};

impl Rig {
    /// Writes a file whose secret is made from its path.
    fn plant(&self, path: &str) {
        self.write(path, format!("TOKEN=01234567:{}:\n", path.replace('.', "")));
    }

    fn knows(&self, path: &str) -> bool {
        self.mask(&format!("01234567:{}:", path.replace('.', ""))) == "[secret:TOKEN]"
    }
}

#[test]
fn the_whole_repository_counts_but_not_what_is_shared_or_installed() {
    let rig = Rig::starting_in("app", Vec::new());
    let secret = [".env", "app/.env.local", "api/deep/.envrc", "private/.env", "api/.env.dist", "inner/.env"];
    let other = [".env.test", "new/.env.example", "node_modules/a/.env", "private/deep/.env", "app/env"];
    secret.iter().chain(&other).for_each(|path| rig.plant(path));
    rig.write(".gitignore", ".env\n.env.test\n.env.dist\nprivate/\n");
    rig.sh("git init -q && git add -f .env.test && git init -q inner");
    assert_eq!(secret.map(|path| rig.knows(path)), secret.map(|_| true));
    assert_eq!(other.map(|path| rig.knows(path)), other.map(|_| false));
    rig.mask("see ../private/deep/.env: 1");
    assert!(rig.knows("private/deep/.env"));
}

#[test]
fn a_change_counts_at_once_and_the_old_value_stays_secret() {
    let rig = Rig::new("");
    for round in 10..60 {
        rig.write(".env", format!("KEY={KEY}{round}"));
        rig.plant(&format!("{round}/new/.env"));
        assert_eq!(rig.mask(&format!("{KEY}{round} {KEY}10 KEY=")), "[secret:KEY] [secret:KEY] KEY=");
        assert!(rig.knows(&format!("{round}/new/.env")));
    }
}

#[test]
fn a_large_tree_is_walked_to_its_end_and_swept_on_a_sign_of_a_new_file() {
    let rig = Rig::new("");
    (0..600).for_each(|index| rig.write(&format!("{}/{index}/a", index % 7), ""));
    rig.plant("6/far/down/.env");
    assert!(rig.knows("6/far/down/.env"));
    rig.write("3/3/.env", format!("NEW_TOKEN={KEY}"));
    assert_eq!(rig.mask(&format!("NEW_TOKEN={KEY}")), "NEW_TOKEN=[secret:NEW_TOKEN]");
}

#[test]
fn links_are_followed_but_not_to_other_hidden_files_and_pipes_are_left_alone() {
    let rig = Rig::starting_in("app", Vec::new());
    ["shared", "hidden/credentials", "hidden/.env"].iter().for_each(|path| rig.plant(path));
    rig.sh("mkdir app; cd app; ln -s ../shared .env; ln -s ../hidden/credentials .env.a; mkfifo .env.b; mkdir .env.c");
    rig.mask("cat ../hidden/.env 1");
    assert_eq!(["shared", "hidden/credentials", "hidden/.env"].map(|path| rig.knows(path)), [true, false, false]);
}

#[test]
fn a_file_from_powershell_is_read() {
    let rig = Rig::new("");
    rig.write(".env", format!("\u{feff}KEY={KEY}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(rig.mask(KEY), "[secret:KEY]");
}

#[test]
fn the_repositorys_config_can_hold_credentials() {
    let rig = Rig::new("");
    rig.sh(&format!(
        "git init -q; git remote add a https://{KEY}@a.example/a; git remote add b https://me:abc@a.example/b"
    ));
    rig.sh(
        "git remote add c ssh://git@a.example/c; git config http.extraheader 'AUTHORIZATION: basic eDpwbGFudGVkMDE='",
    );
    assert_eq!(
        rig.mask(&format!("https://{KEY}@a https://me:abc@a ssh://git@a basic eDpwbGFudGVkMDE=")),
        "https://[secret:git.url.token]@a https://me:[secret:git.url.v2.password]@a ssh://git@a basic [secret:git.extraheader]"
    );
}

#[test]
fn the_mode_counts_at_the_time_of_use() {
    let rig = Rig::new(&format!("KEY={KEY}"));
    for (is_on, shown) in [(false, KEY), (true, "[secret:KEY]"), (false, KEY)] {
        rig.is_on.store(is_on, Ordering::Relaxed);
        assert_eq!(rig.mask(KEY), shown);
        assert_eq!(rig.restore(".env", "A=1\nKEY=[secret:KEY]"), Ok(format!("A=1\nKEY={KEY}")));
    }
}
