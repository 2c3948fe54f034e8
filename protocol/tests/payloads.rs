use openclaw_protocol::{Allocator, RawValue, Split, to_json, write_json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

fn json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        "(?s).{0,40}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((".{0,4}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[derive(Deserialize)]
struct Message<'a> {
    id: u32,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// Long enough to be split.
fn message(arguments: &str) -> String {
    format!(
        r#"{{"pad": "{}", "params": {{"name": 1, "arguments": {arguments} }}, "id": 7}}"#,
        "x".repeat(600)
    )
}

fn read_whole(text: &str) -> Option<(u32, String)> {
    let Message { id, params } = serde_json::from_str(text).ok()?;
    Some((id, params.arguments.get().to_owned()))
}

fn read_split(text: &str) -> Option<(u32, String)> {
    let split = Split::new(text, &[&["params"], &["arguments"]]);
    let Message { id, params } = split.parse().ok()?;
    Some((id, split.restore(params.arguments).get().to_owned()))
}

#[test]
fn the_payload_is_set_aside() {
    assert_eq!(Split::new(&message("[1, 2]"), &[&["params"], &["arguments"]]).rest(), message("null"));
}

#[test]
fn what_two_parsers_might_judge_differently_reads_alike() {
    let deep = "[".repeat(300) + &"]".repeat(300);
    let odd = [
        "NaN",
        "-Infinity",
        "01",
        "-",
        "1.",
        "1e",
        "1e999",
        ".5",
        "{}.5",
        "[1,]",
        "nul",
        "\"\t\"",
        r#""\x""#,
        r#""\ud800""#,
        r#""\u12""#,
        "1, \"arguments\": 2",
        &deep,
    ];
    for text in odd.map(message) {
        assert_eq!(read_split(&text), read_whole(&text), "{}", &text[600..]);
    }
}

#[test]
fn a_raw_value_is_written_as_the_json_that_it_holds() {
    let raw = RawValue::from_string("[1, 2]".to_owned()).unwrap();
    assert_eq!(write_json(&("a", raw)).unwrap().get(), r#"["a",[1, 2]]"#);
    assert_eq!(write_json(&json!("$serde_json::private")).unwrap().get(), r#""$serde_json::private""#);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_message_reads_alike_split_or_whole_even_when_damaged(
        arguments in json(),
        damage in prop::option::of((any::<prop::sample::Index>(), r#"[\[\]{}",:\\ 0e.\-\nu]?"#)),
    ) {
        let mut text = format!("{arguments:#}");
        if let Some((place, other)) = damage {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.ceil_char_boundary(start + 1), &other);
        }
        let text = message(&text);
        prop_assert_eq!(read_split(&text), read_whole(&text));
    }

    #[test]
    fn both_writers_write_alike(value in json()) {
        prop_assert_eq!(write_json(&value).unwrap().to_string(), to_json(&value).unwrap().to_string());
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_buffer_keeps_its_bytes_as_it_grows_and_shrinks(sizes in prop::collection::vec(8usize..7 << 20, 2..6)) {
        let pattern: Vec<u8> = (0..=250).collect::<Vec<_>>().repeat((7 << 20) / 250);
        let mut buffer = vec![0; sizes[0]];
        prop_assert!(buffer == [0].repeat(sizes[0]));
        buffer.clear();
        for size in sizes {
            buffer.extend_from_slice(&pattern[buffer.len().min(size)..size]);
            buffer.truncate(size);
            buffer.shrink_to_fit();
            prop_assert!(buffer == pattern[..size]);
        }
    }
}
