//! Reads `.env` files. There is no standard, so a line that loaders read differently gives each reading.

/// One `NAME=value`.
#[derive(Debug, PartialEq)]
pub(crate) struct Assignment {
    pub name: String,
    /// The value as a program gets it.
    pub value: String,
    /// The value as the file has it, without its quotes.
    pub written: String,
}

/// An assignment that is commented out counts too, since it often holds the key of another stage.
pub(crate) fn parse(text: &str) -> Vec<Assignment> {
    let (mut found, mut rest) = (Vec::new(), text.trim_start_matches('\u{feff}'));
    while !rest.is_empty() {
        let line = &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
        let mut taken = line.len();
        if let Some((name, start)) = name_of(line) {
            let mut add = |value: String, written: &str| {
                found.push(Assignment { name: name.into(), value, written: written.into() });
            };
            // A quote in a comment must not swallow the lines below it.
            let reach = if line.trim_start().starts_with('#') { line } else { rest };
            if let Some((value, length)) = quoted(&reach[start..]) {
                add(value, &rest[start + 1..start + length - 1]);
                taken = start + length;
            } else if let Some(block) = bare_pem(&reach[start..]) {
                add(block.replace("\r\n", "\n"), block);
                taken = start + block.len();
            } else {
                let bare = &line[start..];
                let is_comment = |&(at, _): &(usize, _)| line[..start + at].ends_with([' ', '\t']);
                let bare = bare[..bare.match_indices('#').find(is_comment).map_or(bare.len(), |(at, _)| at)].trim_end();
                add(bare.into(), bare);
                // Node's loader ends a value at any `#`, and a shell at a `;`.
                if let Some((before, _)) = bare.split_once('#').or(bare.strip_suffix(';').map(|all| (all, ""))) {
                    add(before.into(), before);
                }
            }
        }
        rest = rest[taken..].split_once(['\n', '\r']).map_or("", |(_, below)| below);
    }
    found
}

/// Returns the name that a line assigns to, and the place where its value starts.
fn name_of(line: &str) -> Option<(&str, usize)> {
    let is_comment = line.trim_start().starts_with('#');
    let bare = line.trim_start_matches([' ', '\t', '#']);
    let bare = bare.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t'])).unwrap_or(bare).trim_start();
    let (name, after) = bare.split_at(bare.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c))?);
    // In a comment, `Token: ask the admin` is prose.
    let value = after.trim_start().strip_prefix('=').or(after.strip_prefix(": ").filter(|_| !is_comment))?;
    (!name.is_empty()).then_some((name, line.len() - value.trim_start().len()))
}

/// The value between quotes, and how many bytes it takes up with them.
fn quoted(text: &str) -> Option<(String, usize)> {
    let mut chars = text.char_indices();
    let quote = chars.next().map(|(_, quote)| quote).filter(|quote| "\"'`".contains(*quote))?;
    let mut value = String::new();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' if quote == '"' => match chars.next()?.1 {
                'n' => value.push('\n'),
                'r' => value.push('\r'),
                escaped @ ('"' | '\\' | '$' | '`') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            _ if c == quote => {
                let after = text[at + 1..].trim_start_matches([' ', '\t']);
                if after.is_empty() || after.starts_with(['\n', '\r', '#', ';', ',']) {
                    return Some((value.replace("\r\n", "\n"), at + 1));
                }
                // A quote that was left open would otherwise end at the start of a later value.
                if text[..at].contains('\n') && text[..at].ends_with('=') {
                    return None;
                }
                value.push(c);
            }
            _ => value.push(c),
        }
    }
    None
}

/// A key that was pasted without quotes.
fn bare_pem(text: &str) -> Option<&str> {
    const DASHES: &str = "-----";
    let end = text.starts_with("-----BEGIN ").then(|| text.find("-----END "))?? + DASHES.len();
    Some(&text[..end + text[end..].find(DASHES)? + DASHES.len()])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A value, and one way to write it.
    fn spelled() -> impl Strategy<Value = (String, String)> {
        let escaped = |value: &str| value.replace('\\', "\\\\").replace('"', "\\\"");
        prop_oneof![
            "[a-z0-9=/+$é]{0,12}".prop_map(|value| (value.clone(), value)),
            "[a-z #=\"\\\\\n]{0,12}".prop_map(|value| (value.clone(), format!("'{value}'"))),
            "[a-z #='\"\\\\\n]{0,12}".prop_map(move |value| (value.clone(), format!("\"{}\"", escaped(&value)))),
            "[a-z\n]{0,12}".prop_map(|value| (value.clone(), format!("\"{}\"", value.replace('\n', "\\n")))),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_way_to_save_a_file_gives_the_same_values(
            lines in prop::collection::vec(("(export | |)", "[A-Z_]{1,6}", "(=| = )", spelled(), "(| |  # a \"note|\n# it's\n)"), 0..6),
            start in "\u{feff}?",
            end in "\r?\n",
        ) {
            let text: String = lines.iter().map(|(before, name, sign, (_, written), after)| {
                format!("{before}{name}{sign}{written}{after}\n").replace('\n', &end)
            }).collect();
            let parsed: Vec<_> = parse(&(start + &text)).into_iter().map(|it| (it.name, it.value)).collect();
            let expected: Vec<_> = lines.into_iter().map(|(_, name, _, (value, _), _)| (name, value)).collect();
            prop_assert_eq!(parsed, expected);
        }

        #[test]
        fn what_is_written_is_in_the_text(text in "(A=|#|export |\"|'|\\\\|\r|\n| |é|;|-----BEGIN |-----END |-----){0,24}") {
            prop_assert!(parse(&text).iter().all(|assignment| text.contains(&assignment.written)));
        }
    }

    #[test]
    fn an_open_quote_costs_no_later_value() {
        let values: Vec<_> =
            parse("A=\"open\nB=\"two\"\n# C='three\nD=four'\n").into_iter().map(|it| it.value).collect();
        assert_eq!(values, ["\"open", "two", "'three", "four'"]);
    }
}
