//! The author's typed function, as a function from JSON to JSON.

use std::sync::Arc;

use openclaw_protocol::{ErrorKind, Json, RawValue};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Result, Work, json, panics};

/// It reads its input at once, from the link's buffer, and leaves the rest to the work it returns.
pub type Handler<S> = Arc<dyn Fn(&RawValue, Context<S>) -> Result<Work<Json>> + Send + Sync>;

/// `what` names the input in errors.
pub fn from_async<S, I, O, F>(
    what: &'static str,
    function: impl Fn(I, Context<S>) -> F + Send + Sync + 'static,
) -> Handler<S>
where
    S: Send + Sync + 'static,
    I: DeserializeOwned + Send + 'static,
    O: Serialize,
    F: Future<Output = Result<O>> + Send + 'static,
{
    let function = Arc::new(function);
    Arc::new(move |input, context| {
        let input =
            json::decode(what, input).map_err(|error| error.with_kind(ErrorKind::InvalidArguments))?;
        let function = function.clone();
        Ok(Box::pin(async move {
            // A refusal that the handler passes on is its own failure, not the host's of this call.
            json::encode(&function(input, context).await.map_err(|error| error.with_kind(ErrorKind::Failed))?)
        }))
    })
}

pub fn from_blocking<S, I, O>(
    what: &'static str,
    function: impl Fn(I, Context<S>) -> Result<O> + Send + Sync + 'static,
) -> Handler<S>
where
    S: Send + Sync + 'static,
    I: DeserializeOwned + Send + 'static,
    O: Serialize + Send + 'static,
{
    let function = Arc::new(function);
    from_async(what, move |input, context: Context<S>| {
        let function = function.clone();
        let run = move || {
            // It may have waited for a thread.
            if context.is_cancelled() {
                return Err("cancelled".into());
            }
            panics::catch(|| function(input, context))?
        };
        async move { tokio::task::spawn_blocking(run).await? }
    })
}
