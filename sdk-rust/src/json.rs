//! Between the author's types and JSON.

use openclaw_protocol::{Json, RawValue, write_json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::finite::Finite;
use crate::{Error, Result};

/// Below this, a float holds every integer exactly.
const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

/// An error names `what` was read, and the field.
pub fn decode<T: DeserializeOwned>(what: &str, json: &RawValue) -> Result<T> {
    // The second reading is slower, and so is kept for when the first fails.
    serde_json::from_str(json.get()).or_else(|_| {
        let mut value: Value = serde_json::from_str(json.get())?;
        mend_integers(&mut value);
        // No arguments are an empty array on the wire, and `()` in Rust.
        if let (Some([]), Ok(unit)) = (value.as_array().map(Vec::as_slice), T::deserialize(Value::Null)) {
            return Ok(unit);
        }
        serde_path_to_error::deserialize(value)
            .map_err(|error| Error::new(format!("invalid {what}: {error}")))
    })
}

/// JSON Schema counts `5.0` as an integer, and serde does not.
fn mend_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mend_integers),
        Value::Object(fields) => fields.values_mut().for_each(mend_integers),
        _ => {
            if let Some(whole) =
                value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < EXACT_INTEGERS)
            {
                *value = (whole as i64).into();
            }
        }
    }
}

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Json> {
    let json = write_json(value)?;
    // serde_json writes NaN and the infinities as `null`.
    if !json.get().starts_with('"') && json.get().contains("null") {
        value.serialize(Finite)?;
    }
    Ok(json)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn counts(text: &str) -> Result<BTreeMap<String, Vec<u8>>> {
        decode("arguments", serde_json::from_str(text).unwrap())
    }

    #[test]
    fn a_whole_float_is_an_integer() {
        assert_eq!(counts(r#"{"a": [5.0, 1e2]}"#).unwrap()["a"], [5, 100]);
    }

    #[test]
    fn a_value_that_does_not_fit_is_named() {
        let message = counts(r#"{"a": [1, 2.5]}"#).unwrap_err().to_string();
        assert!(message.starts_with("invalid arguments: a[1]: "), "{message}");
    }

    #[test]
    fn null_is_written_and_nan_is_refused() {
        assert_eq!(encode(&[None, Some(1.5)]).unwrap().get(), "[null,1.5]");
        assert!(encode(&BTreeMap::from([("n", [Some(f32::NAN)])])).unwrap_err().to_string().contains("NaN"));
    }
}
