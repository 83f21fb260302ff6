//! Which of a policy's commands have a process alive, and what the sandbox has refused them.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;

use crate::connection::Sandbox;
use crate::{Lease, Permission};

const MAX_NOTES: usize = 10;
const MAX_LABEL_CHARS: usize = 300;
/// File times come from a coarser clock than this process reads.
pub(crate) const CLOCK_SLACK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Activity {
    state: Mutex<State>,
    command_ended: Notify,
}

#[derive(Default)]
struct State {
    /// The newest comes last.
    running: Vec<Weak<RunningCommand>>,
    /// The start and the end of each command that has ended since the workspace was last checked.
    ended: Vec<(SystemTime, SystemTime)>,
    sandboxes: Vec<Weak<Sandbox>>,
    /// What the user has refused since the last command began, so that a program's retries do not ask again.
    denied: Vec<Permission>,
    notes: Vec<String>,
}

/// A command, from its start until the last process that it started has ended.
pub(crate) struct RunningCommand {
    pub label: String,
    /// What the user has allowed for this command alone.
    pub leases: Mutex<Vec<Lease>>,
    started: SystemTime,
    activity: Arc<Activity>,
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        self.activity.state.lock().unwrap().ended.push((self.started, SystemTime::now()));
        self.activity.command_ended.notify_waiters();
    }
}

impl Activity {
    pub fn start_command(self: &Arc<Self>, text: &str) -> Arc<RunningCommand> {
        let label = text.chars().take(MAX_LABEL_CHARS).collect();
        let (leases, started, activity) = (Mutex::default(), SystemTime::now(), self.clone());
        let command = Arc::new(RunningCommand { label, leases, started, activity });
        let mut state = self.state.lock().unwrap();
        state.running.retain(|command| command.strong_count() > 0);
        state.running.push(Arc::downgrade(&command));
        state.denied.clear();
        command
    }

    /// The oldest comes first.
    pub fn running(&self) -> Vec<Arc<RunningCommand>> {
        self.state.lock().unwrap().running.iter().filter_map(Weak::upgrade).collect()
    }

    /// The times at which a command was alive, since the last call.
    pub fn take_busy_times(&self) -> Vec<(SystemTime, SystemTime)> {
        let open: Vec<_> = self.running().iter().map(|command| (command.started, SystemTime::now())).collect();
        [open, std::mem::take(&mut self.state.lock().unwrap().ended)].concat()
    }

    pub fn add_sandbox(&self, sandbox: &Arc<Sandbox>) {
        let mut state = self.state.lock().unwrap();
        state.sandboxes.retain(|sandbox| sandbox.strong_count() > 0);
        state.sandboxes.push(Arc::downgrade(sandbox));
    }

    /// Kills every command. Returns how many there were.
    pub fn stop(&self) -> usize {
        let (count, sandboxes) = (self.running().len(), std::mem::take(&mut self.state.lock().unwrap().sandboxes));
        sandboxes.iter().filter_map(Weak::upgrade).for_each(|sandbox| sandbox.stop());
        count
    }

    pub async fn until_idle(&self) {
        loop {
            let ended = self.command_ended.notified();
            if self.running().is_empty() {
                return;
            }
            ended.await;
        }
    }

    pub fn deny(&self, permission: Permission) {
        self.state.lock().unwrap().denied.push(permission);
    }

    pub fn is_denied(&self, permission: &Permission) -> bool {
        self.state.lock().unwrap().denied.contains(permission)
    }

    /// Returns whether the note is new.
    pub fn note(&self, text: &str) -> bool {
        let notes = &mut self.state.lock().unwrap().notes;
        let is_new = notes.len() < MAX_NOTES && notes.iter().all(|note| note != text);
        notes.extend(is_new.then(|| text.into()));
        is_new
    }

    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().notes)
    }
}
