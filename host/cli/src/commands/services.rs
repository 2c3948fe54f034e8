use openclaw_core::ServiceSummary;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::Paths;

use crate::Outcome;
use crate::output::{self, Format, one_line};
use crate::session::{self, Answer};

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  openclaw services list")]
pub enum Command {
    /// List the services, with who provides and who uses each
    #[command(after_help = "Example:\n  openclaw services list --json")]
    List {
        #[command(flatten)]
        format: Format,
    },
}

impl Command {
    pub async fn run(self, paths: &Paths) -> Outcome {
        let Self::List { format } = self;
        let services = session::client(paths).await?.list_services().await.answer()?;
        format.show(&services, |services| {
            if services.is_empty() {
                output::note("No plugin provides or requires a service.");
            }
            services.iter().for_each(describe);
        });
        Ok(())
    }
}

fn describe(service: &ServiceSummary) {
    output::line(one_line(&service.name));
    for provider in &service.providers {
        let (plugin, offered) = (&provider.plugin, &provider.definition);
        let chosen = if service.chosen.as_ref() == Some(plugin) { ", chosen" } else { "" };
        let text = format!("{plugin} (v{}{chosen}): {}", offered.version, offered.methods.join(", "));
        output::field("Provider", one_line(&text));
    }
    for consumer in &service.consumers {
        let range = consumer.version.as_deref().unwrap_or("any version");
        let optional = if consumer.optional { ", optional" } else { "" };
        let served =
            consumer.provider.as_ref().map(|id| format!("served by {id}")).or(consumer.error.clone());
        let asks = one_line(&format!("{} ({range}{optional})", consumer.plugin));
        output::field("Consumer", format_args!("{asks}: {}", served.unwrap_or_default()));
    }
}
