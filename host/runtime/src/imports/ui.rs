//! The `ui` import.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wasmtime::component::{Accessor, Resource};

use super::{Host, caller, shared, wait_for_user};
use crate::Notice;
use crate::access::Surface;
use crate::bindings::wit::ui::{self, Dialog, Display, Form, SurfaceEvent, Tone};
use crate::instance::Instance;

const MAX_DISPLAYS: usize = 1000;
const MAX_BYTES: usize = 256 << 10;

handle!(ui::Surface => Arc<dyn Surface>);

impl Instance {
    fn count_display<'a>(&mut self, texts: impl IntoIterator<Item = &'a String>) -> wasmtime::Result<()> {
        // A service can keep a clock in the footer for days.
        if self.caller.inbox.is_some() && self.displays_since.elapsed() > Duration::from_secs(1) {
            (self.request.displays, self.displays_since) = (0, Instant::now());
        }
        self.request.displays += 1;
        let is_allowed = self.request.displays <= MAX_DISPLAYS;
        wasmtime::ensure!(is_allowed, "it called the UI more than {MAX_DISPLAYS} times in one call");
        check_size(texts)
    }
}

pub(super) fn check_size<'a>(texts: impl IntoIterator<Item = &'a String>) -> wasmtime::Result<()> {
    let bytes: usize = texts.into_iter().map(|text| 1 + text.len()).sum();
    wasmtime::ensure!(bytes <= MAX_BYTES, "it showed the user more than {} KiB at once", MAX_BYTES >> 10);
    Ok(())
}

impl ui::Host for Instance {
    fn is_interactive(&mut self) -> wasmtime::Result<bool> {
        Ok(self.caller.environment.ui.is_some())
    }

    fn is_terminal(&mut self) -> wasmtime::Result<bool> {
        Ok(self.caller.environment.ui.as_ref().is_some_and(|ui| ui.is_terminal()))
    }

    fn terminal_size(&mut self) -> wasmtime::Result<Option<ui::Size>> {
        Ok(self.caller.environment.ui.as_ref().and_then(|ui| ui.terminal_size()))
    }

    fn show(&mut self, display: Display) -> wasmtime::Result<()> {
        match &display {
            Display::Notice(ui::Notice { text, .. })
            | Display::Title(text)
            | Display::EditorText(text)
            | Display::Theme(text)
            | Display::Alert(text) => self.count_display([text]),
            Display::WorkingMessage(text) | Display::ThinkingLabel(text) => self.count_display(text),
            Display::Spinner(spinner) => self.count_display(spinner.iter().flat_map(|spinner| &spinner.frames)),
            Display::Lines(view) => self.count_display(view.lines()),
            Display::Status(status) => self.count_display(status.text.iter().chain([&status.key])),
            Display::Widget(widget) => self.count_display(widget.lines.iter().flatten().chain([&widget.key])),
        }?;
        let (name, environment) = (self.caller.plugin.name(), &self.caller.environment);
        match (&environment.ui, display) {
            (Some(ui), display) => ui.show(name, display),
            (None, Display::Notice(ui::Notice { text, tone })) => {
                let notice = if tone == Tone::Info { Notice::Info } else { Notice::Warning };
                (environment.notices)(notice(format!("{name}: {text}")));
            }
            (None, _) => {}
        }
        Ok(())
    }
}

impl<T> ui::HostWithStore<T> for Host {
    async fn ask(store: &Accessor<T, Self>, dialog: Dialog) -> wasmtime::Result<Option<String>> {
        let texts = match &dialog.form {
            Form::Select(options) => options.as_slice(),
            Form::Confirm(text) | Form::Input(text) | Form::Editor(text) => std::slice::from_ref(text),
        };
        store.with(|mut access| access.get().count_display(texts.iter().chain([&dialog.title])))?;
        let caller = caller(store);
        let Some(ui) = &caller.environment.ui else { return Ok(None) };
        let timeout = dialog.timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        let asking = tokio::time::timeout(timeout, ui.ask(caller.plugin.name(), dialog.clone()));
        let answer = wait_for_user(store, asking).await.ok().flatten();
        Ok(answer.filter(|answer| !matches!(&dialog.form, Form::Select(options) if !options.contains(answer))))
    }

    async fn open_surface(store: &Accessor<T, Self>, title: String) -> wasmtime::Result<Option<Resource<ui::Surface>>> {
        store.with(|mut access| {
            let instance = access.get();
            instance.count_display([&title])?;
            let (name, ui) = (instance.caller.plugin.name(), &instance.caller.environment.ui);
            let surface = ui.as_ref().and_then(|ui| ui.open_surface(name, &title));
            surface.map(|surface| instance.hold(surface)).transpose()
        })
    }
}

impl ui::HostSurface for Instance {
    /// Only the newest lines are kept, so these need no count.
    fn draw(&mut self, surface: Resource<ui::Surface>, lines: Vec<String>) -> wasmtime::Result<()> {
        check_size(&lines)?;
        self.value(&surface)?.draw(lines);
        Ok(())
    }

    destructor!(ui::Surface);
}

impl<T> ui::HostSurfaceWithStore<T> for Host {
    async fn next(
        store: &Accessor<T, Self>,
        surface: Resource<ui::Surface>,
        timeout_ms: Option<u64>,
    ) -> wasmtime::Result<SurfaceEvent> {
        let surface = shared(store, &surface)?;
        let waiting = tokio::time::timeout(timeout_ms.map_or(Duration::MAX, Duration::from_millis), surface.next());
        Ok(wait_for_user(store, waiting).await.unwrap_or(SurfaceEvent::Idle))
    }
}
