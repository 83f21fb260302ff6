//! Puts arguments into a command. It often holds shell code, in which pi's `$@` and `${1:-x}` have to stay.

const ALL: &str = "ARGUMENTS";

/// `typed` is all that follows the command, `words` are its arguments, and `names` are those that the file gives them.
pub(crate) fn substitute(body: &str, typed: &str, words: &[String], names: &[String]) -> String {
    let arguments = Arguments { typed, words, names, first: usize::from(!counts_from_zero(body)) };
    let (mut text, mut rest, mut is_used) = (String::new(), body, false);
    while let Some((before, after)) = rest.split_once('$') {
        rest = after;
        match (arguments.placeholder(after), before.strip_suffix('\\')) {
            (Some(_), Some(unescaped)) => text.extend([unescaped, "$"]),
            (Some((Some(value), after)), None) => {
                text.extend([before, value]);
                (rest, is_used) = (after, true);
            }
            _ => text.extend([before, "$"]),
        }
    }
    text += rest;
    if is_used || typed.is_empty() { text } else { format!("{text}\n\n{ALL}: {typed}") }
}

/// Claude Code once counted from `$1`, and now counts from `$0`. Projects have files of both kinds.
fn counts_from_zero(body: &str) -> bool {
    let is_placeholder = |at: usize| {
        let after = body[at + 2..].trim_start_matches(['.', ',']);
        !body[..at].ends_with('\\') && !after.starts_with(|c: char| c.is_ascii_digit())
    };
    body.contains("$ARGUMENTS[") || body.match_indices("$0").any(|(at, _)| is_placeholder(at))
}

struct Arguments<'a> {
    typed: &'a str,
    words: &'a [String],
    names: &'a [String],
    /// The number of the first argument.
    first: usize,
}

impl Arguments<'_> {
    /// The value of the placeholder that follows a `$`, if an argument was given for it, and the text after it.
    fn placeholder<'t>(&self, text: &'t str) -> Option<(Option<&str>, &'t str)> {
        let word = |index: usize| self.words.get(index).map(String::as_str);
        if let Some(after) = text.strip_prefix(ALL) {
            let indexed = after.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            let indexed = indexed.and_then(|(index, after)| Some((word(index.parse().ok()?), after)));
            return indexed.or(Some((Some(self.typed), after)));
        }
        let (name, after) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
        if let Ok(number) = name.parse::<usize>() {
            return Some((number.checked_sub(self.first).and_then(word), after));
        }
        let index = self.names.iter().position(|known| known == name)?;
        Some((word(index).or(Some("")), after))
    }
}

#[cfg(test)]
mod tests {
    use super::substitute;

    #[test]
    fn placeholders() {
        let (words, names) = (["a b".into(), "$1".into()], ["file".into()]);
        for (body, expected) in [
            ("$ARGUMENTS", "'a b' $1"),
            ("$1|$2|$3|$0.50", "a b|$1|$3|$0.50"),
            ("$0|$1", "a b|$1"),
            ("$ARGUMENTS[0] $file $files", "a b a b $files"),
            (r"\$1 $@ ${1:-x} \$HOME", "$1 $@ ${1:-x} \\$HOME\n\nARGUMENTS: 'a b' $1"),
        ] {
            assert_eq!(substitute(body, "'a b' $1", &words, &names), expected);
        }
    }
}
