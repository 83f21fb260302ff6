//! Finds the files that a script prints, since the model sees them as surely as with `read`.

const VIEWERS: [&str; 5] = ["cat", "head", "tail", "nl", "sed"];
const MAX_FILES: usize = 32;

/// The words of the script's plain viewing commands that could be files in the workspace. It errs towards too few.
pub fn of<'a>(script: &'a str, workspace: &str) -> Vec<&'a str> {
    let is_inside = |word: &&str| {
        let rest = word.strip_prefix(workspace).and_then(|rest| rest.strip_prefix('/')).unwrap_or(word);
        !rest.is_empty() && !rest.starts_with(['-', '/', '~']) && !rest.contains(['$', '*']) && !rest.contains("..")
    };
    let mut files = Vec::new();
    // The lines of a here-document are no commands.
    let commands = script.split("<<").next().unwrap_or(script).split([';', '\n']).flat_map(|line| line.split("&&"));
    for command in commands.filter(|command| !command.replace("2>", "").contains('>')) {
        let mut stages =
            command.split('|').map(|stage| stage.split_whitespace().map(|it| it.trim_matches(['"', '\''])));
        let words: Vec<_> = stages.next().into_iter().flatten().collect();
        let is_viewer = |program: Option<&str>| program.is_some_and(|program| VIEWERS.contains(&program));
        match words[..] {
            ["cd", folder] if folder == workspace => {}
            ["cd" | "pushd", ..] => break,
            ["sed", ref rest @ ..] if rest.first() != Some(&"-n") => {}
            [program, ref rest @ ..] if is_viewer(Some(program)) && stages.all(|mut stage| is_viewer(stage.next())) => {
                files.extend(rest.iter().copied().filter(is_inside));
            }
            _ => {}
        }
    }
    files.truncate(MAX_FILES);
    files
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_printed_counts() {
        for (script, files) in [
            ("cat a 'b' /w/c /etc/d ../e", &["a", "b", "/w/c"][..]),
            ("cd /w && nl -ba a | sed -n 1,9p; cd sub; cat b", &["a"]),
            ("cat a > b; cat c | wc -l; sed -i s/x/y/ d; wc e", &[]),
            ("cat <<E\ncat a\nE", &[]),
        ] {
            assert_eq!(super::of(script, "/w"), files, "{script}");
        }
    }
}
