//! Services' names and versions, a manifest's `requires`, and the operator's choice of providers.

use std::collections::BTreeMap;

use openclaw_protocol::services::Requirement;
use semver::{Version, VersionReq};

use crate::Problem;
use crate::document::Node;

const LONGEST_NAME: usize = 128;

pub fn check_service_name(name: &str) -> Result<(), Problem> {
    let is_allowed = |char: char| char.is_ascii_alphanumeric() || "._-/".contains(char);
    if (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(());
    }
    let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
    Err(Problem::new(format!("{name:?} is not the name of a service"))
        .with_hint("use letters, digits, `.`, `_`, `-` and `/`, like text.search"))
}

pub fn service_version(text: &str) -> Result<Version, Problem> {
    Version::parse(text).map_err(|error| {
        Problem::new(format!("{text:?} is not a version: {error}")).with_hint("write it like 1.2.0")
    })
}

pub fn service_range(text: &str) -> Result<VersionReq, Problem> {
    VersionReq::parse(text).map_err(|error| {
        Problem::new(format!("{text:?} is not a range of versions: {error}"))
            .with_hint("write it like \"^1.2\" or \">=1.2, <3\"")
    })
}

pub(crate) fn service_name(node: &Node<'_>) -> Result<String, Problem> {
    let name = node.required_text()?;
    check_service_name(&name).map(|()| name).map_err(|problem| node.blame(problem))
}

/// A list of `{service, version, optional}`, for which a bare name is short.
pub(crate) fn requirements(list: &Node<'_>) -> Result<Vec<Requirement>, Problem> {
    let read = |item: &Node<'_>| {
        if item.value.is_string() {
            return Ok(Requirement { name: service_name(item)?, version: None, optional: false });
        }
        item.only(&["service", "version", "optional"])?;
        let version = item.get("version").text()?;
        let range = version.as_deref().map(service_range).transpose();
        range.map_err(|problem| item.get("version").blame(problem))?;
        let optional = item.get("optional").flag()?.unwrap_or_default();
        Ok(Requirement { name: service_name(&item.get("service"))?, version, optional })
    };
    list.items()?.iter().map(read).collect()
}

/// The `services` of `openclaw.yaml`: a plugin's id for each service.
pub(crate) fn providers(section: &Node<'_>) -> Result<BTreeMap<String, String>, Problem> {
    let read = |(name, node): (&str, Node<'_>)| {
        check_service_name(name).map_err(|problem| node.blame(problem))?;
        node.only(&["provider"])?;
        Ok((name.to_owned(), node.get("provider").required_text()?))
    };
    section.entries()?.into_iter().map(read).collect()
}
