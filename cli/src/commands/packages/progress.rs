//! Shows a download on stderr, if that is a terminal.

use indicatif::{ProgressBar, ProgressStyle};
use pinion::packages::{Progress, inert_line};

/// It clears its line when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(source: &str) -> Self {
        let bar = ProgressBar::no_length().with_style(style("Fetching {wide_msg}")).with_message(inert_line(source));
        bar.tick();
        Self(bar)
    }

    pub fn show(&self, progress: Progress) {
        let (template, done, total) = match progress {
            Progress::Bytes(done, None) => ("Fetching {wide_msg} {bytes}", done, 0),
            Progress::Bytes(done, Some(total)) => {
                ("Fetching {wide_msg} {bar:20} {bytes} of {total_bytes}", done, total)
            }
            Progress::Objects(done, total) => ("Fetching {wide_msg} {bar:20} {pos} of {len} objects", done, total),
        };
        if self.0.length() != Some(total) {
            self.0.set_style(style(template));
            self.0.set_length(total);
        }
        self.0.set_position(done);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid")
}
