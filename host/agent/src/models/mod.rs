//! Requests to model providers. The keys go no further than this module.

mod fault;
mod meter;

use std::fmt;
use std::time::Duration;

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, ChatStreamEvent, StopReason, StreamEnd};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use openclaw_manifest::{Api, DEFAULT_AGENT, Provider, Settings, nearest};
use openclaw_protocol::agent::Usage;
use openclaw_protocol::{ErrorKind, RpcError};
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use self::fault::Fault;
pub(crate) use self::meter::Meter;
pub use self::meter::Spending;
use crate::history::Call;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A provider that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MOST_REPLY_BYTES: usize = 4 << 20;
const BYTES_PER_TOKEN: usize = 4;

pub(crate) struct Model {
    pub provider_name: String,
    pub name: String,
    pub provider: Provider,
}

pub(crate) struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    pub truncated: bool,
    pub usage: Usage,
}

impl Model {
    /// The `provider/model` that is `wanted`, or else the agent's own.
    pub fn find(settings: &Settings, wanted: Option<&str>, agent: &str) -> Result<Self, RpcError> {
        let invalid = |message: String| RpcError::new(ErrorKind::InvalidConfig, message);
        let configured = |agent: &str| settings.agents.get(agent)?.model.as_deref();
        let reference = wanted.or(configured(agent)).or(configured(DEFAULT_AGENT)).ok_or_else(|| {
            invalid(format!("no model is configured for agent `{agent}`")).with_hint(
                "add to openclaw.yaml, for example:\n  agents: { default: { model: openai/gpt-4o-mini } }\n  \
                 models: { providers: { openai: { apiKey: \"${OPENAI_API_KEY}\" } } }",
            )
        })?;
        let (provider_name, name) = reference.split_once('/').ok_or_else(|| {
            invalid(format!("the model `{reference}` names no provider"))
                .with_hint("write it like openai/gpt-4o-mini")
        })?;
        let provider = settings.providers.get(provider_name).ok_or_else(|| {
            let hint = match nearest(provider_name, settings.providers.keys().map(String::as_str)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("add models.providers.{provider_name} to openclaw.yaml, with its apiKey"),
            };
            invalid(format!("no model provider `{provider_name}` is configured")).with_hint(hint)
        })?;
        let provider = provider.clone().map_err(|problem| problem.into_error(ErrorKind::InvalidConfig))?;
        Ok(Self { provider_name: provider_name.to_owned(), name: name.to_owned(), provider })
    }

    fn target(&self) -> Result<ServiceTarget, Fault> {
        let mut url = reqwest::Url::parse(&self.provider.base_url)
            .map_err(|error| Fault::Unusable(format!("its baseUrl is no URL: {error}")))?;
        // Both APIs are under /v1, which people leave out as often as not.
        let path = Some(url.path().trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/v1");
        url.set_path(&format!("{path}/"));
        let adapter = match self.provider.api {
            Api::OpenAi => AdapterKind::OpenAI,
            Api::Anthropic => AdapterKind::Anthropic,
        };
        Ok(ServiceTarget {
            endpoint: Endpoint::from_owned(url.as_str()),
            auth: AuthData::from_single(&self.provider.api_key),
            model: ModelIden::new(adapter, self.name.clone()),
        })
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider_name, self.name)
    }
}

#[derive(Default)]
pub(crate) struct Models(OnceCell<Client>);

impl Models {
    /// Tries again after a passing fault, unless `on_text` has had part of the answer.
    /// [`ErrorKind::TooLarge`] means that the request does not fit the model's context.
    pub async fn ask(
        &self,
        model: &Model,
        request: ChatRequest,
        options: ChatOptions,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<Answer, RpcError> {
        let options = options.with_capture_usage(true).with_capture_tool_calls(true);
        let deadline = Instant::now() + model.provider.timeout;
        let mut attempts = 0;
        loop {
            let mut text = String::new();
            // The library logs what providers say, which may quote the key.
            let attempt = self
                .stream(model, request.clone(), &options, &mut text, on_text)
                .with_subscriber(NoSubscriber::new());
            let fault = match timeout_at(deadline, attempt).await {
                Ok(Ok(end)) => return Ok(Answer::new(text, end, &request)),
                Ok(Err(fault)) => fault,
                Err(_) => Fault::Late,
            };
            let pause = fault.pause(FIRST_PAUSE * (1 << attempts.min(6)));
            attempts += 1;
            let may_retry = text.is_empty() && attempts < model.provider.max_attempts;
            match pause.filter(|pause| *pause <= LONGEST_PAUSE && Instant::now() + *pause < deadline) {
                Some(pause) if may_retry => sleep(pause).await,
                _ => return Err(fault.into_error(model)),
            }
        }
    }

    async fn stream(
        &self,
        model: &Model,
        request: ChatRequest,
        options: &ChatOptions,
        text: &mut String,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<StreamEnd, Fault> {
        let client = self.0.get_or_try_init(|| async { client() }).await?;
        let mut events = client.exec_chat_stream(model.target()?, request, Some(options)).await?.stream;
        while let Some(event) = events.next().await {
            let bytes = match event? {
                ChatStreamEvent::End(end) => return Ok(end),
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                    on_text(&chunk.content);
                    *text += &chunk.content;
                    text.len()
                }
                ChatStreamEvent::ToolCallChunk(chunk) => {
                    chunk.tool_call.fn_arguments.as_str().map_or(0, str::len)
                }
                _ => 0,
            };
            if bytes > MOST_REPLY_BYTES {
                return Err(Fault::Unusable(format!("its reply is over {} MiB", MOST_REPLY_BYTES >> 20)));
            }
        }
        Err(Fault::CutShort)
    }
}

fn client() -> Result<Client, Fault> {
    // A redirect would take the key to a host that the operator never named.
    let http = openclaw_runtimes::http_client().redirect(reqwest::redirect::Policy::none());
    let http = http.connect_timeout(CONNECT_TIMEOUT).build();
    Ok(Client::builder().with_reqwest(http.map_err(|error| Fault::Unusable(error.to_string()))?).build()?)
}

impl Answer {
    fn new(text: String, mut end: StreamEnd, request: &ChatRequest) -> Self {
        let reported = end.captured_usage.take().unwrap_or_default();
        let count = |tokens: Option<i32>| u32::try_from(tokens?).ok().filter(|tokens| *tokens > 0);
        let usage = Usage {
            input: count(reported.prompt_tokens).unwrap_or_else(|| estimate(request)),
            output: count(reported.completion_tokens).unwrap_or_else(|| tokens_in(text.len())),
        };
        let truncated = matches!(end.captured_stop_reason, Some(StopReason::MaxTokens(_)));
        let calls = end.captured_into_tool_calls().unwrap_or_default().into_iter();
        let calls =
            calls.map(|call| Call { id: call.call_id, name: call.fn_name, arguments: call.fn_arguments });
        Self { text, calls: calls.collect(), truncated, usage }
    }
}

/// The tokens of a request, until the provider has counted them or if it never does.
pub(crate) fn estimate(request: &ChatRequest) -> u32 {
    let messages: usize = request.messages.iter().map(|message| message.size()).sum();
    tokens_in(messages + request.system.as_ref().map_or(0, String::len))
}

fn tokens_in(bytes: usize) -> u32 {
    bytes.div_ceil(BYTES_PER_TOKEN).try_into().unwrap_or(u32::MAX)
}
