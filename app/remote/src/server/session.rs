//! One session's sandbox on the helper's machine, set up as a local session's is.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use pinion_backend::Local;
use pinion_config::{Config, Context, Variables};
use pinion_confinement::{CommandVariables, SandboxOptions, check_interrupted_sessions, secrets};
use pinion_default_sandbox::unconfined_launcher;
use pinion_endpoints::Programs;
use pinion_machine::{LocalMachine, Machine};
use pinion_models::Registry;
use pinion_rewind::LocalFiles;
use pinion_runtime::Notice;
use pinion_runtime::backend::Permissions;
use pinion_sandbox::{Approver, Launcher, Lease, Lifetime, Policy, SandboxRequest};
use pinion_secrets::Secrets;
use pinion_snapshot::Plan;
use tokio_util::sync::CancellationToken;

use super::uplink::{Outcome, Uplink, blocking, reply};
use crate::protocol::{Fault, News, Opened, Report, SandboxAction, Setup};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const UNTOLD_FILE: &str = "remote-warnings.txt";

pub(super) struct Session {
    pub user: Arc<User>,
    pub config: Config,
    pub policy: Arc<Policy>,
    pub machine: LocalMachine,
    pub backend: Local,
    pub unconfined: Local,
    /// Runs the commands in place of `backend`, if a sealed container stands in for the sandbox.
    pub sealed: Option<Local>,
    /// The policy that knows which of those commands are running.
    sealed_policy: Option<Arc<Policy>>,
    pub programs: Programs,
    /// The variables that commands get.
    pub variables: Variables,
    pub secrets: Secrets,
    pub files: Arc<LocalFiles>,
    /// The last plans that the client was shown.
    pub plans: Mutex<VecDeque<Arc<Plan>>>,
    leases: Mutex<HashMap<u64, Lease>>,
    /// How many secrets the client has, and the branch that it knows.
    told: Mutex<(usize, Option<String>)>,
}

/// The user at the client.
pub(super) struct User {
    uplink: Arc<Uplink>,
    session: u64,
    pub is_present: AtomicBool,
}

impl User {
    fn tell(&self, news: News) {
        self.uplink.send(&Report::Session(self.session, news));
    }
}

impl Approver for User {
    fn approve<'a>(&'a self, request: &'a SandboxRequest) -> BoxFuture<'a, Option<Lifetime>> {
        Box::pin(self.uplink.ask(self.session, request.clone()))
    }

    fn is_present(&self) -> bool {
        self.is_present.load(Ordering::Relaxed)
    }
}

impl Session {
    pub fn open(id: u64, setup: Setup, context: &Context, uplink: Arc<Uplink>) -> Result<(Arc<Self>, Opened), Fault> {
        let Setup { workspace, settings: [own, project], mode, more_folders, is_sealed } = setup;
        let user = Arc::new(User { uplink, session: id, is_present: false.into() });
        let warned = user.clone();
        let notices = Arc::new(move |notice| {
            if let Notice::Warning(text) = notice {
                warned.tell(News::Warning(text));
            }
        });
        let context = Context { cwd: workspace.clone(), notices, ..context.clone() };
        let config = Config::given(&context, workspace, &own, &project)?;
        let options = SandboxOptions { mode: Some(mode), more_folders, ..SandboxOptions::default() };
        check_interrupted_sessions(&context);
        let untold = context.agent_dir.join(UNTOLD_FILE);
        if let Ok(text) = fs::read_to_string(&untold).and_then(|text| fs::remove_file(untold).map(|()| text)) {
            context.warn(format!("An earlier session ended with nobody connected. {}", text.trim_end()));
        }
        let policy = options.policy(&context, &config)?;
        policy.set_approver(user.clone());

        // This machine may have keys of its own, which commands must not get either.
        let registry = Registry::load(&context, [], &[], &[])?;
        let CommandVariables { confined, unconfined, when_off, .. } =
            CommandVariables::new(&context, &registry, &config.settings.sandbox.env);
        let launcher = Launcher::new(policy.clone(), confined.clone(), context.warning_sink());
        let outside = |variables| unconfined_launcher(policy.workspace().into(), variables);
        let sealed = is_sealed.then(|| outside(confined.clone())).transpose()?;
        let sessions = context.agent_dir.join("sessions");
        let session = Arc::new(Self {
            backend: Local::new(launcher.with_env_when_off(when_off)),
            unconfined: Local::new(outside(unconfined)?),
            sealed_policy: sealed.as_ref().map(|launcher| launcher.policy().clone()),
            sealed: sealed.map(Local::new),
            programs: Programs::new(context.clone(), options, policy.clone()),
            secrets: secrets(&context, &config, &registry, &policy, &confined),
            variables: Variables::from_iter(confined),
            files: Arc::new(LocalFiles::new(&context, &config, &policy, &sessions, Path::new(&sessions))),
            machine: LocalMachine { context, policy: policy.clone() },
            plans: Mutex::default(),
            leases: Mutex::default(),
            told: Mutex::default(),
            user,
            config,
            policy,
        });
        session.secrets.load();
        session.tell_news();
        tokio::spawn(poll(Arc::downgrade(&session)));
        let opened = Opened {
            workspace: session.policy.workspace().into(),
            temp_dirs: [session.policy.private_temp().into(), session.policy.user_temp.clone()],
            variables: session.variables.texts().into_iter().collect(),
        };
        Ok((session, opened))
    }

