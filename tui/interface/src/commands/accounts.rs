//! `/login` and `/logout`.

use std::sync::Arc;

use anyhow::{Result, ensure};
use pinion::agent::async_trait;
use pinion::{Account, Models, Options, SignInUi};
use pinion_console::desktop;
use pinion_console::messages::{signed_out, switched_account};
use pinion_rpc::Command;
use pinion_widgets::{Choice, Editor, List, Role};
use tokio::sync::{Mutex, mpsc, watch};

use crate::config::actions::COPY;
use crate::session::Session;
use crate::state::{Panel, Reaction, Settings, Ui};

/// These providers come first in the list.
const WELL_KNOWN: [&str; 6] = ["anthropic", "openai", "google", "openrouter", "ollama", "llama.cpp"];
/// People search for a provider by the names of its products.
const KNOWN_AS: [(&str, &str); 6] = [
    ("anthropic", "claude"),
    ("openai", "chatgpt"),
    ("openai-codex", "chatgpt"),
    ("google", "gemini"),
    ("xai", "grok"),
    ("amazon-bedrock", "aws"),
];
/// This provider plays a recording back, and has no account.
const REPLAY: &str = "replay";

/// Opens the models with no notices, since the session has given them all already.
fn open_models(settings: &Settings) -> pinion::Result<Models> {
    Models::open(&Options { notices: Arc::new(drop), ..settings.options() })
}

/// Asks for a provider. The inner `None` stands for a server that is not known yet.
pub async fn pick_provider(ui: &Ui, intro: (Role, String), first: Option<&str>) -> Result<Option<Option<String>>> {
    let mut accounts = open_models(&ui.settings)?.registry().accounts();
    accounts.retain(|account| account.provider != REPLAY);
    let rank = |account: &Account| WELL_KNOWN.iter().position(|name| *name == account.provider).unwrap_or(usize::MAX);
    accounts.sort_by_key(|account| (!account.is_wanted, rank(account), account.provider.clone()));
    let choice = |account: &Account| {
        let way = match account {
            Account { is_server: true, .. } => "local or self-hosted server",
            Account { has_sign_in: true, .. } => "sign in, or use an API key",
            _ => "an API key",
        };
        let aside = account.source.clone().filter(|_| account.is_wanted).unwrap_or_default();
        let known_as = KNOWN_AS.iter().find(|(provider, _)| *provider == account.provider).map_or("", |(_, it)| it);
        let keywords = format!("{} {known_as} {}", account.provider, if account.is_server { "local" } else { "" });
        Choice { aside, keywords, ..Choice::new(&account.provider, way) }
    };
    let mut listed: Vec<_> = accounts.iter().map(|account| (choice(account), Some(account.provider.clone()))).collect();
    let after_known = accounts.iter().take_while(|account| account.is_wanted || rank(account) < usize::MAX).count();
    let other = Choice::new("another server", "any OpenAI-compatible server");
    listed.insert(after_known, (Choice { keywords: "another server local custom".into(), ..other }, None));
    let (choices, providers): (_, Vec<_>) = listed.into_iter().unzip();
    let place = providers.iter().position(|provider| first.is_some() && provider.as_deref() == first);
    let panel = Panel::new("Choose a provider").saying(intro.0, intro.1).searching(List::new(choices), "");
    Ok(ui.dialogs.choose(panel.selecting(place)).await.map(|index| providers[index].clone()))
}

