//! `pinion auth`.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, bail};
use pinion::agent::async_trait;
use pinion::{Account, Models, SignInUi};
use pinion_console::messages::{signed_out, switched_account};
use pinion_console::{print_line, report, table};

use crate::flags::CommonFlags;

/// This is far more than any key or address takes.
const MAX_INPUT_BYTES: u64 = 64 << 10;

#[derive(Debug, clap::Args)]
#[command(mut_args(|arg| arg.global(true)))]
pub struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Sign in with an account, or save a key if the provider has no sign-in
    Login {
        /// Such as openai. Use openai:NAME to keep several accounts
        provider: String,

        /// Save an API key, read from a hidden prompt or from stdin
        #[arg(long)]
        api_key: bool,

        /// Do not open a browser. Use a device code if the provider has one
        #[arg(long, conflicts_with = "api_key")]
        no_browser: bool,
    },
    /// Switch to another saved account
    Switch {
        /// PROVIDER:NAME, or only the provider if it has two accounts
        account: String,
    },
    /// Remove a provider's key or sign-in from auth.json
    Logout {
        /// The provider, or PROVIDER:NAME for one of its accounts
        provider: String,
    },
    /// Show where each provider's credential comes from. Prints no secret and sends no request
    Status {
        /// Show only this provider, and fail if it cannot be used
        provider: Option<String>,

        /// Print one JSON object per provider
        #[arg(long)]
        json: bool,
    },
}

pub async fn run(args: Args) -> Result<()> {
    let models = Models::open(&args.common.options()?)?;
    match args.action {
        Action::Login { provider, api_key, no_browser } => {
            let account = models.registry().account(&provider)?;
            if account.has_sign_in && !api_key || no_browser {
                models.sign_in(&provider, &Terminal { opens_browser: !no_browser }, no_browser).await?;
            } else {
                models.registry().save_key(&provider, &read_key(&account.provider)?).await?;
            }
            Ok(print_line(&format!("Saved for {}.", account.provider))?)
        }
        Action::Switch { account } => {
            models.registry().switch_account(&account).await?;
            Ok(print_line(&switched_account(&models.registry().account(&account)?))?)
        }
        Action::Logout { provider } => {
            Ok(print_line(&signed_out(&provider, models.registry().sign_out(&provider).await?))?)
        }
        Action::Status { provider, json } => status(&models, provider.as_deref(), json),
    }
}

fn status(models: &Models, only: Option<&str>, as_json: bool) -> Result<()> {
    let accounts = match only {
        Some(provider) => vec![models.registry().account(provider)?],
        None => models.registry().accounts().into_iter().filter(|account| account.is_wanted).collect(),
    };
    if as_json {
        accounts.iter().try_for_each(|account| print_line(&serde_json::json!(account).to_string()))?;
    } else if accounts.is_empty() {
        print_line("No provider is set up. Set an API key in the environment, or run `pinion auth login PROVIDER`.")?;
    } else if only.is_none() || accounts[0].problem.is_none() {
        table(None, accounts.iter().map(|account| [account.provider.clone(), state(account)]))?;
    }
    match accounts.first().and_then(|account| account.problem.as_ref()).filter(|_| only.is_some()) {
        Some(problem) => bail!("{problem}"),
        None => Ok(()),
    }
}

fn state(Account { problem, source, account, other_accounts, .. }: &Account) -> String {
    let state = problem.clone().or(source.clone()).unwrap_or_default();
    let current = account.as_ref().map(|name| format!("account: {name}; ")).unwrap_or_default();
    if other_accounts.is_empty() {
        state
    } else {
        format!("{state} ({current}also saved: {})", other_accounts.join(", "))
    }
}

fn read_key(provider: &str) -> Result<String> {
    let key = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("Key for {provider} (not shown): ")),
        false => io::read_to_string(io::stdin().take(MAX_INPUT_BYTES)),
    };
    Ok(key.context("Cannot read the key")?.trim_start_matches('\u{feff}').into())
}

struct Terminal {
    opens_browser: bool,
}

#[async_trait]
impl SignInUi for Terminal {
    fn visit(&self, url: &str, code: Option<&str>) {
        report(&match code {
            Some(code) => format!("Open this page, and enter the code {code}:\n{url}"),
            None => format!(
                "Sign in on this page:\n{url}\nIf that browser cannot reach this machine, paste the URL it redirects to."
            ),
        });
        if self.opens_browser {
            pinion_console::desktop::open(url);
        }
    }

    async fn pasted(&self) -> Option<String> {
        typed_line().await
    }
}

/// Reads the next line of stdin that has anything on it.
pub async fn typed_line() -> Option<String> {
    let first_line = || io::stdin().lines().map_while(Result::ok).find(|line| !line.trim().is_empty());
    tokio::task::spawn_blocking(first_line).await.ok()?
}
