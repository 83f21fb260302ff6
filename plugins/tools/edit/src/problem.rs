//! Why an edit cannot be made, and what the model can do about it.

use pinion_sdk::tool::Failure;

/// How many failed edits one result names.
pub const MAX_PROBLEMS: usize = 10;
/// How many places of an ambiguous text are counted and listed.
pub const MAX_PLACES: usize = 10;
const MAX_QUOTED_BYTES: usize = 120;

pub enum Problem {
    Empty,
    /// The old text is not in the file. This names its first line that is nowhere there, if that is known.
    Absent {
        line: Option<String>,
    },
    LaidOutDifferently,
    Ambiguous {
        lines: Vec<usize>,
    },
    Overlaps {
        other: usize,
    },
    UnknownEncoding,
}

pub fn explain(path: &str, problems: &[(usize, Problem)]) -> Failure {
    let mut message = format!("No edit was made in {path}.");
    for (index, problem) in problems {
        message += &format!("\nedits[{index}]: {}", problem.describe());
    }
    Failure(message)
}

impl Problem {
    fn describe(&self) -> String {
        const COPY: &str = "Read the file again and copy the text from it.";
        match self {
            Self::Empty => "oldText is empty. To insert, give the text next to the place and repeat it in newText. \
                            To fill an empty file, use write."
                .into(),
            Self::Absent { line: None } => format!("oldText was not found. {COPY}"),
            Self::Absent { line: Some(line) } => {
                let start = &line[..line.floor_char_boundary(MAX_QUOTED_BYTES)];
                let cut = if start.len() < line.len() { "..." } else { "" };
                format!("oldText was not found; no line of the file has `{start}{cut}`. {COPY}")
            }
            Self::LaidOutDifferently => format!(
                "oldText was not found, though each of its lines was. Indentation, blank lines or order differ. {COPY}"
            ),
            Self::Ambiguous { lines } => {
                let count = match lines.len() {
                    count @ ..=MAX_PLACES => count.to_string(),
                    _ => format!("more than {MAX_PLACES}"),
                };
                let mut lines: Vec<String> = lines.iter().take(MAX_PLACES).map(usize::to_string).collect();
                lines.dedup();
                let (noun, lines) = (if lines.len() == 1 { "line" } else { "lines" }, lines.join(", "));
                format!("oldText occurs {count} times ({noun} {lines}). Add text from around it to make it unique.")
            }
            Self::Overlaps { other } => format!("oldText overlaps that of edits[{other}]. Join the two into one edit."),
            Self::UnknownEncoding => "the file is not UTF-8 and its encoding is unknown, so the lines that you change \
                                      can contain only ASCII. To keep a \u{fffd}, edit the text before or after it. \
                                      For other characters, use a command that specifies the encoding, such as iconv."
                .into(),
        }
    }
}
