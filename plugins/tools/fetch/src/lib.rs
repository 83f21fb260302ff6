//! The `fetch` tool.

use encoding_rs::{Encoding, UTF_8};
use pinion_sdk::Download;
use pinion_sdk::concurrent::{self, http};
use pinion_sdk::scratch;
use pinion_sdk::tool::limits::with_note;
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};

const MAX_DOWNLOAD_BYTES: usize = 10 << 20;
const PAGE_BYTES: usize = 30_000;
const ERROR_BYTES: usize = 1000;
const TIMEOUT_MS: u64 = 60_000;
const SKIPPED_TAGS: [&str; 9] = ["head", "script", "style", "noscript", "template", "svg", "nav", "footer", "iframe"];
/// The last long text is kept, so that its pages fit together and cost one download.
const KEPT: &str = "last";

#[derive(serde::Deserialize)]
struct Fetch {
    url: String,
    page: Option<usize>,
}

impl Tool for Fetch {
    fn run(self, _: &Call) -> Result<Output> {
        let (typed, number) = (self.url.trim(), self.page.unwrap_or(1));
        let url = if typed.contains("://") { typed.into() } else { format!("https://{typed}") };
        let kept = scratch::get(KEPT).filter(|(kept, _): &(String, String)| number > 1 && *kept == url);
        let text = kept.map_or_else(|| concurrent::block_on(download(url.clone())), |(_, text)| Ok(text))?;
        let pages = pages(&text);
        let page = pages.get(number - 1).ok_or_else(|| Failure(format!("The last page is {}.", pages.len())))?;
        if pages.len() == 1 {
            return Ok(Output::text(if page.trim().is_empty() {
                "(The page has no text. It may need JavaScript.)"
            } else {
                page
            }));
        }
        _ = scratch::set(KEPT, &(&url, &text));
        let next = if number < pages.len() { format!(" Use page={} for more.", number + 1) } else { String::new() };
        Ok(Output::text(with_note(page, &format!("Page {number} of {}.{next}", pages.len()))))
    }
}

async fn download(url: String) -> Result<String> {
    let headers = [("accept", "text/markdown, text/html;q=0.9, */*;q=0.5"), ("user-agent", "pinion")];
    let headers = headers.map(|(name, value)| (name.into(), value.into())).into();
    let response = http::send_for_agent(http::Request { method: "GET".into(), url, headers, body: Vec::new() }).await?;
    let read = concurrent::timeout(TIMEOUT_MS, Download::read(response, MAX_DOWNLOAD_BYTES)).await;
    let download = read.ok_or_else(|| Failure::new("The download timed out."))??;
    let text = text_of(&download);
    if download.status >= 400 {
        let text = text.unwrap_or_default();
        return Err(Failure(format!("HTTP {}. {}", download.status, &text[..text.floor_char_boundary(ERROR_BYTES)])));
    }
    text
}

fn text_of(Download { content_type, bytes, .. }: &Download) -> Result<String> {
    // HTML can name its encoding in a tag, which has to be in its first 1024 bytes.
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_lowercase();
    let declared =
        content_type.split_once("charset=").or(head.split_once("charset=").filter(|_| content_type.contains("html")));
    let charset = declared.and_then(|(_, rest)| rest.split(['"', '\'', ';', '>', '/', ' ']).find(|it| !it.is_empty()));
    let (text, ..) = charset.and_then(|label| Encoding::for_label(label.as_bytes())).unwrap_or(UTF_8).decode(bytes);
    if text.contains('\0') || ["application/pdf", "image/p", "image/j"].iter().any(|it| content_type.starts_with(it)) {
        return Err(Failure(format!("This is not text ({content_type}). Download it with a command such as curl.")));
    }
    if !content_type.contains("html") {
        return Ok(text.into());
    }
    let converter = htmd::HtmlToMarkdown::builder().skip_tags(SKIPPED_TAGS.into()).build();
    converter.convert(&text).map_err(|cause| Failure(format!("Cannot convert the page: {cause}.")))
}

/// Cuts at line ends where it can. An empty text has one page.
fn pages(mut text: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    while text.len() > PAGE_BYTES {
        let most = text.floor_char_boundary(PAGE_BYTES);
        let (page, rest) =
            text.split_at(text[..most].rfind('\n').filter(|end| *end > most / 2).map_or(most, |end| end + 1));
        pages.push(page);
        text = rest;
    }
    pages.push(text);
    pages
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Fetch }
