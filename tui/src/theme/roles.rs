//! What colours are for, and the built-in ones.

use ratatui::style::{Color, Style};

use super::Appearance;

macro_rules! roles {
    ($($tone:ident: $($role:ident)*;)*) => {
        /// What a colour is for. A theme file has the same names, with a small first letter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "the names say it")]
        pub enum Role { $($($role,)*)* }

        pub(super) const ROLES: &[(Role, &str, Tone)] = &[$($((Role::$role, stringify!($role), Tone::$tone),)*)*];
    };
}

roles! {
    Blue: Accent BorderAccent MdHeading MdLink MdListBullet SyntaxFunction ThinkingMedium;
    Faint: Border BorderMuted Dim ScrollbarTrack MdCodeBlockBorder MdQuoteBorder MdHr ThinkingOff;
    Green: Success ToolDiffAdded SyntaxString BashMode;
    Red: Error ToolDiffRemoved ThinkingXhigh ThinkingMax;
    Yellow: Warning SyntaxNumber;
    Grey: Muted ThinkingText ScrollbarThumb CustomMessageText ToolOutput MdLinkUrl MdQuote ToolDiffContext
        SyntaxComment ThinkingMinimal;
    Plain: Text SearchMatchText UserMessageText CustomMessageBg ToolPendingBg ToolSuccessBg ToolErrorBg
        ToolTitle MdCodeBlock SyntaxVariable SyntaxOperator SyntaxPunctuation;
    Selection: SelectedBg;
    Match: SearchMatchBg;
    Panel: UserMessageBg;
    Purple: CustomMessageLabel SyntaxKeyword ThinkingHigh;
    Cyan: MdCode SyntaxType ThinkingLow;
    Added: ToolDiffAddedBg;
    Removed: ToolDiffRemovedBg;
}

/// A colour of the built-in themes.
#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Grey,
    Faint,
    Red,
    Green,
    Yellow,
    Blue,
    Purple,
    Cyan,
    Panel,
    Selection,
    Match,
    Added,
    Removed,
}

impl Tone {
    /// On an unknown background, only the terminal's own colours are sure to be readable.
    pub fn style(self, appearance: Option<Appearance>) -> Style {
        let own = |index| Style::new().fg(Color::Indexed(index));
        let (dark, light, unknown) = match self {
            Self::Plain => return Style::new(),
            Self::Grey => (0x9ba3ae, 0x59616b, Style::new().dim()),
            Self::Faint => (0x6b727c, 0x8a919a, Style::new().dim()),
            Self::Red => (0xf2857f, 0xb3261e, own(1)),
            Self::Green => (0x8bcf8b, 0x1a7035, own(2)),
            Self::Yellow => (0xe5b866, 0x8f5a00, own(3)),
            Self::Blue => (0x7db3f5, 0x135fc2, own(4)),
            Self::Purple => (0xc59df0, 0x7a3db8, own(5)),
            Self::Cyan => (0x6cc9cf, 0x0a6e78, own(6)),
            Self::Panel => (0x2d3036, 0xecedef, Style::new()),
            Self::Selection => (0x383c44, 0xdfe3e8, Style::new()),
            Self::Match => (0x665416, 0xfbe68a, Style::new()),
            Self::Added => (0x0f5222, 0xc6f2cc, Style::new()),
            Self::Removed => (0x661e1c, 0xffd5d2, Style::new()),
        };
        match appearance {
            Some(Appearance::Dark) => Style::new().fg(Color::from_u32(dark)),
            Some(Appearance::Light) => Style::new().fg(Color::from_u32(light)),
            None => unknown,
        }
    }
}
