//! Finding an edit's text in a file. The input is the file, the old text and the new, with NUL between them.
#![no_main]
#![allow(dead_code, reason = "it takes in whole modules, and uses their parser")]

#[path = "../../plugins/tools/edit/src/diff.rs"]
mod diff;
#[path = "../../plugins/tools/edit/src/lines.rs"]
mod lines;
#[path = "../../plugins/tools/edit/src/locate.rs"]
mod locate;
#[path = "../../plugins/tools/edit/src/places.rs"]
mod places;
#[path = "../../plugins/tools/edit/src/plan.rs"]
mod plan;
#[path = "../../plugins/tools/edit/src/problem.rs"]
mod problem;
#[path = "../../plugins/tools/edit/src/relax.rs"]
mod relax;
#[path = "../../plugins/tools/edit/src/rewrite.rs"]
mod rewrite;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.split(|byte| *byte == 0);
    let (file, mut text) =
        (parts.next().unwrap_or_default(), || Some(String::from_utf8_lossy(parts.next()?).into_owned()));
    match plan::plan(file, std::iter::from_fn(|| text().zip(text())).collect()) {
        Ok(splices) => {
            let edited = plan::splice(file, &splices);
            assert!(str::from_utf8(file).is_err() || str::from_utf8(&edited).is_ok(), "an edit has cut a character");
            diff::Diff::new("file", file, &edited, &splices);
        }
        Err(problems) => _ = problem::explain("file", &problems),
    }
});
