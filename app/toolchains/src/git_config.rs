//! Reads the text of git's config files.

/// Each line with the last section header at or before it.
pub fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut section = "";
    text.split('\n').filter(|line| !line.trim().is_empty()).map(move |line| {
        if line.trim_start().starts_with('[') {
            section = line;
        }
        (section, line)
    })
}

/// Each setting as `section.subsection.key`, with its value. Only the subsection keeps its letter case.
pub fn settings(text: &str) -> impl Iterator<Item = (String, String)> {
    lines(text).filter_map(|(header, line)| {
        let (inside, after) = header.trim().strip_prefix('[')?.split_once(']')?;
        let (key, value) = (if line == header { after } else { line }).split_once('=')?;
        let (section, name) = inside.split_once(' ').unwrap_or((inside, ""));
        let name = if name.is_empty() { String::new() } else { format!("{}.", name.trim().trim_matches('"')) };
        let key = Some(key.trim().to_lowercase()).filter(|key| !key.starts_with(['#', ';']))?;
        Some((format!("{}.{name}{key}", section.to_lowercase()), unquoted(value)))
    })
}

fn unquoted(value: &str) -> String {
    let (mut text, mut is_quoted, mut chars) = (String::new(), false, value.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' => is_quoted = !is_quoted,
            '\\' => text.extend(chars.next()),
            '#' | ';' if !is_quoted => break,
            _ => text.push(c),
        }
    }
    text.trim().into()
}

/// Whether a key names another file to read.
pub fn is_include(key: &str) -> bool {
    key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path"))
}