/// Signs in or saves a key. Returns the provider's id, or `None` if the user broke off.
pub async fn log_in_to(ui: &Ui, provider: Option<String>) -> Result<Option<String>> {
    let models = open_models(&ui.settings)?;
    let Some(provider) = provider else { return add_server(ui, &models).await };
    let known = models.registry().account(&provider)?;
    let reference = match provider.split_once(':') {
        Some((_, name)) => Some(format!("{}:{name}", known.provider)),
        None => pick_account(ui, &known).await,
    };
    let (Some(reference), Account { provider, has_sign_in, is_server, other_accounts, .. }) = (reference, known) else {
        return Ok(None);
    };
    if other_accounts.iter().any(|name| reference.eq_ignore_ascii_case(&format!("{provider}:{name}"))) {
        return Ok(models.registry().switch_account(&reference).await.map(|()| Some(provider))?);
    }
    if is_server {
        let panel = Panel::new(format!("Server URL for {provider}")).editing("", "Leave empty for the default");
        let Some(address) = ui.dialogs.ask(panel).await else { return Ok(None) };
        models.registry().save_server(&provider, Some(address.trim()).filter(|address| !address.is_empty()))?;
    }
    let ways = ["Sign in with a browser", "Sign in on another device", "Use an API key"];
    let way = if has_sign_in { ui.dialogs.choose(Panel::new(&provider).listing(&ways)).await } else { Some(2) };
    let is_done = match way {
        Some(2) => ask_for_key(ui, &reference, is_server).await?,
        Some(way) => sign_in(ui, &models, &reference, way == 1).await?,
        None => false,
    };
    Ok(is_done.then_some(provider))
}

/// Returns `PROVIDER:ACCOUNT`, or only the provider for the account in use. It asks only if an account is saved.
async fn pick_account(ui: &Ui, Account { provider, account, other_accounts, .. }: &Account) -> Option<String> {
    if account.is_none() && other_accounts.is_empty() {
        return Some(provider.clone());
    }
    let current = account.iter().map(|name| Choice::new(name, "in use; log in again"));
    let others = other_accounts.iter().map(|name| Choice::new(name, "switch to it"));
    let choices = current.chain(others).chain([Choice::new("Add an account", "")]).collect();
    let chosen = ui.dialogs.choose(Panel::new(format!("Accounts for {provider}")).choosing(choices)).await?;
    let name = match chosen.checked_sub(account.iter().len()).map(|index| other_accounts.get(index)) {
        None => return Some(provider.clone()),
        Some(Some(saved)) => saved.clone(),
        Some(None) => ui.dialogs.ask(Panel::new("Name the new account").editing("", "For example: work")).await?,
    };
    Some(format!("{provider}:{}", name.trim()))
}

async fn add_server(ui: &Ui, models: &Models) -> Result<Option<String>> {
    let (mut address, mut name, mut problem) = <(String, String, String)>::default();
    loop {
        let asking = |title| Panel::new(title).saying(Role::Error, &problem);
        let panel = asking("Server URL").editing(&address, "http://localhost:8000/v1");
        let Some(typed) = ui.dialogs.ask(panel).await else { return Ok(None) };
        address = typed.trim().into();
        let panel = asking("Provider name").editing(&name, "local");
        let Some(typed) = ui.dialogs.ask(panel).await else { return Ok(None) };
        name = Some(typed.trim()).filter(|name| !name.is_empty()).unwrap_or("local").into();
        // A known provider's name is refused, or its key would go to this address from now on.
        if models.registry().account(&name).is_ok_and(|account| !account.is_server) {
            problem = format!("A provider named {name} already exists. Choose another name.");
        } else if let Err(error) = models.registry().save_server(&name, Some(&address)) {
            problem = error.to_string();
        } else {
            return Ok(ask_for_key(ui, &name, true).await?.then_some(name));
        }
    }
}

async fn ask_for_key(ui: &Ui, provider: &str, is_optional: bool) -> Result<bool> {
    let models = open_models(&ui.settings)?;
    let has_one = models.registry().account(provider)?.problem.is_none() && !provider.contains(':');
    let placeholder = match () {
        () if is_optional => "Leave empty if the server needs no key",
        () if has_one => "Leave empty to keep the current key",
        () => "Paste it here",
    };
    let about = "Saved in auth.json, which only you can read. The sandbox hides it from the agent.";
    let panel = Panel::new(format!("API key for {provider}")).saying(Role::Muted, about);
    match ui.dialogs.ask(panel.typing(Editor::secret(), placeholder)).await {
        Some(key) if key.trim().is_empty() && (is_optional || has_one) => Ok(true),
        Some(key) => Ok(models.registry().save_key(provider, &key).await.map(|()| true)?),
        None => Ok(false),
    }
}

