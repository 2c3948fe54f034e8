//! The host as an rmcp server, for one client.

use std::pin::pin;
use std::sync::{Arc, Once};

use openclaw_core::{Caller, Host, OfferedTool, ToolCall};
use openclaw_protocol::{ProgressSink, ToolResult, to_json};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetPromptResult, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ReadResourceResult, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::changes::{List, Lists};
use super::library::{failure, field, valid_items};
use super::tool_call::{Era, call_tool, identity, progress_report};

/// Reports of one call that may wait to be sent. Later ones are dropped.
const PROGRESS_BACKLOG: usize = 256;

pub struct Handler {
    host: Host,
    caller: Caller,
    lists: Lists,
    closing: CancellationToken,
    legacy_watch: Once,
}

impl Handler {
    /// `closing` ends the client's subscriptions, which would otherwise never be answered.
    pub fn new(host: Host, caller: Caller, closing: &CancellationToken) -> Self {
        let lists = Lists::new(host.clone(), caller.clone());
        Self { host, caller, lists, closing: closing.child_token(), legacy_watch: Once::new() }
    }

    async fn begin_list(
        &self,
        list: List,
        request: Option<PaginatedRequestParams>,
        context: &RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        if request.is_some_and(|request| request.cursor.is_some_and(|cursor| !cursor.is_empty())) {
            return Err(ErrorData::invalid_params("the list has one page; leave `cursor` out", None));
        }
        context.ct.run_until_cancelled(self.lists.note_given(list)).await.ok_or_else(cancelled)
    }

    async fn call_with_progress(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<ToolResult, ErrorData> {
        let (reporter, mut reports) = mpsc::channel(PROGRESS_BACKLOG);
        let on_progress = context.meta.get_progress_token().map(|token| -> ProgressSink {
            Arc::new(move |progress| drop(reporter.try_send(progress_report(&token, progress))))
        });
        let arguments = to_json(&request.arguments.unwrap_or_default()).expect("it was read from JSON");
        let call = ToolCall { name: &request.name, arguments: &arguments, caller: &self.caller, on_progress };
        let mut outcome = pin!(call_tool(&self.host, call));
        loop {
            tokio::select! {
                // Reports go first, since none may follow the result.
                biased;
                // A client that has gone cancels the call by other means.
                Some(report) = reports.recv() => drop(context.peer.notify_progress(report).await),
                outcome = &mut outcome => return outcome,
            }
        }
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_prompts()
            .enable_prompts_list_changed()
            .build();
        ServerConfig::new(capabilities).with_server_info(identity())
    }

    /// For the check of `Mcp-Param-` headers.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.host.tool(name).as_ref().map(typed_tool)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.begin_list(List::Tools, request, &context).await?;
        let tools = self.host.tools(&self.caller).await;
        let mut result = ListToolsResult::with_all_items(tools.iter().map(typed_tool).collect());
        result.meta = era(&context).result_meta().cloned();
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = context.ct.run_until_cancelled(self.call_with_progress(request, &context));
        let mut result = typed_result(&call.await.ok_or_else(cancelled)??);
        result.meta = era(&context).result_meta().cloned();
        Ok(result.into())
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        self.begin_list(List::Resources, request, &context).await?;
        let mut result =
            ListResourcesResult::with_all_items(valid_items(self.host.resources(&self.caller).await));
        result.meta = era(&context).result_meta().cloned();
        Ok(result)
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        self.begin_list(List::Resources, request, &context).await?;
        let mut result = ListResourceTemplatesResult::with_all_items(valid_items(
            self.host.resource_templates(&self.caller).await,
        ));
        result.meta = era(&context).result_meta().cloned();
        Ok(result)
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.begin_list(List::Prompts, request, &context).await?;
        let mut result =
            ListPromptsResult::with_all_items(valid_items(self.host.prompts(&self.caller).await));
        result.meta = era(&context).result_meta().cloned();
        Ok(result)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let read = context.ct.run_until_cancelled(self.host.read_resource(&request.uri, &self.caller));
        let mut read = read.await.ok_or_else(cancelled)?.map_err(|it| failure(&it, Some(&request.uri)))?;
        let mut result = ReadResourceResult::new(field(&mut read, "contents")?);
        result.meta = era(&context).result_meta().cloned();
        Ok(result.into())
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let get = self.host.get_prompt(&request.name, request.arguments.unwrap_or_default(), &self.caller);
        let got = context.ct.run_until_cancelled(get).await.ok_or_else(cancelled)?;
        let mut prompt = got.map_err(|it| failure(&it, None))?;
        let mut result = GetPromptResult::new(field(&mut prompt, "messages")?);
        result.description = field(&mut prompt, "description")?;
        result.meta = era(&context).result_meta().cloned();
        Ok(result.into())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp narrows this to the capabilities.
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (wanted, sink) = (context.accepted(), context.sink());
        let notify = |list| async move {
            match list {
                List::Tools if wanted.tools_list_changed == Some(true) => {
                    sink.notify_tool_list_changed().await
                }
                List::Resources if wanted.resources_list_changed == Some(true) => {
                    sink.notify_resource_list_changed().await
                }
                List::Prompts if wanted.prompts_list_changed == Some(true) => {
                    sink.notify_prompt_list_changed().await
                }
                _ => Ok(()),
            }
        };
        tokio::select! {
            () = self.lists.watch(notify) => {}
            () = context.cancelled() => {}
            () = self.closing.cancelled() => {}
        }
        Ok(())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if context.peer.peer_info().is_none() {
            return;
        }
        self.legacy_watch.call_once(|| {
            let lists = self.lists.clone();
            let watch = async move {
                let peer = &context.peer;
                let notify = |list| async move {
                    match list {
                        List::Tools => peer.notify_tool_list_changed().await,
                        List::Resources => peer.notify_resource_list_changed().await,
                        List::Prompts => peer.notify_prompt_list_changed().await,
                    }
                };
                lists.watch(notify).await;
            };
            tokio::spawn(self.closing.clone().run_until_cancelled_owned(watch));
        });
    }
}

fn era(context: &RequestContext<RoleServer>) -> Era {
    match context.protocol_version() {
        Some(version) if !version.has_initialize() => Era::Modern,
        _ => Era::Legacy,
    }
}

/// rmcp wants an answer to a cancelled request, and does not send it.
fn cancelled() -> ErrorData {
    ErrorData::internal_error("the request was cancelled", None)
}

fn typed_result(result: &ToolResult) -> CallToolResult {
    serde_json::to_value(result).and_then(serde_json::from_value).unwrap_or_else(|error| {
        CallToolResult::error(vec![ContentBlock::text(format!("the result is not valid in MCP: {error}"))])
    })
}

/// Shares the schemas, which are most of a list.
fn typed_tool(offered: &OfferedTool) -> Tool {
    let definition = offered.definition();
    let description = definition.description.clone().map(Into::into);
    let mut tool = Tool::new_with_raw(offered.name().to_owned(), description, offered.input_schema().clone());
    tool.title.clone_from(&definition.title);
    tool.output_schema = offered.output_schema().cloned();
    tool.annotations = (definition.annotations.as_ref()).map(|hints| {
        serde::Deserialize::deserialize(hints).expect("core offers only annotations that are valid in MCP")
    });
    tool
}
