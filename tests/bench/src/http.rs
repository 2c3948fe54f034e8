//! Just enough HTTP/1.1 to post one request after another, cheaply.

use std::io::Write;
use std::time::Instant;

use futures_util::future::try_join_all;
use memchr::memmem::find;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::load::{Result, Run};

pub async fn post(run: &Run, address: &str, path: &str, headers: &[String]) -> Result<()> {
    let fixed = ["Content-Type: application/json", "Accept: application/json, text/event-stream"];
    let headers: Vec<&str> = headers.iter().map(String::as_str).chain(fixed).collect();
    let head = format!("POST {path} HTTP/1.1\r\nHost: {address}\r\n{}\r\n", headers.join("\r\n"));
    try_join_all((0..run.in_flight).map(|_| connection(run, address, &head))).await.map(drop)
}

async fn connection(run: &Run, address: &str, head: &str) -> Result<()> {
    let mut stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let (mut body, mut bytes) = (Vec::new(), Vec::with_capacity(16 << 10));
    loop {
        body.clear();
        bytes.clear();
        run.write_request(&mut body);
        write!(bytes, "{head}Content-Length: {}\r\n\r\n", body.len())?;
        bytes.extend_from_slice(&body);
        let sent = Instant::now();
        stream.write_all(&bytes).await?;
        bytes.clear();
        while !is_whole(&bytes) {
            if stream.read_buf(&mut bytes).await? == 0 {
                return Err("the server hung up".into());
            }
        }
        run.check(&bytes)?;
        if !run.answered(sent) {
            return Ok(());
        }
    }
}

fn is_whole(response: &[u8]) -> bool {
    let Some(end) = find(response, b"\r\n\r\n") else { return false };
    let head = String::from_utf8_lossy(&response[..end]).to_ascii_lowercase();
    match head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok()) {
        Some(length) => response.len() >= end + 4 + length,
        None => response.ends_with(b"\r\n0\r\n\r\n"),
    }
}
