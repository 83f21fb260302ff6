//! Names that look alike. macOS names screenshots with characters that nobody types.

use unicode_normalization::UnicodeNormalization;

const RESPELLINGS: [fn(&str) -> String; 5] = [
    |path| path.replace(['\u{a0}', '\u{202f}'], " "),
    |path| {
        let narrow = |path: String, half| path.replace(&format!(" {half}"), &format!("\u{202f}{half}"));
        ["AM.", "PM.", "am.", "pm.", "AM (", "PM ("].into_iter().fold(path.into(), narrow)
    },
    |path| path.replace('\'', "\u{2019}"),
    |path| path.nfd().collect(),
    |path| path.nfc().collect(),
];

/// Every other name that some mix of the respellings gives.
pub fn lookalikes(path: &str) -> Vec<String> {
    let mut names = vec![path.to_owned()];
    for respell in RESPELLINGS {
        for index in 0..names.len() {
            let name = respell(&names[index]);
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names.split_off(1)
}

#[cfg(test)]
mod tests {
    use super::lookalikes;

    #[test]
    fn respellings_combine() {
        let on_disk = "Capture d\u{2019}e\u{301}cran 9.41\u{202f}PM.png".to_owned();
        assert!(lookalikes("Capture d'écran 9.41 PM.png").contains(&on_disk));
    }

    #[test]
    fn a_plain_name_has_none() {
        assert!(lookalikes("src/my file.rs").is_empty());
    }
}
