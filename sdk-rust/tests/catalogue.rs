//! The manual and the three SDKs say of each event what the catalogue does.

use std::collections::BTreeSet;
use std::path::Path;

use openclaw_protocol::events::{self, EVENTS, Event, Merge};
use openclaw_sdk::events::{MessageVerdict, RunVerdict, ToolVerdict};
use serde_json::{Value, json};

/// The lines of a file from the one after `opening` up to the first that is `closing`.
fn block(file: &str, opening: &str, closing: &str) -> Vec<String> {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file)).unwrap();
    let lines = text.lines().skip_while(|line| !line.starts_with(opening)).skip(1);
    lines.take_while(|line| *line != closing).map(|line| line.trim().to_owned()).collect()
}

fn quoted(line: &str) -> Vec<&str> {
    line.split('"').skip(1).step_by(2).collect()
}

fn other_names(event: &Event) -> Vec<&'static str> {
    let heard = events::subscriptions().filter(|heard| heard.event.name == event.name);
    heard.map(|heard| heard.spelling).filter(|name| *name != event.name).collect()
}

fn merge_rules(event: &Event) -> String {
    let stop = event
        .stop
        .map(|stop| format!("`{}: {}` stops, with `{}`", stop.field, stop.value, stop.reason_field));
    let rules = event.merge.iter().map(|(field, rule)| match rule {
        Merge::Rank(words) => format!("`{field}`: {}", words.join(" over ")),
        rule => format!("`{field}`: {}", json!(rule).as_str().unwrap()),
    });
    stop.into_iter().chain(rules).collect::<Vec<_>>().join("; ")
}

#[test]
fn the_manual_has_a_row_for_each_event() {
    let rows = block("docs/events.md", "| Event |", "");
    assert_eq!(rows.len() - 1, EVENTS.len());
    for (row, event) in rows[1..].iter().zip(EVENTS) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let names: Vec<_> = other_names(event).iter().map(|name| format!("`{name}`")).collect();
        let mode = if event.guard { json!("guard") } else { json!(event.mode) };
        let expected = [
            format!("`{}`", event.name),
            names.join(", "),
            mode.as_str().unwrap().to_owned(),
            format!("{} s", event.timeout().as_secs()),
            merge_rules(event),
        ];
        assert_eq!([cells[1], cells[2], cells[3], cells[4], cells[6]], expected);
    }
}

#[test]
fn node_has_a_type_for_each_name() {
    let file = "sdk-node/types/events.d.ts";
    let lines = block(file, "export interface Events", "}");
    let typed: BTreeSet<_> = lines.iter().filter_map(|line| Some(line.split_once(": On")?.0)).collect();
    assert_eq!(typed, EVENTS.iter().map(|event| event.name).collect());

    let lines = block(file, "export interface Spellings", "}");
    let spelled: BTreeSet<_> = lines.iter().map(|line| line.replace('"', "")).collect();
    let expected = EVENTS
        .iter()
        .flat_map(|event| other_names(event).into_iter().map(|name| format!("{name}: {};", event.name)));
    assert_eq!(spelled, expected.collect());
}

#[test]
fn python_has_each_name() {
    let lines = block("sdk-python/src/openclaw/plugins/events.py", "EventName =", "]");
    let names: BTreeSet<_> = lines.iter().flat_map(|line| quoted(line)).collect();
    assert_eq!(names, events::subscriptions().map(|heard| heard.spelling).collect());
}

#[test]
fn node_and_python_watch_every_field_that_can_be_rewritten() {
    // Watching costs a copy, which the many observers of a void event should not pay for.
    let expected: BTreeSet<_> = EVENTS
        .iter()
        .filter(|event| event.mode != events::Mode::Void)
        .flat_map(|event| event.merge.iter().map(|(field, rule)| (vec![event.name, field], rule)))
        .filter_map(|(pair, rule)| matches!(rule, Merge::Rewrite | Merge::Overlay).then_some(pair))
        .collect();
    for lines in [
        block("sdk-node/dialects/openclaw/edits.cjs", "const REWRITABLE", "]);"),
        block("sdk-python/src/openclaw/_runner/hook_calls.py", "_REWRITABLE", "}"),
    ] {
        assert_eq!(lines.iter().map(|line| quoted(line)).collect::<BTreeSet<_>>(), expected);
    }
}

#[test]
fn python_stops_each_event_with_its_own_fields() {
    let lines = block("sdk-python/src/openclaw/plugins/hooks.py", "_STOPS", "}");
    let expected = EVENTS.iter().filter_map(|event| {
        let stop = event.stop.filter(|stop| stop.field != "handled")?;
        let value = stop.value.replace("true", "True");
        Some(format!(r#""{}": ("{}", {value}, "{}"),"#, event.name, stop.field, stop.reason_field))
    });
    assert_eq!(BTreeSet::from_iter(lines), expected.collect());
}

#[test]
fn each_rust_event_is_in_the_catalogue() {
    let lines = block("sdk-rust/src/events.rs", "events! {", "}");
    let names: Vec<_> = lines.iter().flat_map(|line| quoted(line)).collect();
    assert!(!names.is_empty());
    for name in names {
        assert_eq!(events::find(name).map(|heard| heard.event.name), Some(name));
    }
}

#[test]
fn rust_verdicts_stop_their_events_or_let_them_pass() {
    let why = || "why".to_owned();
    for (name, refusal, consent) in [
        ("before_tool_call", json!(ToolVerdict::Block(why())), json!(ToolVerdict::Allow)),
        ("message_sending", json!(MessageVerdict::Cancel(why())), json!(MessageVerdict::Allow)),
        ("before_agent_run", json!(RunVerdict::Block(why())), json!(RunVerdict::Allow)),
    ] {
        let stop = events::find(name).unwrap().event.stop.unwrap();
        assert_eq!(refusal[stop.field].to_string(), stop.value);
        assert_eq!(refusal[stop.reason_field], "why");
        assert!([Value::Null, stop.unless.parse().unwrap()].contains(&consent[stop.field]));
    }
}
