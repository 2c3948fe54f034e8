use std::sync::Arc;

use openclaw_protocol::messages::Empty;
use openclaw_protocol::{ErrorKind, Handler, MAX_FRAME_BYTES, Peer, Reply, Request, RequestError, RpcError};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

struct Echo;

impl Handler for Echo {
    fn request(&self, request: Request<'_>) -> Reply {
        let (params, hangs) = (request.params.to_owned(), request.method == "hang");
        Box::pin(async move { if hangs { std::future::pending().await } else { Ok(params) } })
    }
}

/// The other end of a running peer, spoken by hand.
struct Wire(BufReader<DuplexStream>);

impl Wire {
    async fn say(&mut self, line: &[u8]) {
        self.0.write_all(&[line, b"\n"].concat()).await.unwrap();
    }

    async fn hear(&mut self) -> Value {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }
}

fn connect() -> (Peer, Wire) {
    let (near, far) = tokio::io::duplex(1 << 20);
    let (peer, (reader, writer)) = (Peer::default(), tokio::io::split(near));
    let running = peer.clone();
    tokio::spawn(async move { running.run(reader, writer, &Echo).await });
    (peer, Wire(BufReader::new(far)))
}

#[tokio::test]
async fn a_broken_answer_fails_its_own_call_only() {
    let (peer, mut wire) = connect();
    let [first, second, third, fourth] = [(); 4].map(|()| peer.send("m", &Empty {}, (), None).unwrap());
    wire.say(br#"{"id":2,"result":NaN}"#).await;
    wire.say(b"{\"id\":3,\"result\":\"\xff\"}").await;
    wire.say(format!(r#"{{"id":4,"result":"{}"}}"#, "x".repeat(MAX_FRAME_BYTES)).as_bytes()).await;
    wire.say(b"banner").await;
    wire.say(br#"{"id":1,"result":"fine"}"#).await;
    assert_eq!(first.await.unwrap().get(), r#""fine""#);
    for (call, kind) in
        [(second, ErrorKind::BadMessage), (third, ErrorKind::BadMessage), (fourth, ErrorKind::TooLarge)]
    {
        assert_eq!(RpcError::from(call.await.unwrap_err()).kind(), kind);
    }
}

#[tokio::test]
async fn dropping_a_request_cancels_it() {
    let (peer, mut wire) = connect();
    drop(peer.send("m", &Empty {}, (), None).unwrap());
    assert_eq!(wire.hear().await["id"], 1);
    assert_eq!(wire.hear().await, json!({"jsonrpc": "2.0", "method": "$/cancel", "params": {"id": 1}}));
}

#[tokio::test]
async fn a_cancelled_request_frees_its_id() {
    let (_peer, mut wire) = connect();
    wire.say(br#"{"id":1,"method":"hang"}"#).await;
    wire.say(br#"{"id":1,"method":"echo"}"#).await;
    assert_eq!(wire.hear().await["error"]["code"], ErrorKind::Busy as i32);
    wire.say(br#"{"method":"$/cancel","params":{"id":1}}"#).await;
    wire.say(br#"{"id":1,"method":"echo","params":[5]}"#).await;
    assert_eq!(wire.hear().await["result"], json!([5]));
}

#[tokio::test]
async fn progress_reaches_the_caller_before_the_answer() {
    let (peer, mut wire) = connect();
    let (sender, reports) = std::sync::mpsc::channel();
    let call = peer.send("m", &Empty {}, (), Some(Arc::new(move |report| sender.send(report).unwrap())));
    wire.say(br#"{"method":"$/progress","params":{"id":1,"progress":2,"total":5}}"#).await;
    wire.say(br#"{"id":1,"result":null}"#).await;
    call.unwrap().await.unwrap();
    assert_eq!(reports.try_recv().unwrap().total, Some(5.0));
}

#[tokio::test]
async fn closing_tells_requests_that_were_read_from_those_that_were_not() {
    let (peer, mut wire) = connect();
    let [read, unread] = [(); 2].map(|()| peer.send("m", &Empty {}, (), None).unwrap());
    wire.hear().await;
    peer.close(&RpcError::new(ErrorKind::Crashed, "gone"), wire.0.buffer().len());
    assert!(matches!(read.await, Err(RequestError::Link(_))));
    assert!(matches!(unread.await, Err(RequestError::Undelivered(_))));
}
