//! The host's models, and its agent.

use std::sync::Arc;

use openclaw_protocol::agent::{GENERATE, Generate, Generated, Incoming, Outgoing, RECEIVE};
use openclaw_protocol::messages::Progress;
use parking_lot::Mutex;

use crate::{Host, Result};

impl Host {
    /// Asks a model. The host holds the key, and counts the tokens against the plugin's cap.
    pub async fn generate(&self, request: Generate) -> Result<Generated> {
        self.request(GENERATE, request).await
    }

    /// As [`Host::generate`]; `on_text` gets the text piece by piece, and must not block.
    pub async fn generate_streaming(
        &self,
        request: Generate,
        on_text: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Generated> {
        let stream = Arc::new((Mutex::new(Shown::default()), on_text));
        let listener = stream.clone();
        let on_progress = Arc::new(move |piece: Progress| {
            let (mut shown, text) = (listener.0.lock(), piece.message.unwrap_or_default());
            if piece.progress == shown.pieces + 1.0 {
                *shown = Shown { pieces: piece.progress, bytes: shown.bytes + text.len() };
                listener.1(&text);
            }
        });
        let request = Generate { stream: true, ..request };
        let generated: Generated = self.request_with_progress(GENERATE, request, Some(on_progress)).await?;
        if let Some(rest) = generated.text.get(stream.0.lock().bytes..).filter(|rest| !rest.is_empty()) {
            stream.1(rest);
        }
        Ok(generated)
    }

    /// Hands the agent a message that came in on this channel, and returns the reply to deliver, if any.
    pub async fn ask_agent(&self, message: Incoming) -> Result<Option<String>> {
        let Outgoing { text } = self.request(RECEIVE, message).await?;
        Ok(text)
    }
}

/// A congested link drops pieces. From the first gap on, the text is taken from the result.
#[derive(Default)]
struct Shown {
    pieces: f64,
    bytes: usize,
}
