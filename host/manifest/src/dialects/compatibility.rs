//! `compatibility.openclaw_version`, as a Python or a Node author would write it.

use openclaw_protocol::API_VERSION;

use crate::Problem;
use crate::document::Node;

pub(super) fn check(compatibility: &Node<'_>) -> Result<(), Problem> {
    compatibility.spelt_right(&["openclaw_version"])?;
    let node = compatibility.get("openclaw_version");
    let Some(range) = node.text()? else { return Ok(()) };
    match pep440(&range).or_else(|| npm(&range, API_VERSION)) {
        Some(true) => Ok(()),
        Some(false) => Err(node
            .problem(format!(
                "the plugin needs API version {}, and this host has {API_VERSION}",
                range.escape_debug()
            ))
            .with_hint("use a release of the plugin, or of openclaw, that matches the other")),
        None => Err(node
            .problem(format!("{range:?} is not a range of versions"))
            .with_hint("write it like \">=1.0.0,<2.0.0\" or \"^1.0\"")),
    }
}

fn pep440(range: &str) -> Option<bool> {
    Some(range.parse::<pep440_rs::VersionSpecifiers>().ok()?.contains(&API_VERSION.parse().ok()?))
}

pub(super) fn npm(range: &str, version: &str) -> Option<bool> {
    let version = version.parse().ok()?;
    range.split("||").try_fold(false, |matched, alternative| {
        Some(matched | in_cargo_form(alternative).parse::<semver::VersionReq>().ok()?.matches(&version))
    })
}

/// npm parts comparisons with spaces where Cargo has commas, and has `A - B` besides.
fn in_cargo_form(range: &str) -> String {
    if let Some((low, high)) = range.split_once(" - ") {
        return format!(">={low}, <={high}");
    }
    let words = range.split([' ', ',']).filter(|word| !word.is_empty());
    let ended = words.map(|word| {
        if word.ends_with(['<', '>', '=', '^', '~']) { word.to_owned() } else { format!("{word},") }
    });
    ended.collect::<String>().trim_end_matches(',').to_owned()
}
