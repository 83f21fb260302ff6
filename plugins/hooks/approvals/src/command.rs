//! Decides whether remembered prefixes cover a command line.
//!
//! Only plain lines can be covered: commands with literal words, joined by `&&`, `||`, `;` or `|`. A substitution or a
//! redirection to a file would let an allowed command do anything, so such a line is always asked about.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The arguments of these programs are code, other commands or what they destroy, so no prefix of theirs is offered.
const OPEN_ENDED: &str = "awk bash bun busybox chmod chown command cp curl dash dd deno doas env eval exec find fish ln \
    mv nice node nohup perl php python python3 rm rsync ruby scp sed setsid sh source ssh sudo tee time timeout watch \
    wget xargs zsh .";
/// The word after these subcommands says what runs.
const RUNNERS: [&str; 4] = ["run", "exec", "x", "dlx"];
/// These programs only have subcommands, so their name alone would allow too much.
const WITH_SUBCOMMANDS: &str = "cargo docker gh git go just kubectl make npm npx pip pnpm podman uv uvx yarn";
const KEYWORDS: &str = "if then else elif fi for while until do done case esac function select coproc";
const HARMLESS_REDIRECTIONS: [&str; 4] = ["2>&1", "2>/dev/null", ">/dev/null", "> /dev/null"];

/// The words of an allowed command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    words: Vec<String>,
    /// Whether any arguments may follow.
    is_prefix: bool,
}

impl Rule {
    fn of(mut words: Vec<String>) -> Self {
        let program =
            words[0].rsplit('/').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_name = |word: &String| !word.starts_with('-');
        let length = match &words[1..] {
            _ if is_among(program, OPEN_ENDED) || program.is_empty() => None,
            _ if !is_among(program, WITH_SUBCOMMANDS) => Some(1),
            [runner, rest @ ..] if RUNNERS.contains(&&**runner) => {
                rest.first().filter(|word| is_name(word) && !is_among(word, OPEN_ENDED)).map(|_| 3)
            }
            rest => rest.first().filter(|word| is_name(word) && !is_among(word, OPEN_ENDED)).map(|_| 2),
        };
        words.truncate(length.unwrap_or(usize::MAX));
        Self { words, is_prefix: length.is_some() }
    }

    fn covers(&self, words: &[String]) -> bool {
        if self.is_prefix { words.starts_with(&self.words) } else { words == self.words }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = shlex::try_join(self.words.iter().map(String::as_str)).unwrap_or_default();
        write!(f, "{words}{}", if self.is_prefix { " …" } else { "" })
    }
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The rules that `line` needs besides `allowed`. `None` if no rule can cover it.
pub fn missing_rules(line: &str, allowed: &[Rule]) -> Option<Vec<Rule>> {
    let mut missing = Vec::<Rule>::new();
    for words in commands(line)? {
        if !allowed.iter().chain(&missing).any(|rule| rule.covers(&words)) {
            missing.push(Rule::of(words));
        }
    }
    Some(missing)
}

/// Splits a plain line into its commands' words.
fn commands(mut line: &str) -> Option<Vec<Vec<String>>> {
    let (mut texts, mut quote) = (vec![String::new()], None);
    while let Some(c) = line.chars().next() {
        let ends_word = |rest: &&str| rest.is_empty() || rest.starts_with([' ', '\n', ';', '|', '&']);
        let redirected = HARMLESS_REDIRECTIONS.iter().find_map(|it| line.strip_prefix(it).filter(ends_word));
        let (text, mut rest) = (texts.last_mut()?, &line[c.len_utf8()..]);
        match (quote, c) {
            (Some(open), _) if c == open => {
                quote = None;
                text.push(c);
            }
            (Some('\''), _) => text.push(c),
            (_, '$' | '`') => return None,
            (_, '\\') => {
                let escaped = rest.chars().next().filter(|escaped| *escaped != '\n')?;
                text.extend([c, escaped]);
                rest = &rest[escaped.len_utf8()..];
            }
            (Some(_), _) => text.push(c),
            (None, _) if let Some(after) = redirected.filter(|_| text.ends_with(' ')) => rest = after,
            (None, '\'' | '"') => {
                quote = Some(c);
                text.push(c);
            }
            (None, '&') => {
                rest = rest.strip_prefix('&')?;
                texts.push(String::new());
            }
            (None, ';' | '|' | '\n') => texts.push(String::new()),
            (None, '<' | '>' | '(' | ')' | '{' | '}' | '#' | '!') => return None,
            (None, _) => text.push(c),
        }
        line = rest;
    }
    let commands = texts.iter().filter(|text| !text.trim().is_empty()).map(|text| {
        let is_program = |word: &String| !word.contains(['=', '*', '?', '[']) && !is_among(word, KEYWORDS);
        shlex::split(text).filter(|words| words.first().is_some_and(is_program))
    });
    commands.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn missing(line: &str, allowed: &[Rule]) -> Option<String> {
        missing_rules(line, allowed).map(|rules| rules.iter().map(Rule::to_string).collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn a_prefix_ends_where_the_arguments_begin() {
        for (line, offered) in [
            ("cargo test --workspace 2>&1 | tail -5", "cargo test …, tail …"),
            ("cd app && npm run build -- --watch", "cd …, npm run build …"),
            ("git -c core.pager=x log", "git -c 'core.pager=x' log"),
            ("/bin/rm -rf 'old files'", "/bin/rm -rf 'old files'"),
            ("python3.12 a.py", "python3.12 a.py"),
            ("uv run python a.py", "uv run python a.py"),
            ("ls; ls -l", "ls …"),
        ] {
            assert_eq!(missing(line, &[]).as_deref(), Some(offered), "{line}");
        }
    }

    #[test]
    fn an_allowed_prefix_lets_nothing_else_through() {
        let allowed = missing_rules("cargo test", &[]).unwrap();
        for line in ["cargo test", "cargo  'test' \"a;b\" '$(x)' \\; >/dev/null"] {
            assert_eq!(missing(line, &allowed).as_deref(), Some(""), "{line}");
        }
        for tail in
            ["ing", "; rm x", "\nrm x", " $(x)", " \"`x`\"", " >f", " >/dev/nullx", " & x", " <(x)", " 'a", " #'\nx #'"]
        {
            assert_ne!(missing(&format!("cargo test{tail}"), &allowed).as_deref(), Some(""), "{tail}");
        }
        assert_eq!(missing("PATH=. cargo test", &allowed), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_offered_rules_cover_their_own_line(line in r#"(git |rm |run |[a-c '"\\;|&>$=é-]){0,12}"#) {
            if let Some(rules) = missing_rules(&line, &[]) {
                prop_assert_eq!(missing_rules(&line, &rules), Some(Vec::new()));
            }
        }
    }
}
