//! Colours by role, built in or from a file in pi's format.

mod color;
mod roles;

use ratatui::style::Style;
use roles::ROLES;
pub use roles::Role;
use serde_json::Value;

/// What a terminal's background is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Appearance {
    Dark,
    Light,
}

impl Appearance {
    pub(crate) fn of_background(red: u8, green: u8, blue: u8) -> Self {
        let lightness = okhsl::Okhsl::from(okhsl::Rgb { r: red, g: green, b: blue }).l;
        if lightness > 0.5 { Self::Light } else { Self::Dark }
    }
}

/// What stands in for a role that a file leaves out.
const FALLBACKS: [(Role, Role); 5] = [
    (Role::ScrollbarTrack, Role::Muted),
    (Role::ScrollbarThumb, Role::Text),
    (Role::SearchMatchBg, Role::SelectedBg),
    (Role::SearchMatchText, Role::Text),
    (Role::ThinkingMax, Role::ThinkingXhigh),
];

/// A style for each role.
#[derive(Clone, Debug, PartialEq)]
pub struct Theme(Vec<Style>);

impl Theme {
    /// Returns the built-in theme. With no appearance, it has only the terminal's own colours and no backgrounds.
    pub fn builtin(appearance: Option<Appearance>) -> Self {
        Self(ROLES.iter().map(|(.., tone)| tone.style(appearance)).collect())
    }

    /// Returns the theme for `NO_COLOR`. What is faint stays so.
    pub fn colorless() -> Self {
        Self(Self::builtin(None).0.into_iter().map(|style| Style { fg: None, ..style }).collect())
    }

    /// Reads a theme file. An error is the end of a sentence about it.
    pub fn from_json(file: &Value) -> Result<Self, String> {
        let colors = file["colors"].as_object().ok_or("it has no \"colors\" object")?;
        let given = |role: Role| colors.iter().find(|(name, _)| name.eq_ignore_ascii_case(ROLES[role as usize].1));
        let styles = ROLES.iter().map(|(role, _, tone)| {
            let fallback = || given(FALLBACKS.iter().find(|(missing, _)| missing == role)?.1);
            let Some((name, value)) = given(*role).or_else(fallback) else { return Ok(tone.style(None)) };
            let fg = color::resolve(value, &file["vars"]).map_err(|cause| format!("in {name}, {cause}"))?;
            Ok(Style { fg, ..Style::new() })
        });
        styles.collect::<Result<_, _>>().map(Self)
    }

    /// Returns the style of text in a role's colour.
    pub fn fg(&self, role: Role) -> Style {
        self.0[role as usize]
    }

    /// Returns the style of a background in a role's colour.
    pub fn bg(&self, role: Role) -> Style {
        Style { bg: self.fg(role).fg, ..Style::new() }
    }

    /// Returns a background that stands out, even if the theme has no such colour.
    pub fn highlight(&self, role: Role) -> Style {
        if self.fg(role).fg.is_some() { self.bg(role) } else { Style::new().reversed() }
    }
}
