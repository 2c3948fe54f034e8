//! A message a line, on pipes or a socket.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use openclaw_sandbox::grow_pipe;
use serde_json::json;

use crate::load::{Result, Run};

const BUFFER_BYTES: usize = 1 << 20;

pub fn stdio(run: &mut Run, mcp: bool, command: &[String]) -> Result<()> {
    let mut server =
        Command::new(&command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = (server.stdin.take().expect("piped"), server.stdout.take().expect("piped"));
    grow_pipe(input.as_fd());
    grow_pipe(output.as_fd());
    let mut output = BufReader::with_capacity(BUFFER_BYTES, output);
    if mcp {
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        input.write_all(
            format!("{}\n", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}))
                .as_bytes(),
        )?;
        output.skip_until(b'\n')?;
        input.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
    }
    exchange(run, input, &mut output)?;
    Ok(server.wait().map(drop)?)
}

pub fn socket(run: &mut Run, path: &Path) -> Result<()> {
    let socket = UnixStream::connect(path)?;
    let mut answers = BufReader::with_capacity(BUFFER_BYTES, &socket);
    answers.skip_until(b'\n')?;
    exchange(run, &socket, &mut answers)
}

/// Each answer releases a new request; those released by one read leave in one write. Latencies pair
/// answers with requests in order, which is exact with one in flight.
fn exchange(run: &Run, mut requests: impl Write, answers: &mut BufReader<impl Read>) -> Result<()> {
    let (mut due, mut sent) = (run.in_flight, VecDeque::new());
    let (mut batch, mut line) = (Vec::new(), Vec::new());
    while due + sent.len() > 0 {
        if memchr::memchr(b'\n', answers.buffer()).is_none() && due > 0 {
            batch.clear();
            for _ in 0..due {
                run.write_request(&mut batch);
                batch.push(b'\n');
            }
            sent.extend(std::iter::repeat_n(Instant::now(), std::mem::take(&mut due)));
            requests.write_all(&batch)?;
        }
        line.clear();
        answers.read_until(b'\n', &mut line)?;
        due += usize::from(run.answered(sent.pop_front().ok_or("an answer to no request")?));
        run.check(&line)?;
    }
    Ok(())
}
