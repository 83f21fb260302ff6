//! Splits front matter into its `key: value` entries as a person reads them, whether or not it is YAML.

/// A line that begins with one of these starts an entry even if it is indented by mistake, or has no space after its colon.
/// An agent whose `tools` became part of its description would get every tool.
const KNOWN_KEYS: [&str; 6] = ["name", "description", "argument-hint", "disable-model-invocation", "model", "tools"];

pub(super) struct Entry<'a> {
    pub key: &'a str,
    /// What follows the colon.
    first: &'a str,
    more: Vec<&'a str>,
}

pub(super) fn entries(front_matter: &str) -> Vec<Entry<'_>> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut entries, mut margin) = (Vec::<Entry>::new(), usize::MAX);
    for line in front_matter.lines().filter(|line| !line.starts_with('#')) {
        let is_in_block = entries.last().is_some_and(Entry::opens_block);
        let entry = line.split_once(':').and_then(|(key, first)| {
            let (key, is_outer) = (key.trim().trim_matches(['"', '\'']), indent(line) <= margin);
            let is_known = KNOWN_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known));
            let is_word = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
            let is_key = is_word && first.chars().next().is_none_or(char::is_whitespace);
            let starts = if is_outer { is_known || is_key } else { is_known && !is_in_block };
            starts.then(|| Entry { key, first: first.trim(), more: Vec::new() })
        });
        match entry {
            Some(entry) => {
                margin = margin.min(indent(line));
                entries.push(entry);
            }
            None => entries.last_mut().into_iter().for_each(|entry| entry.more.push(line)),
        }
    }
    entries
}

impl Entry<'_> {
    /// Whether the indented lines below it are its own, whatever they look like.
    fn opens_block(&self) -> bool {
        self.is_block_scalar() || (self.first.is_empty() && !self.key.eq_ignore_ascii_case("description"))
    }

    fn is_block_scalar(&self) -> bool {
        let header = self.first.split(" #").next().and_then(|header| header.strip_prefix(['|', '>']));
        header.is_some_and(|flags| flags.trim_end().chars().all(|c| c.is_ascii_digit() || "+-".contains(c)))
    }

    /// Whether its author has marked the value as a string, or as the same as another, in one of YAML's ways.
    pub fn is_marked(&self) -> bool {
        let text = self.as_typed();
        self.is_block_scalar() || text.starts_with(['"', '\'']) || (text.starts_with('*') && !text.contains(' '))
    }

    /// The value as a document of its own, with its lines indented as YAML wants them.
    pub fn as_yaml(&self) -> String {
        let more = self.more.iter().map(|line| format!("\n  {}", line.trim()));
        format!("value: {}{}", self.first, more.collect::<String>())
    }

    /// The value on one line, with no character taken as syntax.
    pub fn as_typed(&self) -> String {
        let more = self.more.iter().map(|line| line.trim()).filter(|line| !line.starts_with("# "));
        let lines: Vec<_> = [self.first].into_iter().chain(more).filter(|line| !line.is_empty()).collect();
        lines.join(" ")
    }
}
