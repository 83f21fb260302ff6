//! A run with nobody to steer. A plugin can take it from one session to another.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;

use futures::StreamExt;
use pinion::agent::{Listener, Outcome};
use pinion::runtime::access::Step;
use pinion::{AgentSession, NextSession, Options, Result, StepAction, StepRequest};
use pinion_console::signals::{self, Stop};
use pinion_rpc::Typed;
use tokio::sync::{Mutex, mpsc};

use crate::prompts::{Prompt, Series, run_all, until_stopped};

/// How a series of prompts ended. It breaks off with an exit code at a signal, or if stdout is closed.
type Ending = ControlFlow<ExitCode, Series>;

/// The open session, and what is still to do.
pub struct Run {
    session: RefCell<Arc<AgentSession>>,
    steps: RefCell<mpsc::UnboundedReceiver<StepRequest>>,
    /// What plugins have entered. It goes before the user's next prompt.
    entered: RefCell<VecDeque<Prompt>>,
    /// A change of session holds this lock.
    switching: Mutex<()>,
}

impl Run {
    /// Opens the first session.
    pub fn open(options: Options) -> Result<Self> {
        let (sender, steps) = mpsc::unbounded_channel();
        let session = Arc::new(AgentSession::open(Options { steps: Some(sender), ..options })?);
        Ok(Self {
            session: session.into(),
            steps: steps.into(),
            entered: RefCell::default(),
            switching: Mutex::new(()),
        })
    }

    /// The session that is open now.
    pub fn session(&self) -> Arc<AgentSession> {
        self.session.borrow().clone()
    }

    /// Runs the prompts until `stop`, and closes the last session. `listener` gets the events of each.
    pub async fn finish(&self, prompts: Vec<Prompt>, listener: Listener, stop: &Stop) -> anyhow::Result<Ending> {
        self.session().agent().subscribe(listener.clone());
        let working = async {
            let series = self.run_prompts(prompts, stop).await;
            let closed = self.session().close().await;
            series.and_then(|series| closed.map(|()| series))
        };
        let steps = futures::stream::poll_fn(|context| self.steps.borrow_mut().poll_recv(context));
        let series = tokio::select! {
            series = working => series?,
            () = steps.for_each_concurrent(None, |request| self.take_step(request, &listener)) => {
                unreachable!("the session holds the sender")
            }
        };
        Ok(stop.borrow().map_or(ControlFlow::Continue(series), |code| ControlFlow::Break(code.into())))
    }

    async fn run_prompts(&self, prompts: Vec<Prompt>, stop: &Stop) -> Result<Series> {
        let (mut series, mut prompts) = (Series::default(), prompts.into_iter());
        loop {
            drop(self.switching.lock().await);
            let is_over = series.limit.is_some() || series.last.as_ref().is_some_and(Outcome::is_cut_short);
            let next = self.entered.borrow_mut().pop_front().or_else(|| prompts.next());
            let (Some(prompt), session) = (next.filter(|_| !is_over), self.session()) else { return Ok(series) };
            let ran = until_stopped(&session, run_all(&session, vec![prompt]), signals::stopped(stop)).await;
            let Some(Series { last, limit }) = ran.transpose()? else { return Ok(series) };
            series = Series { last: last.or(series.last), limit };
        }
    }

    async fn take_step(&self, StepRequest { action, done }: StepRequest, listener: &Listener) {
        let step = match action {
            StepAction::Take(step) => step,
            StepAction::Navigate(to) => {
                let moved = self.session().navigate(&to.entry, to.summary.into()).await;
                _ = done.send(moved.map(drop).map_err(|error| error.to_string()));
                return;
            }
        };
        _ = done.send(match (NextSession::of_step(&step), step) {
            (Some(next), _) => self.switch(next, listener).await.map_err(|error| error.to_string()),
            (None, Step::Enter(message)) => {
                let typed = Typed::not_by_user(message);
                self.entered.borrow_mut().push_back(Prompt::Typed(typed));
                Ok(())
            }
            // The run ends by itself.
            _ => Ok(()),
        });
    }

    async fn switch(&self, next: NextSession, listener: &Listener) -> Result<()> {
        let _switching = self.switching.lock().await;
        let session = self.session().switch(next).await?;
        session.agent().subscribe(listener.clone());
        self.session.replace(Arc::new(session));
        Ok(())
    }
}
