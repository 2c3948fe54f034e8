//! Settles the model, the system prompt and the tools, with the hooks' help.

use std::time::Instant;

use genai::chat::Tool;
use openclaw_core::{OfferedTool, Outcome};
use openclaw_protocol::RpcError;
use serde_json::json;

use super::{Ending, Run, field};
use crate::models::Model;
use crate::workspace::{self, BootstrapFile};
use crate::{Message, Role};

const USUAL_SYSTEM_PROMPT: &str = "You are a helpful assistant. Use your tools where they help.";

pub(super) struct Prompt {
    pub model: Model,
    pub system: String,
    pub tools: Vec<Tool>,
    /// The only tools that may be called, if a hook has narrowed them.
    pub only: Option<Vec<String>>,
    /// How many of the run's messages come from earlier runs.
    pub earlier: usize,
}

impl Run {
    /// Stores the user's message. `None` if a guard blocks the run.
    pub(super) async fn prepare(&mut self) -> Result<Option<Prompt>, RpcError> {
        let model = self.resolve_model().await?;
        let files = self.bootstrap().await?;
        let mut state = json!({"prompt": self.input.message, "messages": self.messages});
        let prepared = self.fire("agent_turn_prepare", &state).await?;
        self.began = Some(Instant::now());
        let built = self.fire("before_prompt_build", &state).await?;

        let text = |outcome: &Outcome, name: &str| field::<String>(outcome, name).unwrap_or_default();
        let base = self.agent.system_prompt.clone().unwrap_or_else(|| USUAL_SYSTEM_PROMPT.to_owned());
        let system = paragraphs([
            text(&built, "prependSystemContext"),
            field(&built, "systemPrompt").unwrap_or_else(|| paragraphs([base, files])),
            text(&built, "appendSystemContext"),
        ]);
        let with_context = |message: String| {
            let [before, after] = ["prependContext", "appendContext"]
                .map(|name| paragraphs([text(&prepared, name), text(&built, name)]));
            paragraphs([before, message, after])
        };

        state["prompt"] = with_context(self.input.message.clone()).into();
        state["systemPrompt"] = system.as_str().into();
        let verdict = self.fire("before_agent_run", &state).await?;
        if verdict.stopped {
            (self.reply.ending, self.reply.reason) =
                (Ending::Blocked, field(&verdict, "message").or(verdict.reason));
            return Ok(None);
        }
        // The context is for this run alone, and is not stored.
        let stored = self.write(Message::new(Role::User, &self.input.message)).await?;
        let earlier = self.messages.len();
        self.messages.push(Message::new(Role::User, with_context(stored.content)));

        let mut offered = self.shared.host.tools(&self.caller).await;
        let only = built.result.contains_key("toolsAllow").then(|| {
            let allowed: Vec<String> = field(&built, "toolsAllow").unwrap_or_default();
            offered.retain(|tool| {
                allowed.iter().any(|name| name == "*" || name.replace('-', "_") == tool.name())
            });
            offered.iter().map(|tool| tool.name().to_owned()).collect()
        });
        Ok(Some(Prompt { model, system, tools: offered.iter().map(describe).collect(), only, earlier }))
    }

    async fn resolve_model(&self) -> Result<Model, RpcError> {
        let outcome = self.fire("before_model_resolve", &json!({"prompt": self.input.message})).await?;
        let find = |wanted: Option<&str>| Model::find(&self.settings, wanted, self.caller.agent());
        let usual = find(self.input.model.as_deref());
        let names_provider =
            |name: &str| name.split_once('/').is_some_and(|(it, _)| self.settings.providers.contains_key(it));
        find(Some(&match (
            field::<String>(&outcome, "providerOverride"),
            field::<String>(&outcome, "modelOverride"),
        ) {
            (None, None) => return usual,
            (None, Some(name)) if names_provider(&name) => name,
            (None, Some(name)) => format!("{}/{name}", usual?.provider_name),
            (Some(provider), None) => format!("{provider}/{}", usual?.name),
            (Some(provider), Some(name)) => format!("{provider}/{name}"),
        }))
    }

    /// The workspace's files, as text for the system prompt.
    async fn bootstrap(&self) -> Result<String, RpcError> {
        let folder = self.shared.host.paths().workspace();
        let files = workspace::bootstrap_files(&folder);
        let payload = json!({"bootstrapFiles": files, "workspaceDir": folder.to_string_lossy()});
        let outcome = self.fire("agent_bootstrap", &payload).await?;
        let files: Vec<BootstrapFile> = field(&outcome, "bootstrapFiles").unwrap_or(files);
        let present = files.iter().filter(|file| !file.missing && !file.content.trim().is_empty());
        Ok(paragraphs(present.map(|file| format!("## {}\n\n{}", file.name, file.content.trim()))))
    }
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.trim().is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn describe(offered: &OfferedTool) -> Tool {
    let mut schema = serde_json::Map::clone(offered.input_schema());
    // OpenAI refuses an object's schema that has none.
    schema.entry("properties").or_insert_with(|| json!({}));
    Tool::new(offered.name()).with_description(offered.description()).with_schema(schema.into())
}
