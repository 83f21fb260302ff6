//! `/login` and `/logout`.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use pinion::agent::async_trait;
use pinion::{Account, Models, Options, SignInUi};
use pinion_rpc::Command;
use pinion_tui::{Choice, Editor, List, Role};
use tokio::sync::{Mutex, mpsc, watch};

use crate::desktop;
use crate::modes::terminal::actions::COPY;
use crate::modes::terminal::app::{App, Chat};
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::outside;

/// These come first in the list.
const WELL_KNOWN: [&str; 6] = ["anthropic", "openai", "google", "openrouter", "ollama", "llama.cpp"];

/// The session has warned of all that there is to warn of.
fn open_models(app: &App) -> pinion::Result<Models> {
    Models::open(&Options { notices: Arc::new(drop), ..app.options() })
}

/// The inner `None` stands for a server that is not known yet.
pub async fn pick_provider(
    app: &Rc<App>,
    (role, intro): (Role, String),
    first: Option<&str>,
) -> Result<Option<Option<String>>> {
    let mut accounts = open_models(app)?.accounts();
    let rank = |account: &Account| WELL_KNOWN.iter().position(|name| *name == account.provider).unwrap_or(usize::MAX);
    accounts.sort_by_key(|account| (!account.is_wanted, rank(account), account.provider.clone()));
    let choice = |account: &Account| {
        let way = match account {
            Account { is_server: true, .. } => "a server of your own",
            Account { has_sign_in: true, .. } => "your account, or an API key",
            _ => "an API key",
        };
        Choice {
            aside: account.source.clone().filter(|_| account.is_wanted).unwrap_or_default(),
            ..Choice::new(&account.provider, way)
        }
    };
    let mut listed: Vec<_> = accounts.iter().map(|account| (choice(account), Some(account.provider.clone()))).collect();
    let after_known = accounts.iter().take_while(|account| account.is_wanted || rank(account) < usize::MAX).count();
    listed.insert(after_known, (Choice::new("another server", "any that speaks OpenAI's Chat Completions"), None));
    let (choices, providers): (_, Vec<_>) = listed.into_iter().unzip();
    let place = providers.iter().position(|provider| first.is_some() && provider.as_deref() == first);
    let panel = Panel::new("Choose a provider").saying(role, intro).searching(List::new(choices), "").selecting(place);
    Ok(app.choose(panel).await.map(|index| providers[index].clone()))
}

/// Returns the provider's id, or `None` if the user broke off.
pub async fn log_in_to(app: &Rc<App>, provider: Option<String>) -> Result<Option<String>> {
    let models = open_models(app)?;
    let Some(provider) = provider else { return add_server(app, &models).await };
    let Account { provider, has_sign_in, is_server, .. } = models.account(&provider)?;
    if is_server {
        let Some(address) = app
            .ask(Panel::new(format!("The address of {provider}")).editing("", "Enter alone keeps the usual one"))
            .await
        else {
            return Ok(None);
        };
        models.save_server(&provider, Some(address.trim()).filter(|address| !address.is_empty()))?;
    }
    let ways =
        ["Sign in with a browser", "Sign in on another device", "Use an API key"].map(|way| Choice::new(way, ""));
    let is_done =
        match if has_sign_in { app.choose(Panel::new(&provider).choosing(ways.into())).await } else { Some(2) } {
            Some(2) => ask_for_key(app, &provider, is_server).await?,
            Some(way) => sign_in(app, &models, &provider, way == 1).await?,
            None => false,
        };
    Ok(is_done.then_some(provider))
}

