//! Masks credentials by their form, in the output of a command that can read files which the sandbox hides.

use crate::{Secrets, names, placeholder, shapes};

const KEY_MARK: &str = "PRIVATE KEY-----";

/// Masks one command's output, which has to come in whole lines.
pub struct CredentialFilter {
    secrets: Secrets,
    is_in_private_key: bool,
}

impl CredentialFilter {
    /// A filter that also masks the values which `secrets` knows. It masks nothing while the sandbox is off.
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, is_in_private_key: false }
    }

    /// Masks the next lines.
    pub fn mask(&mut self, mut lines: String) -> String {
        if !self.secrets.is_on() {
            return lines;
        }
        // A known value gets its own name first.
        self.secrets.mask_known(&mut lines);
        let mut masked = String::with_capacity(lines.len());
        for piece in lines.split_inclusive(KEY_MARK) {
            let armor = piece.strip_suffix(KEY_MARK).and_then(|before| before.rfind("-----"));
            let (text, armor) = piece.split_at(armor.unwrap_or(piece.len()));
            if !self.is_in_private_key {
                text.split_inclusive('\n').for_each(|line| mask_words(line, &mut masked));
            }
            masked += armor;
            if !armor.is_empty() {
                self.is_in_private_key = armor.starts_with("-----BEGIN");
                masked.extend(self.is_in_private_key.then(|| placeholder::of("private-key")));
            }
        }
        masked
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/-_.~!*%$^#".contains(c)
}

fn mask_words(mut line: &str, masked: &mut String) {
    let (mut name, mut follows_scheme) = ("", false);
    while let Some(start) = line.find(is_in_word) {
        let (gap, rest) = line.split_at(start);
        let (word, after) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
        let is_url_password = follows_scheme && gap == ":" && after.starts_with('@');
        let is_placeholder = name == "secret" && gap == ":" && masked.ends_with("[secret");
        *masked += gap;
        match !is_placeholder && (is_url_password || is_credential(name, word, after)) {
            true => *masked += &placeholder::of("credential"),
            false => *masked += word,
        }
        (name, follows_scheme, line) = (word, gap == ":" && word.starts_with("//"), after);
    }
    *masked += line;
}

/// Source code has names like `token` too, so a value that could be an identifier or a call stays.
fn is_credential(name: &str, word: &str, after: &str) -> bool {
    if word.len() < 8 || after.starts_with('(') || !word.contains(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let is_opaque = || shapes::is_random(word) || shapes::is_distinctive(word) && !word.contains(['_', '.']);
    let is_named = || name.eq_ignore_ascii_case("bearer") || names::is_secret(name.trim_start_matches('-'));
    shapes::is_credential(word) || is_opaque() && !shapes::is_plain_setting(word) && is_named()
}
