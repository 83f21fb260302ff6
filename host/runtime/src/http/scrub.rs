//! Takes keys out of a response while it streams. An error inside a stream can quote one too.

use bytes::Bytes;
use memchr::memmem;

pub(super) const MARK: &str = "[redacted]";

#[derive(Default)]
pub struct Scrubber {
    keys: Vec<String>,
    /// The request's body holds the whole conversation, so it is searched only once the response has shown a key.
    unsearched: Option<Bytes>,
    /// The end of the last chunk, if a key may begin there.
    held: Vec<u8>,
}

impl Scrubber {
    /// A key that the `request` holds is the user's text, and stays whole.
    pub fn new(keys: Vec<String>, request: Bytes) -> Self {
        Self { keys, unsearched: Some(request), held: Vec::new() }
    }

    /// An empty chunk is the end. The result is empty while all is held back.
    pub fn take(&mut self, mut chunk: Vec<u8>) -> Vec<u8> {
        if chunk.is_empty() {
            return std::mem::take(&mut self.held);
        }
        chunk.splice(0..0, self.held.drain(..));
        let holds = |text: &[u8], key: &String| memmem::find(text, key.as_bytes()).is_some();
        if let Some(request) = self.unsearched.take_if(|_| self.keys.iter().any(|key| holds(&chunk, key))) {
            self.keys.retain(|key| !holds(&request, key));
        }
        for key in &self.keys {
            let starts: Vec<_> = memmem::find_iter(&chunk, key).collect();
            starts.into_iter().rev().for_each(|start| _ = chunk.splice(start..start + key.len(), MARK.bytes()));
        }
        let begun = |key: &String| (1..key.len()).rev().find(|length| chunk.ends_with(&key.as_bytes()[..*length]));
        self.held = chunk.split_off(chunk.len() - self.keys.iter().filter_map(begun).max().unwrap_or(0));
        chunk
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_is_found_wherever_the_stream_is_cut() {
        let stream = b"a sk-own sk-sk-1 b sk-sk-sk-1sk-sk-1 sk-own sk-s";
        for size in 1..=stream.len() {
            let mut scrubber = super::Scrubber::new(vec!["sk-sk-1".into(), "sk-own".into()], "is sk-own set?".into());
            let chunks = stream.chunks(size).chain([&[][..]]);
            let scrubbed: Vec<_> = chunks.flat_map(|chunk| scrubber.take(chunk.into())).collect();
            assert_eq!(scrubbed, b"a sk-own [redacted] b sk-[redacted][redacted] sk-own sk-s", "in chunks of {size}");
        }
    }
}
