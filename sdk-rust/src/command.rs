//! What a person runs by typing `/name`.

use std::sync::Arc;

use openclaw_protocol::messages::{CallCommand, CommandDefinition, CommandReply};

use crate::handler::{self, Handler};
use crate::{Context, Result};

pub struct Command<S = ()> {
    pub(crate) definition: CommandDefinition,
    pub(crate) handler: Handler<S>,
}

impl<S: Send + Sync + 'static> Command<S> {
    /// `function` gets the text after the name, and returns a `String` or a [`CommandReply`].
    pub fn new<R, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(String, Context<S>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        R: Into<CommandReply>,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let function = Arc::new(function);
        let handler = handler::from_async("command", move |call: CallCommand, context| {
            let function = function.clone();
            async move { function(call.args, context).await.map(Into::<CommandReply>::into) }
        });
        let definition =
            CommandDefinition { name: name.into(), description: description.into(), accepts_args: true };
        Self { definition, handler }
    }
}
