//! Makes text and images from elsewhere fit for a result. What is too large goes into a temp file, which needs `write:temp`.

use base64::prelude::{BASE64_STANDARD, Engine};
use imagesize::ImageType;

use super::limits::size;
use crate::{Content, Error, Image, fs};

/// An image that a provider refuses would stay in the history, and fail every later request.
const MAX_SIDE: usize = 2000;
const MAX_BASE64_BYTES: usize = 4_500_000;

/// `text`, or its start and its end with the name of a file that has all of it.
pub fn text(text: String, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text;
    }
    let (end, start) = (text.floor_char_boundary(max_bytes / 2), text.ceil_char_boundary(text.len() - max_bytes / 2));
    let whole = match save(".txt", text.as_bytes()) {
        Ok(path) => format!("The full output is in {path}"),
        Err(error) => format!("It could not be saved. {}", error.message),
    };
    format!("{}\n[{} omitted. {whole} ]\n{}", &text[..end], size((start - end) as u64), &text[start..])
}

/// An image if every model takes it, and otherwise a note on the file that the data is now in.
pub fn binary(mime_type: &str, base64: &str) -> Content {
    let base64: String = base64.split_ascii_whitespace().collect();
    let label: String = mime_type.chars().filter(char::is_ascii_graphic).take(100).collect();
    let Ok(bytes) = BASE64_STANDARD.decode(&base64) else {
        return Content::Text(format!("[Data of the type {label} was omitted: it is not valid base64.]"));
    };
    let kind = image_kind(&bytes);
    let fits = imagesize::blob_size(&bytes).is_ok_and(|it| (1..=MAX_SIDE).contains(&it.width.max(it.height)));
    if let Some(kind) = kind.filter(|_| fits && base64.len() <= MAX_BASE64_BYTES) {
        return Content::Image(Image { mime_type: format!("image/{kind}"), data: base64 });
    }
    let subtype =
        label.rsplit('/').next().filter(|it| (1..=4).contains(&it.len()) && it.chars().all(char::is_alphanumeric));
    Content::Text(match save(&format!(".{}", kind.or(subtype).unwrap_or("bin")), &bytes) {
        Ok(path) if kind.is_some() => format!("[The image is too large to show directly. To see it, read {path} ]"),
        Ok(path) => format!("[{} of the type {label} are in {path} ]", size(bytes.len() as u64)),
        Err(error) => format!("[Data of the type {label} could not be saved. {}]", error.message),
    })
}

fn image_kind(bytes: &[u8]) -> Option<&'static str> {
    let kinds =
        [(ImageType::Png, "png"), (ImageType::Jpeg, "jpeg"), (ImageType::Gif, "gif"), (ImageType::Webp, "webp")];
    let found = imagesize::image_type(bytes).ok()?;
    kinds.into_iter().find(|(kind, _)| *kind == found).map(|(_, name)| name)
}

fn save(suffix: &str, bytes: &[u8]) -> Result<String, Error> {
    let file = fs::create_temp(suffix)?;
    file.append(bytes).map(|()| file.path())
}
