use std::io::{self, IsTerminal, Read};

use openclaw_manifest::{Context, Paths, Problem};
use openclaw_packages::Edit;

use super::terminal::Terminal;
use crate::Outcome;
use crate::output::{self, Format};

const LONGEST_SECRET: usize = 64 << 10;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  openclaw plugin config notes max_results=5\n  openclaw plugin config notes --secret API_KEY"
)]
pub struct Args {
    id: String,
    /// Values to store, typed by the plugin's schema; a key may be dotted
    #[arg(value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// Remove a stored value or secret
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
    /// Store a config key or an environment variable, read from stdin or a hidden prompt
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let terminal = Terminal::new(paths);
        let packages = terminal.packages();
        // Before a secret is typed in vain.
        let id = packages.id_of(&self.id)?;
        let mut edits: Vec<_> = self.unset.into_iter().map(Edit::Unset).collect();
        for setting in &self.settings {
            // It is not quoted, since it may be a secret that was meant for `--secret`.
            let (key, text) = setting.split_once('=').ok_or_else(|| {
                Problem::new("a setting has no `=`").with_hint("write KEY=VALUE; a secret is read from stdin")
            })?;
            edits.push(Edit::Set { key: key.to_owned(), text: text.to_owned() });
        }
        if let Some(name) = self.secret {
            edits.push(Edit::Secret { value: read_secret(&name)?, name });
        }
        if !edits.is_empty() {
            let made = packages.configure(&id, &edits).await?;
            terminal.done("Changed", made, "setting");
        }
        if edits.is_empty() || self.format.json {
            let variables = packages.secret_variables(&id)?;
            self.format.show(&packages.config(&id)?, |config| {
                let values: Vec<_> = config.as_object().into_iter().flatten().collect();
                for (key, value) in &values {
                    output::line(format_args!("{} = {value}", output::one_line(key)));
                }
                if !variables.is_empty() {
                    output::note(format_args!("Secret variables: {}", variables.join(", ")));
                } else if values.is_empty() {
                    output::note(format_args!("{id} has no config."));
                }
            });
        }
        Ok(())
    }
}

fn read_secret(name: &str) -> Result<String, Problem> {
    if name.contains('=') {
        return Err(Problem::new(
            "--secret takes only a name, since other users can see a command's arguments",
        )
        .with_hint("give the value on stdin or at the prompt"));
    }
    let text = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("{name}: ")),
        false => io::read_to_string(io::stdin().take(LONGEST_SECRET as u64 + 1)),
    };
    let text = text.context("cannot read the secret")?;
    match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
        _ if text.len() > LONGEST_SECRET => Err(Problem::new("the secret is longer than 64 KiB")),
        "" => Err(Problem::new("the secret is empty").with_hint("give it on stdin; --unset removes one")),
        secret if secret.contains('\0') => Err(Problem::new("the secret holds a NUL; save it as UTF-8")),
        secret => Ok(secret.to_owned()),
    }
}
