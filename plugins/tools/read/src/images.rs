//! Makes an image fit to send. A provider that rejects one image fails every later request of the
//! session, so each is decoded here first.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{self, CompressionType, PngEncoder};
use image::imageops::{self, FilterType};
use image::metadata::Orientation;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, RgbaImage};
use pinion_sdk::Image;
use pinion_sdk::tool::Output;

const MAX_SIDE: u32 = 2000;
/// 4.5 MB once it is base64.
const MAX_FILE_BYTES: usize = (9 << 19) / 4 * 3;
/// A larger image would not fit in a call's memory along with its RGBA copy.
const MAX_DECODED_BYTES: u64 = 360 << 20;
const JPEG_QUALITY: u8 = 80;

/// The error is a phrase that says what is wrong with the image.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct PreparedImage {
    bytes: Vec<u8>,
    format: ImageFormat,
    size: (u32, u32),
    /// The size of the original after it was turned upright.
    original_size: (u32, u32),
}

pub fn prepare(file: Vec<u8>, format: ImageFormat, resize: bool) -> Result<PreparedImage> {
    let (decoded, orientation) = decode(&file, format)?;
    let mut original_size = (decoded.width(), decoded.height());
    let longest = original_size.0.max(original_size.1);
    let fits = !resize || (longest <= MAX_SIDE && file.len() <= MAX_FILE_BYTES);
    // The JPEG decoder makes up what is missing from a file that was cut off. Providers do not.
    let complete = format != ImageFormat::Jpeg || file.ends_with(b"\xff\xd9");
    if fits && complete && format != ImageFormat::Bmp && orientation == Orientation::NoTransforms {
        return Ok(PreparedImage { bytes: file, format, size: original_size, original_size });
    }
    drop(file);

    let (mut pixels, transposed) =
        upright(shrink(decoded.into_rgba8(), if resize { MAX_SIDE } else { longest }), orientation);
    if transposed {
        original_size = (original_size.1, original_size.0);
    }
    // PNG keeps text sharp, but only makes a photo larger.
    let mut format = if format == ImageFormat::Jpeg { format } else { ImageFormat::Png };
    loop {
        let bytes = encode(&pixels, format)?;
        if !resize || bytes.len() <= MAX_FILE_BYTES {
            return Ok(PreparedImage { bytes, format, size: pixels.dimensions(), original_size });
        }
        if format == ImageFormat::Jpeg {
            let side = pixels.width().max(pixels.height()) * 3 / 4;
            pixels = shrink(pixels, side);
        }
        format = ImageFormat::Jpeg;
    }
}

fn decode(file: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation)> {
    let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    if pixels == 0 {
        return Err("it has no pixels".into());
    }
    if decoder.total_bytes().saturating_add(pixels.saturating_mul(4)) > MAX_DECODED_BYTES {
        return Err(format!("at {width}x{height} pixels it is too large to decode").into());
    }
    let orientation = decoder.orientation()?;
    Ok((DynamicImage::from_decoder(decoder)?, orientation))
}

fn shrink(pixels: RgbaImage, max_side: u32) -> RgbaImage {
    let longest = pixels.width().max(pixels.height());
    if longest <= max_side {
        return pixels;
    }
    let scaled = |side: u32| (f64::from(side) * f64::from(max_side) / f64::from(longest)).round().max(1.0) as u32;
    let (width, height) = (scaled(pixels.width()), scaled(pixels.height()));
    // From half the size down, averaging looks as good as filtering and needs no working memory.
    if longest >= 2 * max_side {
        imageops::thumbnail(&pixels, width, height)
    } else {
        imageops::resize(&pixels, width, height, FilterType::CatmullRom)
    }
}

/// Also says whether width and height changed places. `DynamicImage::apply_orientation` would bring
/// in the code for ten pixel types.
fn upright(mut pixels: RgbaImage, orientation: Orientation) -> (RgbaImage, bool) {
    use Orientation::*;
    let transposed = matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
    if transposed {
        pixels = imageops::rotate90(&pixels);
    }
    if matches!(orientation, FlipHorizontal | Rotate180 | Rotate270 | Rotate90FlipH) {
        imageops::flip_horizontal_in_place(&mut pixels);
    }
    if matches!(orientation, FlipVertical | Rotate180 | Rotate270 | Rotate270FlipH) {
        imageops::flip_vertical_in_place(&mut pixels);
    }
    (pixels, transposed)
}

fn encode(pixels: &RgbaImage, format: ImageFormat) -> Result<Vec<u8>> {
    let (width, height) = pixels.dimensions();
    let mut file = Vec::new();
    if format == ImageFormat::Png {
        // The image goes out again with every later request, so a smaller file is worth the time.
        PngEncoder::new_with_quality(&mut file, CompressionType::Level(4), png::FilterType::Adaptive).write_image(
            pixels,
            width,
            height,
            ExtendedColorType::Rgba8,
        )?;
    } else {
        let on_white = image::RgbImage::from_fn(width, height, |x, y| {
            let [red, green, blue, alpha] = pixels.get_pixel(x, y).0.map(u32::from);
            [red, green, blue].map(|value| (255 - (255 - value) * alpha / 255) as u8).into()
        });
        JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY).encode_image(&on_white)?;
    }
    Ok(file)
}

impl PreparedImage {
    pub fn into_output(self) -> Output {
        let mime_type = self.format.to_mime_type();
        let ((width, height), (full_width, full_height)) = (self.size, self.original_size);
        let mut text = format!("Image: {mime_type}, {width}x{height}.");
        if self.size != self.original_size {
            let scale = f64::from(full_width.max(full_height)) / f64::from(width.max(height));
            text += &format!(" The file is {full_width}x{full_height}; scale positions by {scale:.2} to match it.");
        }
        Output::text(text).with_image(Image { mime_type: mime_type.into(), data: BASE64_STANDARD.encode(self.bytes) })
    }
}

#[cfg(test)]
mod tests;
