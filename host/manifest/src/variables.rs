//! `${VAR}` in config and env strings.

use std::collections::BTreeMap;

use crate::Problem;
use crate::names::is_variable;

/// The variables that plugins may be given.
#[derive(Clone, Default)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn of_host() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    /// Fills in the variables of `text` and adds their values to `used`. `$${` gives `${`.
    pub fn expand(&self, text: &str, used: &mut Vec<String>) -> Result<String, Problem> {
        substitute(text, |name| {
            if !is_variable(name) {
                return Err(no_variable());
            }
            let value = self.0.get(name).ok_or_else(|| {
                Problem::new(format!("the variable {name} is not set in the host's environment"))
                    .with_hint(format!("set {name} where the host is started, and start it again"))
            })?;
            used.push(value.clone());
            Ok(value.clone())
        })
    }
}

/// Replaces each `${…}` with what `value_of` makes of its inside.
pub(crate) fn substitute(
    text: &str,
    mut value_of: impl FnMut(&str) -> Result<String, Problem>,
) -> Result<String, Problem> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let (inside, after) = after.split_once('}').ok_or_else(no_variable)?;
        expanded += &value_of(inside)?;
        rest = after;
    }
    Ok(expanded + rest)
}

fn no_variable() -> Problem {
    Problem::new("`${` does not begin a variable").with_hint("write ${NAME}, or $${ for a plain ${")
}

/// The text that expands to `text`.
pub fn escaped(text: &str) -> String {
    text.replace("${", "$${")
}

pub(crate) fn is_one_variable(text: &str) -> bool {
    text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_variable)
}
