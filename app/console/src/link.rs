//! How a link to the page is shown.

use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

/// What the user has to know about a link.
pub const LINK_ADVICE: &str =
    "The link signs one browser in, within five minutes. Whoever opens it can run commands as you.";

/// Draws a QR code in rows of half blocks, for light text on a dark ground. A text that is too long gives no rows.
pub fn qr_code(text: &str) -> Vec<String> {
    let Ok(code) = QrCode::with_error_correction_level(text, EcLevel::L) else { return Vec::new() };
    let drawn = code.render::<Dense1x2>().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
    drawn.lines().map(Into::into).collect()
}
