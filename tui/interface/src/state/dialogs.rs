//! Dialogs. A task opens one and awaits its answers, and it closes when the task drops it.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use pinion_widgets::keys::Action;
use pinion_widgets::keys::actions::CONFIRM;
use pinion_widgets::{Input, Role};
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::state::{EventQueue, Owner, Panel, Reaction, Settings};

/// A dialog that the user did not ask for waits until they have stopped typing for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(600);

struct Slot {
    panel: RefCell<Panel>,
    inputs: mpsc::UnboundedSender<Input>,
}

/// The open dialogs. The last is shown and gets the keys.
pub struct Dialogs {
    stack: RefCell<Vec<Rc<Slot>>>,
    /// When the user last did something that a dialog should not break into.
    pub typed_at: Cell<Option<Instant>>,
    settings: Rc<Settings>,
    events: Arc<EventQueue>,
}

impl Dialogs {
    pub fn new(settings: Rc<Settings>, events: Arc<EventQueue>) -> Self {
        Self { stack: RefCell::default(), typed_at: None.into(), settings, events }
    }

    pub fn is_empty(&self) -> bool {
        self.stack.borrow().is_empty()
    }

    /// Gives the input back if no dialog is open.
    pub fn take(&self, input: Input) -> Option<Input> {
        match self.stack.borrow().last() {
            Some(slot) => slot.inputs.send(input).err().map(|unsent| unsent.0),
            None => Some(input),
        }
    }

    /// Lays out the dialog on top. Those below count as unseen again.
    pub fn lay_out_top<T>(&self, lay_out: impl FnOnce(&mut Panel) -> T) -> Option<T> {
        let slots = self.stack.borrow();
        let (top, covered) = slots.split_last()?;
        covered.iter().for_each(|slot| slot.panel.borrow_mut().shown_since = None);
        Some(lay_out(&mut top.panel.borrow_mut()))
    }

    /// Nothing covers a request for consent, and a plugin covers only itself.
    fn insert(&self, slot: Rc<Slot>) {
        let (mut slots, owner) = (self.stack.borrow_mut(), slot.panel.borrow().owner.clone());
        let is_of = |other: &Rc<Slot>, owner: &Owner| other.panel.borrow().owner == *owner;
        let place = match owner {
            Owner::Plugin(_) => slots.iter().rposition(|other| is_of(other, &owner)).map_or(0, |own| own + 1),
            _ => slots.iter().position(|other| is_of(other, &Owner::Consent)).unwrap_or(slots.len()),
        };
        slots.insert(place, slot);
    }

    pub fn show(&self, panel: Panel) -> Dialog<'_> {
        let (sender, inputs) = mpsc::unbounded_channel();
        let slot = Rc::new(Slot { panel: panel.into(), inputs: sender });
        self.insert(slot.clone());
        self.events.request_frame();
        Dialog { dialogs: self, slot, inputs }
    }

    /// Makes dialogs that the user did not ask for wait, as typing does. So a plugin that asks again at once cannot keep a
    /// second Esc from reaching the editor and stopping it.
    pub fn hold_back(&self) {
        self.typed_at.set(Some(Instant::now()));
    }

    /// Returns once keys that were meant for the editor can no longer land in a dialog.
    pub async fn await_pause(&self) {
        while let Some(end) = self.pause_end() {
            tokio::time::sleep_until(end).await;
        }
    }

    pub fn is_typing(&self) -> bool {
        self.pause_end().is_some()
    }

    fn pause_end(&self) -> Option<Instant> {
        self.typed_at.get().map(|at| at + TYPING_PAUSE).filter(|end| *end > Instant::now())
    }

    /// Shows a list, and returns the index of the choice.
    pub async fn choose(&self, panel: Panel) -> Option<usize> {
        let mut dialog = self.show(panel);
        dialog.action(&[]).await.and_then(|_| dialog.selected())
    }

    /// Shows an input, and returns the text that was typed.
    pub async fn ask(&self, panel: Panel) -> Option<String> {
        let mut dialog = self.show(panel);
        dialog.action(&[]).await.map(|_| dialog.typed())
    }

    /// Shows `panel` until `work` ends. Returns `None` if the user cancels first.
    pub async fn wait<T>(&self, panel: Panel, work: impl Future<Output = T>) -> Option<T> {
        let mut dialog = self.show(panel.waiting());
        tokio::select! {
            done = work => Some(done),
            () = async { while dialog.action(&[]).await.is_some() {} } => None,
        }
    }

    /// Asks for a right. The first answer has to be the one that gives none, and is also what Esc means.
    pub async fn consent(&self, title: &str, text: &str, answers: &[&str]) -> usize {
        self.consent_or_cancel(title, text, answers).await.unwrap_or(0)
    }

    /// Asks for a right. Esc gives `None`.
    pub async fn consent_or_cancel(&self, title: &str, text: &str, answers: &[&str]) -> Option<usize> {
        let mut panel = Panel { owner: Owner::Consent, ..Panel::new(title) }.listing(answers);
        let role = |line: &str| if line.trim_start().starts_with("! ") { Role::Warning } else { Role::Text };
        panel.body = text.lines().map(|line| (role(line), line.into())).collect();
        self.choose(panel).await
    }
}

/// An open dialog, which closes when this is dropped.
pub struct Dialog<'a> {
    dialogs: &'a Dialogs,
    slot: Rc<Slot>,
    inputs: mpsc::UnboundedReceiver<Input>,
}

impl Drop for Dialog<'_> {
    fn drop(&mut self) {
        self.dialogs.stack.borrow_mut().retain(|slot| !Rc::ptr_eq(slot, &self.slot));
        self.dialogs.events.request_frame();
    }
}

impl Dialog<'_> {
    /// Borrows the panel to change it, and asks for a frame.
    pub fn panel(&self) -> RefMut<'_, Panel> {
        self.dialogs.events.request_frame();
        self.slot.panel.borrow_mut()
    }

    /// Returns the next key or paste, as it is.
    pub async fn input(&mut self) -> Input {
        self.inputs.recv().await.expect("its own slot holds the sender")
    }

    /// Applies the next key, and returns what it did. `actions` count besides those that the hints name.
    pub async fn next(&mut self, actions: &[&'static Action]) -> Reaction {
        let input = self.input().await;
        self.panel().take(input, actions, &self.dialogs.settings.config().keymap)
    }

    /// Waits for a key that does an action. Enter gives [`CONFIRM`], and Esc gives `None`.
    pub async fn action(&mut self, actions: &[&'static Action]) -> Option<&'static Action> {
        loop {
            match self.next(actions).await {
                Reaction::Confirmed => return Some(CONFIRM),
                Reaction::Action(action) => return Some(action),
                Reaction::Cancelled => return None,
                Reaction::Other => {}
            }
        }
    }

    /// Waits for a choice. Meanwhile, the selected entry's caption fills `rows` below the list.
    pub async fn pick(&mut self, rows: usize, caption: impl Fn(usize) -> Vec<(Role, String)>) -> Option<usize> {
        loop {
            self.panel().caption = (self.selected().map(&caption).unwrap_or_default(), rows);
            match self.next(&[]).await {
                Reaction::Confirmed => return self.selected(),
                Reaction::Cancelled => return None,
                _ => {}
            }
        }
    }

    pub fn selected(&self) -> Option<usize> {
        self.slot.panel.borrow().list.as_ref()?.selected()
    }

    pub fn typed(&self) -> String {
        self.slot.panel.borrow().input.as_ref().map(|editor| editor.expanded()).unwrap_or_default()
    }
}
