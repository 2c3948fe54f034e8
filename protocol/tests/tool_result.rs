use openclaw_protocol::{RawValue, RpcError, ToolResult};
use serde_json::{Value, json};

fn result_of(returned: &str) -> Result<Value, RpcError> {
    let result = ToolResult::from_returned(RawValue::from_string(returned.to_owned()).unwrap())?;
    Ok(serde_json::to_value(result).unwrap())
}

fn text(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

#[test]
fn strings_blocks_and_scalars_become_content() {
    let cases = [
        (r#""hi""#, text("hi")),
        (r#"{"type":"text","text":"hi"}"#, text("hi")),
        (r#"{"content":[{"type":"text","text":"hi"}],"details":1}"#, text("hi")),
        ("[1,2]", text("[1,2]")),
        ("true", text("true")),
        ("null", json!([])),
    ];
    for (returned, content) in cases {
        assert_eq!(result_of(returned).unwrap(), json!({"content": content, "isError": false}));
    }
}

#[test]
fn an_object_that_only_resembles_content_is_structured() {
    for returned in
        [r#"{"a":1}"#, r#"{"type":"text"}"#, r#"{"content":"x"}"#, r#"{"content":[["text","x"]]}"#]
    {
        let result = result_of(returned).unwrap();
        assert_eq!(result["content"], text(returned));
        assert_eq!(result["structuredContent"].to_string(), returned);
    }
}

#[test]
fn json_that_a_client_could_not_parse_is_refused() {
    let deep = format!("{}{}", "[".repeat(129), "]".repeat(129));
    for returned in [r#""\ud800""#, r#"{"a":"\uDC00"}"#, "[1e999]", &deep] {
        assert!(result_of(returned).is_err(), "{returned}");
    }
    assert_eq!(result_of(r#""\ud83d\ude00""#).unwrap()["content"], text("😀"));
}
