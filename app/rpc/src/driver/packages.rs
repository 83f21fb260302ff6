//! Lists, reviews and installs packages on the session's machine. The client asks the user in between.

use pinion::inspection::{Inspection, read_plugin};
use pinion::packages::{Manager, Offer, Scope, wording};
use pinion::runtime::Capabilities;
use pinion::{AgentSession, Error, Result};

use super::Driver;
use crate::answer::{Answer, AskedRights};

fn manager(session: &AgentSession) -> Result<Manager> {
    Ok(Manager::new(session.options().places()?, pinion::builtin_manifests()))
}

fn failed(cause: impl ToString) -> Error {
    Error::Invalid(cause.to_string())
}

pub(super) fn list(session: &AgentSession) -> Result<Answer> {
    let (manager, mut missing, mut problems) = (manager(session)?, Vec::new(), Vec::new());
    for request in manager.project_requests().unwrap_or_default() {
        match request {
            Ok(request) => missing.extend(request.name),
            Err(cause) => problems.push(cause.to_string()),
        }
    }
    Ok(Answer::GetPackages { packages: manager.list().packages, missing, problems })
}

pub(super) fn set_enabled(session: &AgentSession, name: &str, scope: Option<Scope>, is_on: bool) -> Result<String> {
    manager(session)?.set_enabled(name, scope.filter(|scope| *scope == Scope::Project), is_on).map_err(failed)
}

pub(super) fn inspect(session: &AgentSession, path: &str) -> Result<Answer> {
    let path = session.options().resolve(path);
    let inspect =
        || Ok(Inspection::of(&path.to_string_lossy(), &read_plugin(&path).map_err(failed)?).map_err(failed)?.manifest);
    let manifest: Option<Result<_>> = (!pinion::names_scripts(&path)).then(inspect);
    let plugin = manifest.transpose()?.map(|it| AskedRights { asked: it.asked(), name: it.name });
    Ok(Answer::InspectPlugin { path: path.to_string_lossy().into(), plugin })
}

/// Each plugin's rights, and then those of the package's extensions.
fn asked_rights(offer: &Offer) -> Vec<AskedRights> {
    let plugins = offer.plugins.iter().map(|it| (it.manifest.name.clone(), it.manifest.asked()));
    let all = plugins.chain([(offer.name.clone(), offer.script_rights.asked())]);
    all.map(|(name, asked)| AskedRights { name, asked }).collect()
}

impl Driver {
    pub(super) async fn review_package(
        &self,
        session: &AgentSession,
        source: &str,
        is_projects: bool,
    ) -> Result<Answer> {
        let (manager, mut interrupted) = (manager(session)?, self.interrupted.subscribe());
        let request = if is_projects {
            let mut requests = manager.project_requests().map_err(failed)?.into_iter().flatten();
            let unlisted = || failed(format!("The project lists no package {source:?} that is not installed."));
            requests.find(|request| request.name.as_deref() == Some(source)).ok_or_else(unlisted)?
        } else {
            manager.request(source, Scope::User, false).map_err(failed)?
        };
        let fetching = async {
            let mut offer = manager.offer(request, &drop).await.map_err(failed)?;
            pinion::try_extensions(&session.options(), &manager, &mut offer).await.map(|()| offer)
        };
        let offer = tokio::select! {
            offer = self.unless_ending(fetching) => offer??,
            _ = interrupted.changed() => return Err(pinion::agent::Error::Aborted.into()),
        };
        let (review_id, name, needs_consent) = (self.reviews_begun.get() + 1, offer.name.clone(), offer.needs_consent);
        let (review, rights) = (wording::review(&offer), asked_rights(&offer));
        self.reviews_begun.set(review_id);
        self.reviewed.replace(Some(offer));
        Ok(Answer::ReviewPackage { review_id, name, needs_consent, review, rights })
    }

    /// Only the very files that the user was shown are installed.
    pub(super) fn install_package(
        &self,
        session: &AgentSession,
        id: u64,
        granted: Option<Vec<Capabilities>>,
    ) -> Result<String> {
        let offer = self.reviewed.borrow_mut().take_if(|_| id == self.reviews_begun.get());
        let mut offer = offer.ok_or_else(|| failed("That review is out of date. Review the package again."))?;
        if let Some(granted) = granted {
            let asked = asked_rights(&offer);
            if granted.len() != asked.len() || granted.iter().zip(&asked).any(|(it, of)| !it.0.is_subset(&of.asked.0)) {
                return Err(failed(
                    "granted needs a list for each of the review's rights, with only what that asks for.",
                ));
            }
            let mut granted = granted.into_iter();
            offer.plugins.iter_mut().zip(&mut granted).for_each(|(plugin, granted)| plugin.granted = granted);
            granted.for_each(|granted| offer.script_rights.grant(granted));
        }
        manager(session)?.install(&offer).map_err(failed)?;
        Ok(wording::installed(&offer, false))
    }
}
