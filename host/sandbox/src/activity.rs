//! Which of a policy's commands have a process alive, and what the user has refused them.

use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use tokio::sync::Notify;

use crate::connection::Sandbox;
use crate::permission::{Lease, Permission};

const MAX_LABEL_CHARS: usize = 300;

#[derive(Default)]
pub(crate) struct Activity {
    /// The commands that may still be running, with the newest last.
    running: Mutex<Vec<Weak<RunningCommand>>>,
    /// The start and the end of each command that has ended since the workspace was last checked.
    pub ended: Mutex<Vec<(SystemTime, SystemTime)>>,
    sandboxes: Mutex<Vec<Weak<Sandbox>>>,
    /// What the user has refused since the last command began, so that a program's retries do not ask again.
    pub denied: Mutex<Vec<Permission>>,
    command_ended: Notify,
}

/// A command, from its start until the last process that it started has ended.
pub(crate) struct RunningCommand {
    pub label: String,
    /// What the user has allowed for this command alone.
    pub leases: Mutex<Vec<Lease>>,
    pub started: SystemTime,
    activity: Arc<Activity>,
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        self.activity.ended.lock().unwrap().push((self.started, SystemTime::now()));
        self.activity.command_ended.notify_waiters();
    }
}

impl Activity {
    pub fn start_command(self: &Arc<Self>, text: &str) -> Arc<RunningCommand> {
        let label = text.chars().take(MAX_LABEL_CHARS).collect();
        let (leases, started, activity) = (Mutex::default(), SystemTime::now(), self.clone());
        let command = Arc::new(RunningCommand { label, leases, started, activity });
        let mut running = self.running.lock().unwrap();
        running.retain(|command| command.strong_count() > 0);
        running.push(Arc::downgrade(&command));
        self.denied.lock().unwrap().clear();
        command
    }

    /// The running commands, with the oldest first.
    pub fn running(&self) -> Vec<Arc<RunningCommand>> {
        self.running.lock().unwrap().iter().filter_map(Weak::upgrade).collect()
    }

    pub fn add_sandbox(&self, sandbox: &Arc<Sandbox>) {
        let mut sandboxes = self.sandboxes.lock().unwrap();
        sandboxes.retain(|sandbox| sandbox.strong_count() > 0);
        sandboxes.push(Arc::downgrade(sandbox));
    }

    /// Kills every command. Returns how many there were.
    pub fn stop(&self) -> usize {
        let (count, sandboxes) = (self.running().len(), std::mem::take(&mut *self.sandboxes.lock().unwrap()));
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
}
