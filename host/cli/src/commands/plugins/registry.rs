//! One's account on a registry, and what it may decide there.

use std::io::{self, IsTerminal, Write};

use openclaw_manifest::{Context, Paths, Problem};
use openclaw_packages::registry::{Action, Credentials, Decision, Registry};

use crate::Outcome;
use crate::output::{self, Format, note};

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  openclaw plugin registry login")]
pub enum Command {
    /// Log in to a registry, making the account if it is new
    #[command(after_help = "Example:\n  openclaw plugin registry login http://127.0.0.1:18901")]
    Login(Login),
    /// Revoke the stored token
    #[command(after_help = "Example:\n  openclaw plugin registry logout")]
    Logout,
    /// List the uploads that wait for review, and your rejected ones
    #[command(after_help = "Example:\n  openclaw plugin registry reviews")]
    Reviews(Format),
    /// List an upload (admins only)
    #[command(after_help = "Example:\n  openclaw plugin registry approve notes@1.2.0")]
    Approve(Release),
    /// Turn an upload down, or take a release away (admins only)
    #[command(
        after_help = "Example:\n  openclaw plugin registry reject notes@1.2.0 --note 'Asks for too much'"
    )]
    Reject(Release),
    /// Keep a release from new installs; its exact version still installs
    #[command(after_help = "Example:\n  openclaw plugin registry yank notes@1.2.0")]
    Yank(Release),
    /// Undo a yank
    #[command(after_help = "Example:\n  openclaw plugin registry unyank notes@1.2.0")]
    Unyank(Release),
}

#[derive(clap::Args)]
pub struct Login {
    /// By default, the configured registry
    url: Option<String>,
    /// Asked for if not given. The password is always read from the prompt or stdin
    #[arg(long, visible_alias = "user")]
    name: Option<String>,
}

#[derive(clap::Args)]
pub struct Release {
    #[arg(value_name = "NAME@VERSION", value_parser = name_and_version)]
    release: (String, String),
    /// Why, for the author to read
    #[arg(long)]
    note: Option<String>,
}

fn name_and_version(text: &str) -> Result<(String, String), &'static str> {
    let (name, version) = text.split_once('@').ok_or("write it like my-plugin@1.0.0")?;
    Ok((name.to_owned(), version.to_owned()))
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        match self {
            Self::Login(login) => login.run(paths).await,
            Self::Logout => {
                let registry = Registry::configured(paths)?;
                registry.logout(paths).await?;
                note(format_args!("Logged out of {}", registry.url()));
                Ok(())
            }
            Self::Reviews(format) => reviews(paths, format).await,
            Self::Approve(release) => release.decide(paths, Action::Approve).await,
            Self::Reject(release) => release.decide(paths, Action::Reject).await,
            Self::Yank(release) => release.decide(paths, Action::Yank).await,
            Self::Unyank(release) => release.decide(paths, Action::Unyank).await,
        }
    }
}

impl Login {
    async fn run(self, paths: &Paths) -> Outcome {
        let registry =
            self.url.map_or_else(|| Registry::configured(paths), |url| Registry::at(paths, &url))?;
        let name = self.name.map_or_else(|| ask("Name", false), Ok)?.trim().to_owned();
        let mut credentials = Credentials { name, password: ask("Password", true)?, register: false };
        let mut account = registry.login(paths, &credentials).await?;
        if account.is_none() {
            note(format_args!("{} has no account yet; asking for one", credentials.name));
            if io::stdin().is_terminal() && ask("The password again", true)? != credentials.password {
                return Err(Problem::new("the passwords differ; no account was made").into());
            }
            credentials.register = true;
            account = registry.login(paths, &credentials).await?;
        }
        let account = account.ok_or_else(|| Problem::new("the registry did not make the account"))?;
        let role = if account.admin { ", an admin" } else { "" };
        note(format_args!("Logged in to {} as {}{role}", registry.url(), account.name));
        Ok(())
    }
}

/// At the prompt, or as the next line of stdin.
fn ask(what: &str, hidden: bool) -> Result<String, Problem> {
    let read = || {
        if io::stdin().is_terminal() {
            if hidden {
                return rpassword::prompt_password(format!("{what}: ")).map(Some);
            }
            write!(io::stderr(), "{what}: ")?;
        }
        io::stdin().lines().next().transpose()
    };
    let missing = || Problem::new(format!("no {} was given", what.to_lowercase()));
    let hint = "run it on a terminal, or give the name and the password as two lines of stdin";
    read()
        .context("cannot read the answer")?
        .filter(|line| !line.is_empty())
        .ok_or_else(|| missing().with_hint(hint))
}

async fn reviews(paths: &Paths, format: Format) -> Outcome {
    format.show(&Registry::configured(paths)?.reviews().await?, |releases| {
        if releases.is_empty() {
            note("Nothing is waiting for review.");
        }
        for release in releases {
            let package = &release.package;
            output::line(output::one_line(&format!(
                "{}@{} by {}, {}",
                package.name, package.version, release.publisher, release.status
            )));
            let details = [
                ("About", &package.description),
                ("Asks for", &package.permissions.join(" ")),
                ("Changes", &package.changelog),
            ];
            for (label, text) in details.into_iter().chain(release.note.as_ref().map(|note| ("Note", note))) {
                if !text.is_empty() {
                    output::field(label, text);
                }
            }
        }
    });
    Ok(())
}

impl Release {
    async fn decide(self, paths: &Paths, action: Action) -> Outcome {
        let ((name, version), decision) = (self.release, Decision { action, note: self.note });
        let release = Registry::configured(paths)?.decide(&name, &version, &decision).await?;
        note(format_args!("{name} {version} is now {}", release.status));
        Ok(())
    }
}
