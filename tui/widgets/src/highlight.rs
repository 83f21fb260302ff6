//! Colours code, a line at a time.

use std::sync::{LazyLock, Mutex};

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::{Role, Run, Theme};

/// A grammar's time can grow much faster than a line. Such a line is minified, and no loss.
const MAX_LINE_BYTES: usize = 500;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The role of each scope. The first scope that fits wins.
static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let scopes = [
        ("comment punctuation.definition.comment", Role::SyntaxComment),
        ("string punctuation.definition.string", Role::SyntaxString),
        ("constant", Role::SyntaxNumber),
        ("keyword.operator", Role::SyntaxOperator),
        ("keyword storage entity.name.tag variable.language", Role::SyntaxKeyword),
        ("entity.name.function support.function support.macro variable.function markup.heading", Role::SyntaxFunction),
        ("entity support", Role::SyntaxType),
        ("variable", Role::SyntaxVariable),
        ("punctuation.definition.inserted markup.inserted", Role::ToolDiffAdded),
        ("punctuation.definition.deleted markup.deleted", Role::ToolDiffRemoved),
        ("punctuation", Role::SyntaxPunctuation),
    ];
    let each = scopes.into_iter().flat_map(|(names, role)| names.split(' ').map(move |name| (name, role)));
    each.map(|(name, role)| (Scope::new(name).expect("these are well-formed"), role)).collect()
});

/// A highlighter, which remembers where it is in a piece of code.
#[derive(Clone)]
pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    /// `language` is a name or a file's ending. Code in an unknown one gets one colour.
    pub fn new(language: &str) -> Self {
        let token = match &*language.split([' ', ',', '{']).next().unwrap_or_default().to_lowercase() {
            "" | "text" | "txt" => return Self(None),
            "shell" | "console" | "zsh" => "sh".to_owned(),
            "jsonc" | "jsonl" | "json5" => "json".into(),
            "jsx" => "tsx".into(),
            "golang" => "go".into(),
            "csharp" => "cs".into(),
            other => other.into(),
        };
        // Finding a language compares every known name, and a reply mostly stays with one language.
        static LAST: Mutex<(String, Option<&SyntaxReference>)> = Mutex::new((String::new(), None));
        let mut last = LAST.lock().unwrap();
        if last.0 != token {
            *last = (token.clone(), SYNTAXES.find_syntax_by_token(&token));
        }
        Self(last.1.map(|syntax| (ParseState::new(syntax), ScopeStack::new())))
    }

    /// Colours the next line, which has no line end.
    pub fn line(&mut self, line: &str, theme: &Theme) -> Vec<Run> {
        let coloured = if line.len() <= MAX_LINE_BYTES { self.coloured(line, theme) } else { None };
        coloured.unwrap_or_else(|| vec![Run::new(line, theme.fg(Role::MdCodeBlock))])
    }

    fn coloured(&mut self, line: &str, theme: &Theme) -> Option<Vec<Run>> {
        let ((state, stack), line) = (self.0.as_mut()?, format!("{line}\n"));
        let (changes, mut runs) = (state.parse_line(&line, &SYNTAXES).ok()?, Vec::<Run>::new());
        for (text, change) in ScopeRegionIterator::new(&changes, &line) {
            stack.apply(change).ok()?;
            let text = text.trim_end_matches('\n');
            if text.is_empty() {
                continue;
            }
            let role_of = |scope: &Scope| ROLES.iter().find(|(start, _)| start.is_prefix_of(*scope));
            let role = stack.as_slice().iter().rev().find_map(role_of).map_or(Role::Text, |(_, role)| *role);
            let run = Run::new(text, theme.fg(role));
            match runs.last_mut().filter(|last| last.style == run.style) {
                Some(last) => last.text += &run.text,
                None => runs.push(run),
            }
        }
        Some(runs)
    }
}
