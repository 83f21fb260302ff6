//! Dialogs. A flow opens one and awaits its answers, and it closes when the flow lets go of it.

mod layout;
mod panel;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

pub use layout::Shown;
pub use panel::{Answer, Owner, Panel};
use pinion_tui::keys::Action;
use pinion_tui::{Choice, Input, Role};
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::app::App;
use super::look::Look;

/// A dialog that the user did not ask for waits until they have stopped typing for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(600);

struct Slot {
    panel: RefCell<Panel>,
    inputs: mpsc::UnboundedSender<Input>,
}

/// The open dialogs. The last is shown and gets the keys.
#[derive(Default)]
pub struct Stack(RefCell<Vec<Rc<Slot>>>);

impl Stack {
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    /// Gives the input back if no dialog is open.
    pub fn take(&self, input: Input) -> Option<Input> {
        match self.0.borrow().last() {
            Some(slot) => slot.inputs.send(input).err().map(|unsent| unsent.0),
            None => Some(input),
        }
    }

    pub fn lay_out(&self, width: usize, height: usize, look: &Look) -> Option<Shown> {
        let slots = self.0.borrow();
        let (top, covered) = slots.split_last()?;
        covered.iter().for_each(|slot| slot.panel.borrow_mut().shown_since = None);
        Some(top.panel.borrow_mut().lay_out(width, height, look))
    }

    /// Nothing covers a request for consent, and a plugin covers only itself.
    fn insert(&self, slot: Rc<Slot>) {
        let (mut slots, owner) = (self.0.borrow_mut(), slot.panel.borrow().owner.clone());
        let is_of = |other: &Rc<Slot>, owner: &Owner| other.panel.borrow().owner == *owner;
        let place = match owner {
            Owner::Plugin(_) => slots.iter().rposition(|other| is_of(other, &owner)).map_or(0, |own| own + 1),
            _ => slots.iter().position(|other| is_of(other, &Owner::Consent)).unwrap_or(slots.len()),
        };
        slots.insert(place, slot);
    }
}

pub struct Dialog {
    app: Rc<App>,
    slot: Rc<Slot>,
    inputs: mpsc::UnboundedReceiver<Input>,
}

impl Drop for Dialog {
    fn drop(&mut self) {
        self.app.dialogs.0.borrow_mut().retain(|slot| !Rc::ptr_eq(slot, &self.slot));
        self.app.inbox.wake.notify_one();
    }
}

impl Dialog {
    /// Asks for a frame too.
    pub fn panel(&self) -> RefMut<'_, Panel> {
        self.app.inbox.wake.notify_one();
        self.slot.panel.borrow_mut()
    }

    /// The next key or paste, as it is.
    pub async fn input(&mut self) -> Input {
        self.inputs.recv().await.expect("its own slot holds the sender")
    }

    /// What the next key does. `actions` count besides those that the hints name.
    pub async fn next(&mut self, actions: &[&'static Action]) -> Answer {
        let input = self.input().await;
        self.panel().take(input, actions, &self.app.look().keymap)
    }

    /// Whether it was confirmed, and not cancelled.
    pub async fn outcome(&mut self) -> bool {
        loop {
            match self.next(&[]).await {
                Answer::Confirmed => return true,
                Answer::Cancelled => return false,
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

impl App {
    pub fn show(self: &Rc<Self>, panel: Panel) -> Dialog {
        let (sender, inputs) = mpsc::unbounded_channel();
        let slot = Rc::new(Slot { panel: panel.into(), inputs: sender });
        self.dialogs.insert(slot.clone());
        self.state().menu.close();
        Dialog { app: self.clone(), slot, inputs }
    }

    /// Returns once keys that were meant for the editor can no longer land in a dialog.
    pub async fn await_pause(&self) {
        let pause_end = || self.shown.borrow().typed_at.map(|at| at + TYPING_PAUSE).filter(|end| *end > Instant::now());
        while let Some(end) = pause_end() {
            tokio::time::sleep_until(end).await;
        }
    }

    /// The index of the choice.
    pub async fn choose(self: &Rc<Self>, panel: Panel) -> Option<usize> {
        let mut dialog = self.show(panel);
        dialog.outcome().await.then(|| dialog.selected())?
    }

    /// The text that was typed.
    pub async fn ask(self: &Rc<Self>, panel: Panel) -> Option<String> {
        let mut dialog = self.show(panel);
        dialog.outcome().await.then(|| dialog.typed())
    }

    /// Shows `panel` until `work` ends. `None` if the user cancels first.
    pub async fn wait<T>(self: &Rc<Self>, panel: Panel, work: impl Future<Output = T>) -> Option<T> {
        let mut dialog = self.show(panel.waiting());
        tokio::select! {
            done = work => Some(done),
            () = async { while dialog.outcome().await {} } => None,
        }
    }

    /// Asks for a right. The first answer has to be the one that gives none, and is also what Esc means.
    pub async fn consent(self: &Rc<Self>, title: &str, text: &str, answers: &[&str]) -> usize {
        let choices = answers.iter().map(|answer| Choice::new(*answer, "")).collect();
        let mut panel = Panel::new(title).of(Owner::Consent).choosing(choices);
        let role = |line: &str| if line.trim_start().starts_with("! ") { Role::Warning } else { Role::Text };
        panel.body = text.lines().map(|line| (role(line), line.into())).collect();
        self.choose(panel).await.unwrap_or(0)
    }
}
