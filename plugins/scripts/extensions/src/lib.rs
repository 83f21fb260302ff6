//! Runs one of pi's extensions in QuickJS, or in Node.js if it needs that.
//!
//! This side only passes JSON and bytes between the contract and JavaScript. What pi's API, its packages and Node's
//! modules mean is in `js/`.

mod calls;
mod fault;
mod json;
mod modules;
mod node;
mod realm;
mod waits;
mod watchdog;

use pinion_sdk::concurrent::spawn;
use pinion_sdk::service::{self, Mail, Service};
use pinion_sdk::tool::{Failure, Result};
use realm::Realm;

struct Extensions;

impl Service for Extensions {
    async fn run() -> Result<()> {
        let (realm, mut failures) = Realm::start(calls::answer).map_err(Failure)?;
        let serving = async {
            while let Some(mail) = service::next().await {
                if let Mail::Request(request) = mail {
                    spawn(realm.clone().serve(request)).detach();
                }
            }
        };
        tokio::select! {
            biased;
            Some(reason) = failures.recv() => Err(Failure(reason)),
            () = serving => Ok(()),
        }
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), service: Extensions }
