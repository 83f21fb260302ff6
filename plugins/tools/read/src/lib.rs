//! The `read` tool.

mod images;
mod kind;
mod names;
mod page;

use pinion_sdk::ErrorKind;
use pinion_sdk::fs::{self, Reader};
use pinion_sdk::state::setting;
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool, paths};

use kind::Kind;
use page::Page;

const MANIFEST: &str = include_str!("../plugin.json");
const CHUNK_BYTES: u32 = 256 << 10;

#[derive(serde::Deserialize)]
struct Read {
    path: String,
    offset: Option<u64>,
    limit: Option<u64>,
}

impl Tool for Read {
    fn run(self, _: &Call) -> Result<Output> {
        let (path, reader) = open(paths::meant(&self.path))?;
        let mut start = Vec::new();
        let mut ended = false;
        while !ended && start.len() < kind::SAMPLE_BYTES {
            let chunk = reader.read(CHUNK_BYTES)?;
            ended = chunk.is_empty();
            start.extend(chunk);
        }
        match Kind::of(&start) {
            Kind::Image(format) => {
                let resize = setting("images.autoResize")?.unwrap_or(true);
                let prepared = images::prepare(fs::read(&path)?, format, resize).map_err(|reason| {
                    Failure(format!("{path} cannot be shown as an image: {reason}. Inspect or convert it with bash."))
                })?;
                Ok(prepared.into_output())
            }
            Kind::Binary => Err(Failure(format!(
                "{path} has NUL bytes, so it is binary or UTF-16 without a byte order mark, and it is not an image that read can show. \
                 Inspect or convert it with bash (file, xxd, strings, iconv)."
            ))),
            Kind::Text => {
                let mut page = Page::new(self.offset, self.limit);
                page.start(&start);
                while !ended && page.wants_more() {
                    let chunk = reader.read(CHUNK_BYTES)?;
                    ended = chunk.is_empty();
                    page.push(&chunk);
                }
                page.show(&path, ended)
            }
        }
    }
}

/// Opens `path`, or else a name that looks the same. Returns the name that worked.
fn open(path: &str) -> Result<(String, Reader)> {
    match fs::open(path) {
        Ok(reader) => Ok((path.into(), reader)),
        Err(error) if error.kind == ErrorKind::NotFound => names::lookalikes(path)
            .into_iter()
            .find_map(|name| fs::open(&name).ok().map(|reader| (name, reader)))
            .ok_or(error.into()),
        Err(error) => Err(error.into()),
    }
}

pinion_sdk::plugin! { manifest: MANIFEST, tool: Read }

#[cfg(test)]
mod tests {
    use pinion_sdk::tool::limits::{MAX_BYTES, MAX_LINES};

    #[test]
    fn the_manifest_quotes_the_limits() {
        assert!(super::MANIFEST.contains(&format!("most {MAX_LINES} lines or {} KB", MAX_BYTES / 1024)));
    }
}
