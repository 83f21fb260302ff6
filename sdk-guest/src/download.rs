//! Reads a whole response, for the tools that use the web.

use crate::concurrent::http::Response;
use crate::provider::header;
use crate::tool::{Failure, Result, limits};

/// A response with its body.
pub struct Download {
    /// The HTTP status.
    pub status: u16,
    /// The `content-type` header, in lower case.
    pub content_type: String,
    /// The body.
    pub bytes: Vec<u8>,
}

impl Download {
    /// Reads the body, and fails if it has more than `max_bytes`.
    pub async fn read(response: Response, max_bytes: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        while let more = response.body.read().await?
            && !more.is_empty()
        {
            bytes.extend(more);
            if bytes.len() > max_bytes {
                return Err(Failure(format!("The response is larger than {}.", limits::size(max_bytes as u64))));
            }
        }
        let content_type = header(&response.headers, "content-type").unwrap_or_default().to_lowercase();
        Ok(Self { status: response.status, content_type, bytes })
    }
}