struct SignIn {
    /// The page, and the code for it.
    page: watch::Sender<(String, Option<String>)>,
    pasted: Mutex<mpsc::UnboundedReceiver<String>>,
}

#[async_trait]
impl SignInUi for SignIn {
    fn visit(&self, url: &str, code: Option<&str>) {
        self.page.send_replace((url.into(), code.map(Into::into)));
    }

    async fn pasted(&self) -> Option<String> {
        self.pasted.lock().await.recv().await
    }
}

async fn sign_in(ui: &Ui, models: &Models, provider: &str, is_elsewhere: bool) -> Result<bool> {
    let ((page, mut pages), (paste, pasted)) = (watch::channel(Default::default()), mpsc::unbounded_channel());
    let sign_in_ui = SignIn { page, pasted: pasted.into() };
    let mut signing_in = std::pin::pin!(models.sign_in(provider, &sign_in_ui, is_elsewhere));
    let panel = Panel::new(format!("Sign in to {provider}")).saying(Role::Muted, "Contacting the provider…");
    let mut dialog = ui.dialogs.show(panel.waiting().with_key(COPY, "copies the URL"));
    loop {
        tokio::select! {
            done = &mut signing_in => return Ok(done.map(|()| true)?),
            Ok(()) = pages.changed() => {
                let ((url, code), mut panel) = (pages.borrow().clone(), dialog.panel());
                let task = code.as_ref().map_or("Sign in on this page:".into(), |code| format!("Enter the code {code} on this page:"));
                if !is_elsewhere {
                    desktop::open(&url);
                }
                panel.body = vec![(Role::Text, task), (Role::MdLink, url)];
                panel.input = code.is_none().then(Editor::one_line);
                panel.placeholder = "If the browser cannot reach this machine, paste the URL it redirects to".into();
            }
            answer = dialog.next(&[]) => match answer {
                Reaction::Cancelled => return Ok(false),
                Reaction::Confirmed if !dialog.typed().trim().is_empty() => _ = paste.send(dialog.typed()),
                Reaction::Action(_) => ui.copy(pages.borrow().0.clone()),
                _ => {}
            },
        }
    }
}

pub async fn login(ui: &Ui, session: &Session, provider: &str) -> Result<()> {
    session.ensure_local("/login")?;
    let provider = match provider {
        "" => pick_provider(ui, (Role::Text, String::new()), None).await?,
        named => Some(Some(named.into())),
    };
    let Some(provider) = provider else { return Ok(()) };
    let Some(provider) = log_in_to(ui, provider).await? else { return Ok(()) };
    session.command(Command::Reload).await?;
    let account = open_models(&ui.settings)?.registry().account(&provider)?;
    let saved =
        if account.other_accounts.is_empty() { format!("Saved for {provider}.") } else { switched_account(&account) };
    ui.events.info(format!("{saved} /model {provider} lists its models."));
    Ok(())
}

pub async fn logout(ui: &Ui, session: &Session, provider: &str) -> Result<()> {
    session.ensure_local("/logout")?;
    let (models, mut provider) = (open_models(&ui.settings)?, provider.to_owned());
    if provider.is_empty() {
        let references = |Account { provider, account, other_accounts, .. }| match other_accounts.is_empty() {
            true => Vec::from_iter(account.map(|_| provider)),
            false => account.into_iter().chain(other_accounts).map(|name| format!("{provider}:{name}")).collect(),
        };
        let stored: Vec<_> = models.registry().accounts().into_iter().flat_map(references).collect();
        ensure!(
            !stored.is_empty(),
            "No saved credentials. If a key is in the environment or in models.json, remove it there."
        );
        let panel = Panel::new("Log out of").listing(&stored);
        let Some(index) = ui.dialogs.choose(panel).await else { return Ok(()) };
        provider = stored[index].clone();
    }
    ui.events.info(signed_out(&provider, models.registry().sign_out(&provider).await?));
    Ok(session.command(Command::Reload).await.map(drop)?)
}
