use openclaw_protocol::events::{EVENTS, Event};

use super::word;
use crate::Outcome;
use crate::output::{self, Format};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw hooks events")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Outcome {
        self.format.show(&EVENTS, |events| {
            let heading = ["Event", "Mode", "Deadline", "Also spelt"].map(String::from).to_vec();
            output::table(&[heading].into_iter().chain(events.iter().map(row)).collect::<Vec<_>>());
        });
        Ok(())
    }
}

fn row(event: &Event) -> Vec<String> {
    let variants = event.variants.iter().map(|(name, _)| name);
    let spellings: Vec<_> = event.spellings.iter().chain(variants).copied().collect();
    let mode = word(event.mode) + if event.guard { ", guard" } else { "" };
    vec![event.name.to_owned(), mode, format!("{:?}", event.timeout()), spellings.join(", ")]
}
