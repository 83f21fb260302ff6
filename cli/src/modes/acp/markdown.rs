//! An editor draws all text as Markdown. These keep what tools and plugins say from becoming links or images.

pub fn escaped(text: &str) -> String {
    let escape = |c: char| "\\`*_[]<>&#|~!".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escape).collect()
}

pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}
