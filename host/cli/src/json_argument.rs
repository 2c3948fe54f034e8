//! JSON given on the command line, in a file or on stdin.

use std::fs::File;
use std::io::{self, Read};

use openclaw_protocol::{Json, MAX_FRAME_BYTES, RpcError};

/// Leaves room for the request around it.
const LONGEST: usize = MAX_FRAME_BYTES - 4096;

/// For clap: an object as text, `@FILE`, or `-` for stdin.
pub fn parse(argument: &str) -> Result<Json, String> {
    let text = match argument.strip_prefix('@') {
        Some(path) => {
            File::open(path).and_then(read).map_err(|error| format!("cannot read {path}: {error}"))?
        }
        None if argument == "-" => {
            read(io::stdin()).map_err(|error| format!("cannot read stdin: {error}"))?
        }
        None => argument.to_owned(),
    };
    if text.len() > LONGEST {
        return Err(RpcError::too_large("it").message);
    }
    let example = r#"write a JSON object in single quotes, such as '{"text": "hi"}'"#;
    match serde_json::from_str::<Json>(text.trim_start_matches('\u{feff}')) {
        Ok(json) if json.get().starts_with('{') => Ok(json),
        Ok(_) => Err(format!("it is not an object; {example}")),
        Err(error) => Err(format!("{error}; {example}")),
    }
}

fn read(source: impl Read) -> io::Result<String> {
    io::read_to_string(source.take(LONGEST as u64 + 1))
}
