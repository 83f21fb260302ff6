//! Warns of dangerous combinations of capabilities.

use pinion_runtime::{Capabilities, Capability, Right};

/// Lists what capabilities allow together that none says alone, each as a sentence.
pub fn risks(held: &Capabilities) -> Vec<&'static str> {
    let has = |rights: &[Right]| held.0.iter().any(|one| rights.contains(&one.right));
    let (mut risks, reaches_network) = (Vec::new(), has(&[Right::Http, Right::Key]));
    let reads_session = held.covers(&Capability::new(Right::Session, "read"));
    if reaches_network && has(&[Right::Read]) {
        risks.push("It can read files and reach the network, so it could upload your files.");
    }
    if reaches_network && (reads_session || has(&[Right::Hooks, Right::Provider])) {
        risks.push("It can see the conversation and reach the network, so it could upload everything the agent reads.");
    }
    if reaches_network && has(&[Right::Write]) {
        risks.push("It can reach the network and write files, so it could plant code that you later run.");
    }
    if has(&[Right::Process, Right::Tools, Right::Endpoints]) {
        risks.push("A command or a tool can read files and use the network as far as the sandbox allows, whatever else you grant.");
    }
    if held.0.iter().any(Capability::steers) {
        risks.push("It can steer the agent, so its real limit is the sandbox that the agent's commands run in.");
    }
    risks
}
