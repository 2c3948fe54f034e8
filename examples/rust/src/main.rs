//! Exact diffs and regular-expression searches.

use openclaw_sdk::{Context, Host, Plugin, Result, Tool};
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

#[derive(Deserialize)]
struct Config {
    max_matches: usize,
}

/// Compare two texts line by line, as a unified diff.
#[derive(Deserialize, JsonSchema)]
struct DiffText {
    old: String,
    new: String,
    /// How many unchanged lines to show around each change. By default, 3.
    context: Option<usize>,
}

/// Find every match of a regular expression, line by line.
#[derive(Deserialize, JsonSchema)]
struct FindMatches {
    /// Such as `(?i)error (\d+)`. There is no look-around.
    pattern: String,
    text: String,
}

#[derive(Serialize)]
struct Matches {
    matches: Vec<Match>,
    truncated: bool,
}

#[derive(Serialize)]
struct Match {
    line: usize,
    /// The whole match, and then each group.
    groups: Vec<Option<String>>,
}

fn main() {
    Plugin::configured(|config: Config, _: Host| async { Ok(config) })
        .tool(Tool::blocking("diff_text", diff_text).annotation("readOnlyHint", true))
        .tool(Tool::blocking("find_matches", find_matches).annotation("readOnlyHint", true))
        .run()
}

fn diff_text(args: DiffText, _: Context<Config>) -> Result<String> {
    if args.old == args.new {
        return Ok("The texts are the same.".to_owned());
    }
    let diff = TextDiff::from_lines(&args.old, &args.new);
    Ok(diff.unified_diff().context_radius(args.context.unwrap_or(3)).header("old", "new").to_string())
}

fn find_matches(args: FindMatches, cx: Context<Config>) -> Result<Matches> {
    let pattern = Regex::new(&args.pattern)?;
    let mut all = args.text.lines().zip(1..).flat_map(|(text, line)| {
        pattern.captures_iter(text).map(move |found| Match {
            line,
            groups: found.iter().map(|group| Some(group?.as_str().to_owned())).collect(),
        })
    });
    let matches = all.by_ref().take(cx.state().max_matches).collect();
    Ok(Matches { matches, truncated: all.next().is_some() })
}
