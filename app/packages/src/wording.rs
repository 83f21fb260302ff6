//! Describes packages: before the user decides on one, once it is installed, and in a list.

use pinion_runtime::Capabilities;

use crate::{Listed, Offer, OfferedPlugin, Scope, ScriptRights, State, TriedScript, inert_line};

/// Rights are never cut short. All else is, so that it cannot push them off the screen.
const MAX_TEXT_CHARS: usize = 300;
/// The warning that comes before any extension is loaded.
pub const EXTENSIONS_CAN: &str = "An extension can read the workspace and the conversation, add tools, block calls, \
    and change what the model sees. Anything else requires your approval.";

/// Lists what a package adds and asks for. Each line is inert, whatever the package says.
pub fn review(offer: &Offer) -> Vec<String> {
    let request = &offer.request;
    let scope = if request.scope == Scope::Project { "for this project" } else { "for all your projects" };
    let mut lines = vec![
        line(0, &format!("Package {}, {scope}", offer.name)),
        line(1, &format!("From {}", offer.request.source())),
    ];
    lines.extend(labelled("At", offer.revision.as_deref()));
    let of_kind = |folder| offer.resources.iter().filter_map(move |path| path.strip_prefix(folder));
    for (label, folder) in [("Skills:", "skills/"), ("Templates:", "prompts/"), ("Themes:", "themes/")] {
        lines.extend(labelled(label, of_kind(folder)));
    }
    lines.extend(labelled("Extensions:", offer.scripts.iter().map(String::as_str)));
    lines.extend(labelled("Skipped:", offer.skipped.iter().map(String::as_str)));
    let linked = "Anyone who can write to that file, including the agent, can run code with the plugin's permissions.";
    let warnings = [
        (!offer.scripts.is_empty(), EXTENSIONS_CAN),
        (offer.overrides_users, "In this project it overrides your user package of the same name."),
        (request.is_linked, linked),
        (
            of_kind("skills/").chain(of_kind("prompts/")).next().is_some(),
            "Skills and templates instruct the model, which may run any command that they suggest, inside the sandbox.",
        ),
    ];
    lines.extend(warnings.iter().filter(|(applies, _)| *applies).map(|(_, warning)| line(1, &format!("! {warning}"))));
    lines.extend(offer.plugins.iter().flat_map(|plugin| plugin_lines(plugin, offer.is_update())));
    lines.extend(offer.tried.iter().flat_map(script_lines));
    let ScriptRights { granted, withheld } = &offer.script_rights;
    lines.extend(rights_lines(granted, withheld, &Capabilities::default()));
    lines
}

fn script_lines(script: &TriedScript) -> Vec<String> {
    let engine = if script.has_process { "Node.js, in its own sandbox" } else { "QuickJS" };
    let verdict = match &script.failure {
        None => format!("It loads, and runs in {engine}."),
        Some(cause) => format!("It fails to load without its permissions: {}", shorten(cause, MAX_TEXT_CHARS)),
    };
    let mut lines = vec![String::new(), line(0, &format!("Extension {}", script.path)), line(1, &verdict)];
    lines.extend(labelled("Tools:", script.tools.iter().map(String::as_str)));
    lines.extend(labelled("Commands:", script.commands.iter().map(String::as_str)));
    lines
}

fn plugin_lines(plugin: &OfferedPlugin, is_update: bool) -> Vec<String> {
    let manifest = &plugin.manifest;
    let mut lines =
        vec![String::new(), line(0, &format!("Plugin {} {}", manifest.name, shorten(&manifest.version, 40)))];
    let additions = [
        labelled("Description:", Some(&*manifest.description).filter(|text| !text.trim().is_empty())),
        labelled("Tools:", manifest.tools.iter().map(|tool| &*tool.definition.name)),
        labelled("Commands:", manifest.commands.iter().map(|command| &*command.name)),
        labelled("Flags:", manifest.flags.iter().map(|flag| &*flag.name)),
        labelled("Hooks:", manifest.hooks.iter().map(String::as_str)),
        labelled("Model APIs:", manifest.providers.iter().map(|provider| &*provider.api)),
        labelled("Models:", manifest.models.iter().filter_map(|model| model.get("id")?.as_str())),
        labelled("Compaction strategies:", manifest.strategies.iter().map(|strategy| &*strategy.name)),
    ];
    lines.extend(additions.into_iter().flatten());
    if manifest.asked().0.is_empty() {
        lines.push(line(1, "It requests no capabilities: no files, no commands and no network."));
    }
    let new = if is_update { plugin.newly_asked.clone() } else { Capabilities::default() };
    lines.extend(rights_lines(&plugin.granted, &plugin.withheld(), &new));
    lines
}

fn rights_lines(granted: &Capabilities, withheld: &Capabilities, new: &Capabilities) -> Vec<String> {
    let mut lines = Vec::new();
    for (heading, capabilities) in [("Requested but not granted:", withheld), ("It can:", granted)] {
        lines.extend((!capabilities.0.is_empty()).then(|| line(1, heading)));
        lines.extend(capabilities.0.iter().map(|capability| {
            let mark = if new.0.contains(capability) { "NEW:" } else { "-" };
            line(2, &format!("{mark} {} ({capability})", capability.in_words()))
        }));
    }
    lines.extend(pinion_inspection::risks(granted).iter().map(|risk| line(1, &format!("! {risk}"))));
    lines
}

/// Joins items behind a label. Returns `None` if there are no items.
fn labelled<'a>(label: &str, items: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let items: Vec<_> = items.into_iter().collect();
    (!items.is_empty()).then(|| line(1, &format!("{label} {}", shorten(&items.join(", "), MAX_TEXT_CHARS))))
}

fn shorten(text: &str, max_chars: usize) -> String {
    inert_line(&pinion_types::one_line(text, max_chars))
}

fn line(depth: usize, text: &str) -> String {
    "  ".repeat(depth) + &inert_line(text)
}

/// Says what an install or an update did.
pub fn installed(offer: &Offer, sets_rights: bool) -> String {
    let name = &offer.name;
    let version = match &offer.plugins[..] {
        [plugin] => format!(" {}", shorten(&plugin.manifest.version, 40)),
        _ => String::new(),
    };
    let mut text = match offer.is_update() {
        _ if offer.is_up_to_date && !sets_rights => format!("{name}{version} is up to date."),
        _ if offer.is_up_to_date => format!("Updated the permissions of {name}."),
        _ if offer.request.is_linked => format!("Linked {name} to {}.", offer.request.source()),
        true => format!("Updated {name}{version}."),
        false => format!("Installed {name}{version}."),
    };
    for plugin in offer.plugins.iter().filter(|plugin| !plugin.withheld().0.is_empty()) {
        text += &format!(" Not granted to {}: {}.", plugin.manifest.name, plugin.withheld());
    }
    if !offer.script_rights.withheld.0.is_empty() {
        text += &format!(" Withheld: {}.", offer.script_rights.withheld);
    }
    if offer.is_disabled() {
        text += &format!(" It is disabled; run `pinion enable {name}` to enable it.");
    }
    text
}

/// Returns the tags that follow a package's name in a list, such as `[disabled]`.
pub fn notes(package: &Listed) -> String {
    let state = match package.state {
        State::Enabled => "",
        State::Disabled => "[disabled]",
        State::Changed => "[modified, not loaded]",
        State::Overridden => "[overridden by the project]",
        State::NeedsConsent => "[needs approval: pinion install -l]",
        State::Unlisted => "[no longer listed by the project]",
    };
    format!("{} {state}", if package.linked { "[linked]" } else { "" })
}
