//! What is saved for content that has placeholders.

use pinion_secrets::Refusal::{Ambiguous, NotInFile, WouldReveal};

use crate::rig::{KEY, Rig};

#[test]
fn a_value_goes_back_only_into_a_file_that_holds_it() {
    let rig = Rig::new(&format!("KEY={KEY}\n"));
    rig.write("config.js", format!("connect('{KEY}')"));
    assert_eq!(rig.restore("config.js", "open('[secret:KEY]', 1)"), Ok(format!("open('{KEY}', 1)")));
    for (path, found) in [
        ("notes.txt", "[secret:KEY]"),
        (".env.new", "[secret:FORGOTTEN]"),
        (".env", "[secret:RENAMED]"),
        ("config.js", "[secret:KE"),
    ] {
        assert_eq!(rig.restore(path, found), Err(NotInFile(found.into())));
    }
}

#[test]
fn text_that_only_looks_like_a_placeholder_is_saved_as_it_is() {
    let rig = Rig::new(&format!("KEY={KEY}\n"));
    rig.write("log", "[secret:KEY]");
    for (path, text) in [("manual.md", "[secret:NAME] and {[secret: string]: 1}"), ("log", "1 [secret:KEY]")] {
        assert_eq!(rig.restore(path, text), Ok(text.into()));
    }
}

#[test]
fn two_values_of_one_name_keep_their_places() {
    let rig = Rig::new("KEY=one\n# KEY=two\n");
    assert_eq!(rig.restore(".env", "# KEY=[secret:KEY]\nKEY=[secret:KEY.v2]\n"), Ok("# KEY=one\nKEY=two\n".into()));
    rig.write(".env.local", "KEY=three\n");
    rig.write("both", "a KEY=one\nb KEY=three\n");
    let kept = rig.restore("both", "new\na KEY=[secret:KEY]\nb KEY=[secret:KEY]\n");
    assert_eq!(kept, Ok("new\na KEY=one\nb KEY=three\n".into()));
    assert_eq!(rig.restore("both", "b KEY=[secret:KEY]\n"), Err(Ambiguous("[secret:KEY]".into())));
}

#[test]
fn a_short_value_can_get_another_secret_name_and_no_plain_one() {
    let rig = Rig::new("DB_PASS=abc\n");
    assert_eq!(rig.restore(".env", "DB_PASSWORD=[secret:DB_PASS]\n"), Ok("DB_PASSWORD=abc\n".into()));
    assert_eq!(rig.restore(".env", "NOTE=[secret:DB_PASS]\n"), Err(WouldReveal("[secret:DB_PASS]".into())));
}
