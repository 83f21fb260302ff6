//! Tells text from images and other binary files by content, since a name can say anything.

use image::ImageFormat::{self, Bmp, Gif, Jpeg, Png, WebP};

/// Git looks this far for a NUL byte, too.
pub const SAMPLE_BYTES: usize = 8000;

#[derive(Debug, PartialEq)]
pub enum Kind {
    Text,
    Image(ImageFormat),
    Binary,
}

impl Kind {
    pub fn of(start: &[u8]) -> Self {
        let has_nul = start[..start.len().min(SAMPLE_BYTES)].contains(&0);
        match image::guess_format(start) {
            Ok(format @ (Png | Jpeg)) => Self::Image(format),
            // These signatures are letters, which a text can start with.
            Ok(format @ (Gif | WebP | Bmp)) if has_nul => Self::Image(format),
            _ if has_nul => Self::Binary,
            _ => Self::Text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_starts_like_an_image_is_text() {
        for text in ["", "GIF", "GIF89a is a format", "BMW parts list", "RIFF of WEBP", "P1 is urgent"] {
            assert_eq!(Kind::of(text.as_bytes()), Kind::Text, "{text}");
        }
    }

    #[test]
    fn other_binary_formats_are_not_images() {
        for bytes in [&b"RIFF\x24\0\0\0WAVEfmt "[..], b"II*\0\x08\0", b"\x7fELF\x02\x01\x01\0", b"\xff\xfeh\0i\0"] {
            assert_eq!(Kind::of(bytes), Kind::Binary);
        }
    }
}
