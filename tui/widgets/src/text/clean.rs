//! Takes the escape codes out of text: drops them all, or keeps only their styles.

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use ratatui::style::{Color, Modifier, Style};

use super::Run;

const TAB_STOP: usize = 4;
/// The escape code of each modifier. Blinking and hidden text are left out.
pub const MODIFIER_CODES: [(Modifier, u16); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

/// Returns one line of a program's output with no codes. Of a progress bar that redraws itself, the last state is left.
pub fn plain(line: &str) -> String {
    let mut states = line.rsplit('\r').map(|state| styled(state).iter().map(Run::text).collect::<String>());
    states.find(|state| !state.is_empty()).unwrap_or_default()
}

/// Returns one line, with its codes for colour and style applied and all others dropped. No code reaches past its end.
pub fn styled(line: &str) -> Vec<Run> {
    if !line.contains(char::is_control) {
        return vec![Run::raw(line)];
    }
    let (mut parser, mut sink) = (Parser::<DefaultCharAccumulator>::new(), Styler::default());
    line.bytes().for_each(|byte| parser.advance(&mut sink, byte));
    sink.runs
}

#[derive(Default)]
struct Styler {
    runs: Vec<Run>,
    style: Style,
    column: usize,
}

impl Perform for Styler {
    fn print(&mut self, c: char) {
        self.column += 1;
        match self.runs.last_mut() {
            _ if c.is_control() => {}
            Some(last) if last.style == self.style => last.text.push(c),
            _ => self.runs.push(Run::new(c, self.style)),
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => (self.column % TAB_STOP..TAB_STOP).for_each(|_| self.print(' ')),
            b'\n' => self.print(' '),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: u8) {
        let mut params = params.iter().filter(|_| action == b'm' && intermediates.is_empty());
        while let Some(param) = params.next() {
            let style = &mut self.style;
            let mut extended = || match param {
                [_, 2, .., red, green, blue] => Some(Color::Rgb(*red as u8, *green as u8, *blue as u8)),
                [_, 5, index] => Some(Color::Indexed(*index as u8)),
                _ => {
                    let mut next = || Some(params.next()?[0] as u8);
                    if next()? == 5 { next().map(Color::Indexed) } else { Some(Color::Rgb(next()?, next()?, next()?)) }
                }
            };
            match param[0] {
                0 => *style = Style::new(),
                code @ 1..=9 => style.add_modifier |= modifier(code),
                22 => style.add_modifier -= Modifier::BOLD | Modifier::DIM,
                code @ 23..=29 => style.add_modifier -= modifier(code - 20),
                code @ (30..=37 | 90..=97) => style.fg = Some(basic_color(code)),
                code @ (40..=47 | 100..=107) => style.bg = Some(basic_color(code)),
                38 => style.fg = extended(),
                48 => style.bg = extended(),
                58 => _ = extended(),
                39 => style.fg = None,
                49 => style.bg = None,
                _ => {}
            }
        }
    }
}

fn modifier(code: u16) -> Modifier {
    MODIFIER_CODES.iter().find(|(_, known)| *known == code).map_or(Modifier::empty(), |(modifier, _)| *modifier)
}

fn basic_color(code: u16) -> Color {
    Color::Indexed((code % 10) as u8 + if code >= 90 { 8 } else { 0 })
}
