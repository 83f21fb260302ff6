//! What a terminal can show.

/// Terminals that set one of these variables wrap their rows again.
const REFLOWING: [&str; 5] = ["TERM_PROGRAM", "VTE_VERSION", "KONSOLE_VERSION", "ALACRITTY_WINDOW_ID", "WT_SESSION"];

/// How a terminal takes images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageProtocol {
    /// kitty's protocol, with placeholder characters.
    Kitty,
    /// iTerm2's protocol.
    Iterm2,
}

/// What a terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// Whether the terminal shows any colour at all.
    pub color: bool,
    /// Whether it has more than 256 colours.
    pub true_color: bool,
    /// Whether it has links that can be clicked.
    pub links: bool,
    /// Whether it is known to wrap its rows again when it gets narrower. Others cut them off.
    pub reflows: bool,
    /// How it takes images, if it does.
    pub images: Option<ImageProtocol>,
}

impl Capabilities {
    /// Judges by the environment. `variable` gives an empty string for one that is not set.
    pub fn detect(variable: impl Fn(&str) -> String) -> Self {
        let (term, program) = (variable("TERM"), variable("TERM_PROGRAM").to_lowercase());
        let is_set = |name| !variable(name).is_empty();
        // A multiplexer passes on the variables of the terminal around it, and not its images.
        let is_multiplexed =
            is_set("TMUX") || is_set("ZELLIJ") || term.starts_with("tmux") || term.starts_with("screen");
        let images = match &*program {
            _ if is_multiplexed => None,
            "iterm.app" | "wezterm" => Some(ImageProtocol::Iterm2),
            "ghostty" => Some(ImageProtocol::Kitty),
            _ if term.contains("kitty") || term.contains("ghostty") => Some(ImageProtocol::Kitty),
            _ => None,
        };
        let says_true_color = matches!(&*variable("COLORTERM"), "truecolor" | "24bit");
        Self {
            color: !is_set("NO_COLOR"),
            true_color: (says_true_color || images.is_some() || is_set("WT_SESSION")) && !term.starts_with("screen"),
            links: term != "linux" && !term.starts_with("screen"),
            reflows: is_multiplexed
                || images.is_some()
                || REFLOWING.into_iter().any(is_set)
                || term == "alacritty"
                || term == "foot",
            images,
        }
    }
}