async fn add_server(app: &Rc<App>, models: &Models) -> Result<Option<String>> {
    let (mut address, mut name, mut problem) = <(String, String, String)>::default();
    loop {
        let asking = |title| Panel::new(title).saying(Role::Error, &problem);
        let Some(typed) = app.ask(asking("The server's address").editing(&address, "http://localhost:8000/v1")).await
        else {
            return Ok(None);
        };
        address = typed.trim().into();
        let Some(typed) = app.ask(asking("A name for it").editing(&name, "local")).await else { return Ok(None) };
        name = Some(typed.trim()).filter(|name| !name.is_empty()).unwrap_or("local").into();
        // Or its key would go to this address from now on.
        if models.account(&name).is_ok_and(|account| !account.is_server) {
            problem = format!("There is a provider {name} already. Choose another name.");
        } else if let Err(error) = models.save_server(&name, Some(&address)) {
            problem = error.to_string();
        } else {
            return Ok(ask_for_key(app, &name, true).await?.then_some(name));
        }
    }
}

async fn ask_for_key(app: &Rc<App>, provider: &str, is_optional: bool) -> Result<bool> {
    let models = open_models(app)?;
    let has_one = models.account(provider)?.problem.is_none();
    let placeholder = match () {
        () if is_optional => "Enter alone, if it needs none",
        () if has_one => "Enter alone keeps the one that it has",
        () => "Paste it here",
    };
    let about = "It is saved in auth.json, which only you can read and the sandbox hides.";
    let panel = Panel::new(format!("The API key for {provider}"))
        .saying(Role::Muted, about)
        .typing(Editor::secret(), placeholder);
    match app.ask(panel).await {
        Some(key) if key.trim().is_empty() && (is_optional || has_one) => Ok(true),
        Some(key) => Ok(models.save_key(provider, &key).await.map(|()| true)?),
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

async fn sign_in(app: &Rc<App>, models: &Models, provider: &str, is_elsewhere: bool) -> Result<bool> {
    let ((page, mut pages), (paste, pasted)) = (watch::channel(Default::default()), mpsc::unbounded_channel());
    let ui = SignIn { page, pasted: pasted.into() };
    let mut signing_in = std::pin::pin!(models.sign_in(provider, &ui, is_elsewhere));
    let panel = Panel::new(format!("Sign in to {provider}")).saying(Role::Muted, "Asking the provider…");
    let mut dialog = app.show(panel.waiting().with_key(COPY, "copies the address"));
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
                panel.placeholder = "If the browser cannot reach this machine, paste its last address".into();
            }
            answer = dialog.next(&[]) => match answer {
                Answer::Cancelled => return Ok(false),
                Answer::Confirmed if !dialog.typed().trim().is_empty() => _ = paste.send(dialog.typed()),
                Answer::Action(_) => outside::copy(app, pages.borrow().0.clone()),
                _ => {}
            },
        }
    }
}

pub async fn login(chat: &Chat, provider: &str) -> Result<()> {
    chat.ensure_near("/login")?;
    let provider = if provider.is_empty() {
        pick_provider(chat, (Role::Text, String::new()), None).await?
    } else {
        Some(Some(provider.into()))
    };
    if let Some(provider) = provider
        && let Some(provider) = log_in_to(chat, provider).await?
    {
        chat.command(Command::Reload).await?;
        chat.tell(format!("Saved for {provider}. /model {provider} lists its models."));
    }
    Ok(())
}

pub async fn logout(chat: &Chat, provider: &str) -> Result<()> {
    chat.ensure_near("/logout")?;
    let (models, mut provider) = (open_models(chat)?, provider.to_owned());
    if provider.is_empty() {
        let stored: Vec<_> = models.accounts().into_iter().filter(|account| account.is_stored).collect();
        ensure!(
            !stored.is_empty(),
            "auth.json holds nothing. A key from the environment or models.json has to be removed there."
        );
        let choices = stored.iter().map(|account| Choice::new(&account.provider, "")).collect();
        let Some(index) = chat.choose(Panel::new("Remove what is saved for").choosing(choices)).await else {
            return Ok(());
        };
        provider = stored[index].provider.clone();
    }
    chat.tell(crate::commands::auth::sign_out(&models, &provider).await?);
    Ok(chat.command(Command::Reload).await.map(drop)?)
}
