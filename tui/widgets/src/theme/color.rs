//! The ways in which a theme file writes a colour.

use okhsl::{Okhsl, Oklab, Rgb, oklab_to_linear_srgb, oklab_to_srgb};
use ratatui::style::Color;
use serde_json::Value;

const MAX_REFERENCES: usize = 100;

/// Reads a colour, following variables. `None` is the terminal's default.
pub(super) fn resolve<'a>(mut value: &'a Value, vars: &'a Value) -> Result<Option<Color>, String> {
    for _ in 0..MAX_REFERENCES {
        let color = match value.as_str().map(str::trim) {
            Some("") => return Ok(None),
            Some(name) if !vars[name].is_null() => {
                value = &vars[name];
                continue;
            }
            Some(text) => written(&text.to_lowercase()),
            None => value.as_u64().and_then(|index| index.try_into().ok()).map(Color::Indexed),
        };
        let forms = "#rgb, #rrggbb, oklch(L C H), okhsl(H S L), 0 to 255, or a name in \"vars\"";
        return color.map(Some).ok_or_else(|| format!("{value} is not a valid colour; use {forms}"));
    }
    Err(format!("the variable {value} refers to itself"))
}

fn written(text: &str) -> Option<Color> {
    if let Some(hex) = text.strip_prefix('#').filter(|hex| hex.bytes().all(|digit| digit.is_ascii_hexdigit())) {
        let long: String = if hex.len() == 3 { hex.chars().flat_map(|digit| [digit; 2]).collect() } else { hex.into() };
        return u32::from_str_radix(&long, 16).ok().filter(|_| long.len() == 6).map(Color::from_u32);
    }
    let (space, numbers) = text.strip_suffix(')')?.split_once('(')?;
    let number = |word: &str| match word.strip_suffix('%') {
        Some(percent) => percent.parse().ok().map(|percent: f32| percent / 100.0),
        None => word.trim_end_matches("deg").parse().ok(),
    };
    let numbers: Vec<_> = numbers.split_whitespace().map(number).collect::<Option<_>>()?;
    let is_share = |number: f32| (0.0..=1.0).contains(&number);
    let Rgb { r, g, b } = match (space, &numbers[..]) {
        ("okhsl", &[hue, s, l]) if is_share(s) && is_share(l) && hue.is_finite() => {
            Okhsl { h: f64::from(hue.rem_euclid(360.0) / 360.0), s, l }.to_srgb()
        }
        ("oklch", &[l, chroma, hue]) if is_share(l) && is_share(chroma) && hue.is_finite() => {
            within_gamut(l, chroma, hue)
        }
        _ => return None,
    };
    Some(Color::Rgb(r, g, b))
}

/// Gives up chroma, and keeps lightness and hue.
fn within_gamut(l: f32, chroma: f32, hue: f32) -> Rgb<u8> {
    let (sin, cos) = hue.to_radians().sin_cos();
    let at = |percent: u8| {
        let reduced = chroma * f32::from(percent) / 100.0;
        Oklab { l, a: reduced * cos, b: reduced * sin }
    };
    let fits = |color: &Oklab| {
        let Rgb { r, g, b } = oklab_to_linear_srgb(*color);
        [r, g, b].iter().all(|channel| (-0.001..=1.001).contains(channel))
    };
    oklab_to_srgb((0..=100).rev().map(at).find(fits).unwrap_or(at(0)))
}
