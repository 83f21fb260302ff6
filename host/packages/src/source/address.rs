//! A URL, with and without its credentials.

use pinion_runtime::is_loopback;
use url::Url;

use crate::Result;
use crate::error::fail;

/// What code hosts use to name a file. Any other query may be a token or a signature.
const PUBLIC_PARAMETERS: [&str; 9] = ["dl", "download", "inline", "job", "raw", "ref", "ref_type", "v", "version"];

#[derive(Clone)]
pub(crate) struct Address {
    pub full: Url,
    pub shown: Url,
}

impl Address {
    pub fn new(mut full: Url) -> Result<Self> {
        full.set_fragment(None);
        let mut shown = full.clone();
        // These fail only for a URL that cannot hold credentials.
        _ = shown.set_password(None);
        if shown.scheme() != "ssh" {
            _ = shown.set_username("");
        }
        if full.query_pairs().any(|(name, _)| !PUBLIC_PARAMETERS.contains(&&*name)) {
            shown.set_query(None);
        }
        if !is_protected(&full) {
            fail!("{shown} could be altered on its way. Use https or ssh; plain http is only for this machine.");
        }
        Ok(Self { full, shown })
    }

    pub fn has_credentials(&self) -> bool {
        self.full != self.shown
    }
}

/// Whether nobody on the network can change what it gives.
pub(crate) fn is_protected(url: &Url) -> bool {
    match url.scheme() {
        "https" | "ssh" | "file" => true,
        "http" | "git" => is_loopback(url),
        _ => false,
    }
}
