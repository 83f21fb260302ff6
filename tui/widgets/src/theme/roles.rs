//! What colours are for, and the built-in ones.

use ratatui::style::{Color, Style};

use super::Appearance;

macro_rules! roles {
    ($($tone:ident: $($role:ident)*;)*) => {
        /// What a colour is for. A theme file has the same names, with a small first letter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "the names say it")]
        pub enum Role { $($($role,)*)* }

        pub(super) const ROLES: &[(Role, &str, Tone)] = &[$($((Role::$role, stringify!($role), $tone),)*)*];
    };
}

roles! {
    BLUE: Accent BorderAccent MdHeading MdLink MdListBullet SyntaxFunction ThinkingMedium;
    FAINT: Border BorderMuted Dim ScrollbarTrack MdCodeBlockBorder MdQuoteBorder MdHr ThinkingOff;
    GREEN: Success ToolDiffAdded SyntaxString BashMode;
    RED: Error ToolDiffRemoved ThinkingXhigh ThinkingMax;
    YELLOW: Warning SyntaxNumber;
    GREY: Muted ThinkingText ScrollbarThumb CustomMessageText ToolOutput MdLinkUrl MdQuote ToolDiffContext
        SyntaxComment ThinkingMinimal;
    PLAIN: Text SearchMatchText UserMessageText CustomMessageBg ToolPendingBg ToolSuccessBg ToolErrorBg
        ToolTitle MdCodeBlock SyntaxVariable SyntaxOperator SyntaxPunctuation;
    SELECTION: SelectedBg;
    MATCH: SearchMatchBg;
    PANEL: UserMessageBg;
    PURPLE: CustomMessageLabel SyntaxKeyword ThinkingHigh;
    CYAN: MdCode SyntaxType ThinkingLow;
    ADDED: ToolDiffAddedBg;
    REMOVED: ToolDiffRemovedBg;
}

/// A colour of the built-in themes.
pub(super) struct Tone {
    /// The colours on a dark background and on a light one.
    rgb: Option<(u32, u32)>,
    /// The style on an unknown background, where only the terminal's own colours are sure to be readable.
    fallback: Style,
}

const PLAIN: Tone = Tone { rgb: None, fallback: Style::new() };
const GREY: Tone = Tone { rgb: Some((0x9ba3ae, 0x59616b)), fallback: Style::new().dim() };
const FAINT: Tone = Tone { rgb: Some((0x6b727c, 0x8a919a)), fallback: Style::new().dim() };
const RED: Tone = Tone { rgb: Some((0xf2857f, 0xb3261e)), fallback: Style::new().fg(Color::Indexed(1)) };
const GREEN: Tone = Tone { rgb: Some((0x8bcf8b, 0x1a7035)), fallback: Style::new().fg(Color::Indexed(2)) };
const YELLOW: Tone = Tone { rgb: Some((0xe5b866, 0x8f5a00)), fallback: Style::new().fg(Color::Indexed(3)) };
const BLUE: Tone = Tone { rgb: Some((0x7db3f5, 0x135fc2)), fallback: Style::new().fg(Color::Indexed(4)) };
const PURPLE: Tone = Tone { rgb: Some((0xc59df0, 0x7a3db8)), fallback: Style::new().fg(Color::Indexed(5)) };
const CYAN: Tone = Tone { rgb: Some((0x6cc9cf, 0x0a6e78)), fallback: Style::new().fg(Color::Indexed(6)) };
const PANEL: Tone = Tone { rgb: Some((0x2d3036, 0xecedef)), fallback: Style::new() };
const SELECTION: Tone = Tone { rgb: Some((0x383c44, 0xdfe3e8)), fallback: Style::new() };
const MATCH: Tone = Tone { rgb: Some((0x665416, 0xfbe68a)), fallback: Style::new() };
const ADDED: Tone = Tone { rgb: Some((0x0f5222, 0xc6f2cc)), fallback: Style::new() };
const REMOVED: Tone = Tone { rgb: Some((0x661e1c, 0xffd5d2)), fallback: Style::new() };

impl Tone {
    pub fn style(&self, appearance: Option<Appearance>) -> Style {
        let Some(((dark, light), appearance)) = self.rgb.zip(appearance) else { return self.fallback };
        Style::new().fg(Color::from_u32(if appearance == Appearance::Dark { dark } else { light }))
    }
}
