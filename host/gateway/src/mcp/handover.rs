//! What a session takes with it when its host leaves, so that the client notices nothing.

use std::collections::HashMap;

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Handover {
    /// The messages that set the session up. They have been answered.
    pub(super) openers: Vec<ClientJsonRpcMessage>,
    /// Input that was read and not yet looked at.
    pub(super) unread: Vec<u8>,
}

/// Picks the messages that a [`Handover`] needs out of those that go to rmcp.
#[derive(Default)]
pub(super) struct Openers {
    handshake: Vec<ClientJsonRpcMessage>,
    subscriptions: HashMap<RequestId, ClientJsonRpcMessage>,
}

impl Openers {
    pub fn note(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(sent) => match sent.request {
                ClientRequest::InitializeRequest(_) => self.handshake = vec![message.clone()],
                ClientRequest::SubscriptionsListenRequest(_) => {
                    self.subscriptions.insert(sent.id.clone(), message.clone());
                }
                _ => {}
            },
            JsonRpcMessage::Notification(sent) => match &sent.notification {
                ClientNotification::InitializedNotification(_) if self.handshake.len() == 1 => {
                    self.handshake.push(message.clone());
                }
                ClientNotification::CancelledNotification(cancelled) => {
                    cancelled.params.request_id.iter().for_each(|id| drop(self.subscriptions.remove(id)));
                }
                _ => {}
            },
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
        }
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &RequestId> {
        self.subscriptions.keys()
    }

    pub fn hand_over(self, unread: Vec<u8>) -> Handover {
        Handover {
            openers: self.handshake.into_iter().chain(self.subscriptions.into_values()).collect(),
            unread,
        }
    }
}
