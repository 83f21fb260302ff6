use image::ImageFormat::{Bmp, Gif, Jpeg, Png, WebP};
use image::{Rgb, RgbImage};

use super::*;
use crate::kind::Kind;

fn file(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    RgbImage::from_fn(width, height, |x, y| Rgb([x as u8, y as u8, 0])).write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// Checks that the image is what it says it is.
fn prepared(file: &[u8], resize: bool) -> PreparedImage {
    let Kind::Image(format) = Kind::of(file) else { panic!("not taken for an image") };
    let prepared = prepare(file.into(), format, resize).unwrap();
    let decoded = image::load_from_memory_with_format(&prepared.bytes, prepared.format).unwrap();
    assert_eq!((decoded.width(), decoded.height()), prepared.size);
    prepared
}

#[test]
fn an_image_that_fits_is_sent_unchanged() {
    for format in [Png, Jpeg, Gif, WebP] {
        let file = file(12, 9, format);
        assert_eq!(prepared(&file, true).bytes, file);
    }
}

#[test]
fn bmp_becomes_png() {
    assert_eq!([true, false].map(|resize| prepared(&file(12, 9, Bmp), resize).format), [Png, Png]);
}

#[test]
fn a_large_image_shrinks_unless_the_user_says_not_to() {
    assert_eq!(prepared(&file(2500, 10, Png), true).size, (2000, 8));
    assert_eq!(prepared(&file(1, 9000, Png), true).size, (1, 2000));
    assert_eq!(prepared(&file(2500, 10, Png), false).size, (2500, 10));
}

#[test]
fn a_heavy_file_is_encoded_again() {
    let padded = [file(12, 9, Png), vec![0; MAX_FILE_BYTES]].concat();
    assert!(prepared(&padded, true).bytes.len() < 1000);
}

#[test]
fn a_broken_image_is_never_sent_as_it_is() {
    for format in [Png, Jpeg, Gif, WebP, Bmp] {
        let whole = file(16, 16, format);
        for length in [12, whole.len() / 2, whole.len() - 30] {
            let sent = prepare(whole[..length].into(), format, true).ok().map(|prepared| prepared.bytes);
            assert_ne!(sent.as_deref(), Some(&whole[..length]), "{format:?} cut at {length}");
        }
    }
}

#[test]
fn a_claim_of_too_many_pixels_is_refused_before_decoding() {
    let mut file = file(2, 2, Bmp);
    file[18..26].copy_from_slice(&[20_000u32.to_le_bytes(); 2].concat());
    let error = prepare(file, Bmp, true).err().unwrap();
    assert_eq!(error.to_string(), "at 20000x20000 pixels it is too large to decode");
}

#[test]
fn a_photo_is_turned_as_its_exif_says() {
    let rotate_90 = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(rotate_90.into()).unwrap();
    encoder.encode_image(&RgbImage::new(12, 9)).unwrap();
    let prepared = prepared(&file, true);
    assert_eq!((prepared.size, prepared.original_size), ((9, 12), (9, 12)));
}

#[test]
fn every_orientation_agrees_with_the_image_crate() {
    let pixels = RgbaImage::from_fn(3, 2, |x, y| [x as u8, y as u8, 0, 255].into());
    for orientation in (1..=8).filter_map(Orientation::from_exif) {
        let mut expected = DynamicImage::from(pixels.clone());
        expected.apply_orientation(orientation);
        let transposed = expected.width() == 2;
        assert_eq!(upright(pixels.clone(), orientation), (expected.into_rgba8(), transposed), "{orientation:?}");
    }
}