    /// Ends the commands, and then checks what they have left.
    pub async fn close(&self) {
        self.stop_commands().await;
        self.set_aside_planted().await;
    }

    /// Closes the session when no client is left to warn. The next session gives the warning.
    pub async fn close_unheard(&self) {
        self.stop_commands().await;
        if let Some(warning) = self.machine.set_aside_planted().await {
            let file = File::options().create(true).append(true).open(self.machine.context.agent_dir.join(UNTOLD_FILE));
            _ = file.and_then(|mut file| writeln!(file, "{warning}"));
        }
    }

    async fn stop_commands(&self) {
        tokio::join!(self.machine.stop_commands(), self.stop_sealed_commands());
    }

    async fn stop_sealed_commands(&self) {
        OptionFuture::from(self.sealed_policy.as_ref().map(|policy| policy.stop_commands())).await;
    }

    async fn set_aside_planted(&self) {
        self.machine.set_aside_planted().await.into_iter().for_each(|warning| self.policy.warn(warning));
    }

    /// Sends the secrets that the client has yet to get. This has to come before any data that may hold one.
    pub fn share_secrets(&self) {
        let (count, _) = &mut *self.told.lock().unwrap();
        self.secrets.found_since(count).into_iter().for_each(|known| self.user.tell(News::Secrets(known)));
    }

    /// Sends new secrets, the sandbox's notes for the model, and a change of the branch.
    pub fn tell_news(&self) {
        self.share_secrets();
        self.policy.take_notes().into_iter().for_each(|note| self.user.tell(News::Note(note)));
        let (branch, (_, known)) = (self.machine.git_branch(), &mut *self.told.lock().unwrap());
        if std::mem::replace(known, branch.clone()) != branch {
            self.user.tell(News::Branch(branch));
        }
    }

    pub async fn on_sandbox(self: Arc<Self>, action: SandboxAction, cancelled: CancellationToken) -> Outcome {
        let (machine, policy) = (&self.machine, &*self.policy);
        match action {
            SandboxAction::SetMode(mode) => {
                if !policy.mode().is_within(mode) {
                    self.programs.limit(mode);
                }
                if mode.is_read_only() {
                    self.stop_sealed_commands().await;
                }
                return reply(&machine.set_mode(mode));
            }
            SandboxAction::Grants => return reply(&machine.grants()),
            SandboxAction::AllowWrite(path) => return reply(&machine.allow_write(&path)?),
            SandboxAction::Revoke(permission) => return reply(&machine.revoke(&permission)?),
            SandboxAction::ToWrite(path) => return reply(&policy.to_write(&path)?),
            SandboxAction::Request(lease, request) => {
                let asked = cancelled.run_until_cancelled(policy.request(request)).await;
                let answer = asked.ok_or_else(|| Fault::Failed("it was cancelled".into()))?;
                return reply(&answer.map(|kept| _ = self.leases.lock().unwrap().insert(lease, kept)));
            }
            SandboxAction::EndLease(lease) => _ = self.leases.lock().unwrap().remove(&lease),
            SandboxAction::Allow(permission) => machine.allow(permission)?,
            SandboxAction::OpenMentioned(typed) => machine.open_mentioned(&typed),
            SandboxAction::MakeGrantedFolder(permission) => policy.make_granted_folder(&permission),
            SandboxAction::PrepareForChanges => {
                machine.prepare_for_changes().await.unwrap_or_else(|it| policy.warn(format!("The sandbox {it}.")));
            }
            SandboxAction::SetAsidePlanted => self.set_aside_planted().await,
            SandboxAction::StopCommands => self.close().await,
        }
        reply(&())
    }
}

/// Tells of what changes between calls, such as a `.env` file that the user makes.
async fn poll(session: Weak<Session>) {
    while let Some(session) = session.upgrade() {
        blocking(move || {
            session.secrets.refresh();
            session.tell_news();
        })
        .await;
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
