//! Runs scripts with no session, to learn of the flags and providers that have to be known before there is one.

use std::sync::Arc;

use pinion_runtime::{Environment, Group, Services};
use pinion_sandbox::Policy;

use crate::loadout::Loadout;
use crate::{Options, confinement};

/// It blocks. The session will give the same warnings, and ask what there is to ask.
pub(crate) fn offers(options: &Options, loadout: &Loadout, policy: Arc<Policy>) -> Vec<Arc<Group>> {
    if loadout.plugins.scripts().next().is_none() {
        return Vec::new();
    }
    let probing = async {
        let (options, services) = (Options { ui: None, ..options.quiet() }, Services::new(|| {}));
        let environment = confinement::environment(&options, &loadout.config, &loadout.registry, policy);
        let (services_too, denials) = (Arc::downgrade(&services), Arc::new(|_: &str, _: &str| {}));
        services
            .keep(loadout.plugins.scripts(), &Arc::new(Environment { services: services_too, denials, ..environment }));
        services.scripts_ready().await;
        services.groups()
    };
    // The caller may be on a runtime's thread, where no other runtime can run.
    let run = || tokio::runtime::Builder::new_current_thread().enable_all().build().map(|it| it.block_on(probing));
    std::thread::scope(|threads| threads.spawn(run).join()).ok().and_then(Result::ok).unwrap_or_default()
}
