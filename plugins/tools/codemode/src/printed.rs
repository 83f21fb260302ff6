//! What a script gives the model.

use pinion_sdk::Content;
use pinion_sdk::tool::foreign;
use serde_json::Value;

const MAX_BYTES: usize = 16 << 20;
const MAX_IMAGES: usize = 20;

#[derive(Default)]
pub struct Printed {
    text: String,
    images: Vec<Content>,
    bytes: usize,
}

impl Printed {
    pub fn add_text(&mut self, text: &str) -> Result<(), String> {
        self.count(text.len() + 1)?;
        self.text.extend([text, "\n"]);
        Ok(())
    }

    /// A `data:` URL, alone or under `image_url`, or a block with `data`.
    pub fn add_image(&mut self, image: &Value) -> Result<(), String> {
        let url = [image, &image["image_url"], &image["image_url"]["url"]].into_iter().find_map(Value::as_str);
        let in_url = url.and_then(|url| url.strip_prefix("data:")?.split_once(";base64,"));
        let in_block = image["data"].as_str().map(|data| (image["mimeType"].as_str().unwrap_or_default(), data));
        let (mime_type, data) = in_url.or(in_block).ok_or("image() takes a base64 data: URL, or {data, mimeType}.")?;
        if self.images.len() == MAX_IMAGES {
            return Err(format!("A script can show at most {MAX_IMAGES} images."));
        }
        self.count(data.len())?;
        self.images.push(foreign::binary(mime_type, data));
        Ok(())
    }

    fn count(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes += bytes;
        match self.bytes > MAX_BYTES {
            true => Err(format!("Its output exceeded {} MiB. Print less, or write it to a file.", MAX_BYTES >> 20)),
            false => Ok(()),
        }
    }

    /// The text, within `max_bytes`, and the images.
    pub fn finish(mut self, max_bytes: usize) -> (String, Vec<Content>) {
        self.text.pop();
        (foreign::text(self.text, max_bytes), self.images)
    }

    /// The end of the text so far.
    pub fn latest(&self, max_bytes: usize) -> &str {
        self.text[self.text.ceil_char_boundary(self.text.len().saturating_sub(max_bytes))..].trim_end()
    }
}
