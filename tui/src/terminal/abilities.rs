//! What a terminal can show.

/// How a terminal takes pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PictureProtocol {
    /// kitty's, with placeholder characters.
    Kitty,
    /// iTerm2's.
    Iterm2,
}

/// What a terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// Any colour at all.
    pub color: bool,
    /// More than 256.
    pub true_color: bool,
    /// Links that can be clicked.
    pub links: bool,
    /// Pictures.
    pub pictures: Option<PictureProtocol>,
}

impl Abilities {
    /// Judges by the environment. `variable` gives an empty string for one that is not set.
    pub fn detect(variable: impl Fn(&str) -> String) -> Self {
        let (term, program) = (variable("TERM"), variable("TERM_PROGRAM").to_lowercase());
        let is_set = |name| !variable(name).is_empty();
        // A multiplexer passes on the variables of the terminal around it, and not its pictures.
        let is_multiplexed =
            is_set("TMUX") || is_set("ZELLIJ") || term.starts_with("tmux") || term.starts_with("screen");
        let pictures = match &*program {
            _ if is_multiplexed => None,
            "iterm.app" | "wezterm" => Some(PictureProtocol::Iterm2),
            _ if term.contains("kitty") || term.contains("ghostty") || program == "ghostty" => {
                Some(PictureProtocol::Kitty)
            }
            _ => None,
        };
        let says_true_color = matches!(&*variable("COLORTERM"), "truecolor" | "24bit");
        Self {
            color: !is_set("NO_COLOR"),
            true_color: (says_true_color || pictures.is_some() || is_set("WT_SESSION")) && !term.starts_with("screen"),
            links: term != "linux" && !term.starts_with("screen"),
            pictures,
        }
    }
}
