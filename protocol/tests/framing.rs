use openclaw_protocol::{Frame, FrameReader, Outbox};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, value::RawValue};
use tokio::io::AsyncWriteExt;

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

/// Each line read through a pipe of `chunk` bytes; `Err` holds the head of an overlong one.
async fn read_back(stream: Vec<u8>, chunk: usize, limit: usize) -> Vec<Result<Vec<u8>, Vec<u8>>> {
    let (mut writer, reader) = tokio::io::duplex(chunk);
    tokio::spawn(async move { writer.write_all(&stream).await });
    let (mut frames, mut seen) = (FrameReader::new(reader, limit), Vec::new());
    while let Some(frame) = frames.next().await.unwrap() {
        seen.push(match frame {
            Frame::Line(line) => Ok(line.to_vec()),
            Frame::TooLong(head) => Err(head.to_vec()),
        });
    }
    seen
}

fn json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![any::<i64>().prop_map(Value::from), "(?s).{0,12}".prop_map(Value::from)];
    leaf.prop_recursive(3, 16, 4, |inner| prop::collection::vec(inner, 0..4).prop_map(Value::from))
}

#[test]
fn what_a_reader_was_handed_is_handed_on_if_it_stops_early() {
    let handed = b"line\n".repeat(20_000);
    let mut frames = FrameReader::new(tokio::io::empty(), 80).after(&handed);
    assert_eq!(block_on(frames.next()).unwrap(), Some(Frame::Line(b"line")));
    assert_eq!(frames.into_unread(), handed[5..]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn lines_survive_any_split_and_an_overlong_one_fails_alone(
        lines in prop::collection::vec(prop::collection::vec(11u8.., 0..80), 0..12),
        unfinished in prop::collection::vec(11u8.., 0..20),
        chunk in 1usize..200,
        limit in 20usize..80,
    ) {
        let mut stream: Vec<u8> = lines.iter().flat_map(|line| [line.as_slice(), b"\n"].concat()).collect();
        stream.extend(unfinished);
        let expected: Vec<_> = lines
            .into_iter()
            .map(|line| if line.len() > limit { Err(line[..limit].to_vec()) } else { Ok(line) })
            .collect();
        prop_assert_eq!(block_on(read_back(stream, chunk, limit)), expected);
    }

    #[test]
    fn pretty_printed_values_arrive_whole_and_in_order(values in prop::collection::vec(json(), 0..8)) {
        let (outbox, mut stream) = (Outbox::default(), Vec::new());
        for value in &values {
            let pretty = serde_json::to_string_pretty(value).unwrap();
            outbox.push(&RawValue::from_string(pretty).unwrap()).unwrap();
        }
        outbox.close();
        block_on(outbox.pump(&mut stream)).unwrap();
        let lines = block_on(read_back(stream, 7, 1 << 20));
        let arrived: Vec<Value> =
            lines.into_iter().map(|line| serde_json::from_slice(&line.unwrap()).unwrap()).collect();
        prop_assert_eq!(arrived, values);
    }
}
