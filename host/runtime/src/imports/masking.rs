//! What plugins see of secrets, and what becomes of the placeholders that they write.
//!
//! The built-in tools work for the model, so files and output are masked before they get them. Then no cut can split
//! a value, and no search or edit can test a guess at one. Any other plugin is a program that may need the real
//! value, and what it passes on is masked where it enters the conversation.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use pinion_types::{Masker, NoSecrets};

use super::invalid;
use crate::backend;
use crate::bindings::wit::types::Error;
use crate::instance::Caller;

impl Caller {
    /// The secrets that are masked in what this plugin reads.
    pub(super) fn secrets(&self) -> Arc<dyn Masker> {
        if self.plugin.is_embedded { self.environment.secrets.clone() } else { Arc::new(NoSecrets) }
    }

    /// Returns what to save at `real` for `data`, which takes the place of what `old` gives.
    pub(super) fn restored<'a>(
        &self,
        real: &Path,
        data: &'a [u8],
        old: impl FnOnce() -> backend::Result<Vec<u8>>,
    ) -> backend::Result<Cow<'a, [u8]>> {
        if !self.environment.secrets.has_placeholder(data) {
            return Ok(data.into());
        }
        let restored = self.environment.secrets.restore(real, &old()?, data, self.plugin.is_embedded);
        let refused = |reason| backend::Error::Invalid(format!("{} was not changed. {reason}", real.display()));
        restored.map(Into::into).map_err(refused)
    }

    /// A command would take a placeholder for the value, and might save it over that.
    pub(super) fn check_arguments(&self, arguments: &[String]) -> Result<(), Error> {
        let secrets = self.secrets();
        match arguments.iter().find_map(|argument| secrets.placeholder_in(argument)) {
            Some(placeholder) => Err(invalid(format!(
                "Nothing was run. {placeholder} is a placeholder for a secret, and a command would get it as plain \
                 text. Programs read the real value from its file, as in `set -a; . ./.env`. To change a file that \
                 contains it, use edit or write, which keep the value."
            ))),
            None => Ok(()),
        }
    }
}
