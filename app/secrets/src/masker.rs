//! The secrets as the plugin runtime uses them.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use pinion_types::{Masker, OutputMasker};

use crate::stream::{Reader, Stream};
use crate::{Secrets, placeholder};

impl Masker for Secrets {
    fn scan_file(&self, real: &Path) {
        self.notice(real);
    }

    fn rescan(&self, is_thorough: bool) {
        self.prepare_for(&[], is_thorough);
    }

    fn mask<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.table().mask(bytes)
    }

    fn reader<'a>(&self, file: Box<dyn Read + Send + 'a>) -> Box<dyn Read + Send + 'a> {
        Box::new(Reader::new(file, self.table()))
    }

    fn output(&self, arguments: &[String], folder: &Path) -> [Option<Box<dyn OutputMasker>>; 2] {
        let stream = Stream::new(self, arguments, folder);
        [Some(Box::new(stream.clone())), Some(Box::new(stream))]
    }

    fn has_placeholder(&self, bytes: &[u8]) -> bool {
        placeholder::has_placeholder(bytes)
    }

    fn placeholder_in(&self, text: &str) -> Option<String> {
        Self::placeholder_in(self, text)
    }

    fn restore(&self, real: &Path, old: &[u8], new: &[u8], is_from_model: bool) -> Result<Vec<u8>, String> {
        Self::restore(self, real, old, new, is_from_model).map_err(|refusal| refusal.to_string())
    }
}
