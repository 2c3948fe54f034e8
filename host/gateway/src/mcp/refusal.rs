//! The error for a frame that cannot be read, and the request that it belongs to.

use std::fmt;

use memchr::memmem;
use openclaw_protocol::RpcError;
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, RequestId};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

pub fn decode(frame: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    if frame.starts_with(b"[") {
        return Err(ErrorData::invalid_request("batches are not supported; send each message alone", None));
    }
    serde_json::from_slice(frame).map_err(|error| {
        if error.is_data() {
            let expected =
                r#"`"jsonrpc": "2.0"`, a `method`, `params` as an object and a string or integer `id`"#;
            ErrorData::invalid_request(format!("the message is not a request, which has {expected}"), None)
        } else {
            let message = format!("the message is not JSON in UTF-8, nested less than 128 deep: {error}");
            ErrorData::parse_error(message, None)
        }
    })
}

pub fn too_large() -> ErrorData {
    ErrorData::invalid_request(RpcError::too_large("the message").message, None)
}

/// The id, if it comes before the place where the frame breaks or was cut.
pub fn id_from_start(frame: &[u8]) -> Option<RequestId> {
    struct FindId<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for FindId<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while let Some(key) = fields.next_key::<String>()? {
                if key == "id" {
                    *self.0 = fields.next_value()?;
                    break;
                }
                fields.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let mut id = None;
    // The frame is known to be bad; only what was read before that is wanted.
    let _ = serde_json::Deserializer::from_slice(frame).deserialize_map(FindId(&mut id));
    id
}

/// The id, if the frame is whole from there to its end. The TypeScript client writes it last.
pub fn id_from_end(frame: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Rest {
        id: RequestId,
    }

    let rest = &frame[memmem::rfind(frame, br#""id""#)?..];
    serde_json::from_slice::<Rest>(&[b"{", rest].concat()).ok().map(|rest| rest.id)
}
