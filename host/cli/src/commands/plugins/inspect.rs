use openclaw_core::PluginDetails;
use openclaw_gateway::control::ControlClient;
use openclaw_manifest::Paths;

use crate::Outcome;
use crate::output::{self, Format, one_line};
use crate::session::{self, Answer};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openclaw plugin inspect notes")]
pub struct Args {
    id: String,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, paths: &Paths) -> Outcome {
        self.format.show(&session::client(paths).await?.inspect(self.id).await.answer()?, describe);
        Ok(())
    }
}

fn describe(plugin: &PluginDetails) {
    super::list::describe(&plugin.summary);
    output::field("Code", plugin.folder.display());
    if let Some(data_dir) = &plugin.data_dir {
        output::field("Data", data_dir.display());
    }
    output::field("Log", plugin.log_file.display());
    match (plugin.sandboxed, &plugin.permissions) {
        (Some(false), _) => output::field("Permissions", "everything: the sandbox is off"),
        (_, Some(granted)) if granted.is_empty() => output::field("Permissions", "none"),
        (_, Some(granted)) => output::field("Permissions", granted.words().join(" ")),
        (_, None) => {}
    }
    if let Some(config) = &plugin.config {
        output::field("Config", format_args!("{config:#}"));
    }
    let offered = &plugin.registrations;
    let lists: [(&str, Vec<&str>); 4] = [
        ("Services", offered.background.iter().map(String::as_str).collect()),
        ("Routes", offered.routes.iter().map(|route| &*route.path).collect()),
        ("Methods", offered.methods.iter().map(|method| &*method.name).collect()),
        ("Programs", offered.programs.iter().map(|program| &*program.name).collect()),
    ];
    for (label, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
        output::field(label, one_line(&names.join(", ")));
    }
    for note in &offered.notes {
        output::field("Note", one_line(note));
    }
    for warning in &plugin.warnings {
        output::field("Warning", warning);
    }
    for tool in &plugin.registrations.tools {
        let optional = if tool.optional { " (optional)" } else { "" };
        let description = tool.description.as_deref().unwrap_or_default();
        output::line(format_args!("\n{}", one_line(&format!("{}{optional}: {description}", tool.name))));
        let required = tool.input_schema["required"].as_array();
        for (name, schema) in tool.input_schema["properties"].as_object().into_iter().flatten() {
            let is_required = required.is_some_and(|names| names.iter().any(|required| required == name));
            let label = format!("{name}{}", if is_required { "" } else { "?" });
            let words = ["type", "description"].map(|key| schema[key].as_str());
            output::field(&one_line(&label), words.into_iter().flatten().collect::<Vec<_>>().join(", "));
        }
    }
}
