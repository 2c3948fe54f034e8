use openclaw_gateway::webhooks::{Delivery, WebhooksApiClient};
use openclaw_manifest::{Paths, Problem};

use crate::Outcome;
use crate::output::{self, Format};
use crate::session::{self, Answer};

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  openclaw webhooks list")]
pub enum Command {
    /// List the deliveries that some handler has yet to take
    #[command(after_help = "Example:\n  openclaw webhooks list github")]
    List {
        /// Only those of this webhook
        name: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Try the deliveries that have failed again
    #[command(after_help = "Example:\n  openclaw webhooks replay github")]
    Replay {
        /// Only those of this webhook
        name: Option<String>,
        /// Only the delivery with this id
        #[arg(long)]
        id: Option<String>,
    },
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let client = session::client(paths).await?;
        match self {
            Self::List { name, format } => {
                format.show(&client.list_webhooks(name).await.answer()?, |deliveries| describe(deliveries));
            }
            Self::Replay { name, id } => match (client.replay_webhooks(name, id.clone()).await.answer()?, id)
            {
                (0, Some(id)) => {
                    let problem = Problem::new(format!("there is no failed delivery `{id}`"));
                    return Err(problem.with_hint("`openclaw webhooks list` shows what there is").into());
                }
                (count, _) => {
                    output::note(format_args!("Queued {count} again, for `openclaw serve` to deliver"))
                }
            },
        }
        Ok(())
    }
}

fn describe(deliveries: &[Delivery]) {
    if deliveries.is_empty() {
        return output::note("No delivery is outstanding.");
    }
    let mut rows =
        vec![["WEBHOOK", "ID", "STATE", "RECEIVED", "FAILURES", "ERROR"].map(String::from).to_vec()];
    rows.extend(deliveries.iter().map(|delivery| {
        vec![
            delivery.name.clone(),
            delivery.id.clone(),
            delivery.state.name().to_owned(),
            format!("{:.0}", delivery.received_at),
            delivery.attempts.to_string(),
            delivery.error.as_deref().and_then(|error| error.lines().next()).unwrap_or_default().to_owned(),
        ]
    }));
    output::table(&rows);
}
