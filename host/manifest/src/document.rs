//! A YAML or JSON file written by a person, read so that every complaint names its line and key.
//! Complaints never quote the file, which may hold secrets.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::names::{suggestion, surely_meant};
use crate::{Context, Problem};

const LARGEST: u64 = 1 << 20;
const CURLY_QUOTES: [char; 5] = ['“', '”', '‘', '’', '„'];

type YamlParser = fn(&mut String) -> Result<Value, serde_saphyr::Error>;

#[derive(Default)]
pub(crate) struct Document {
    pub file: PathBuf,
    text: String,
    value: Value,
}

impl Document {
    /// JSON5 if the name ends in `.json`, the front matter if in `.md`, and otherwise YAML.
    pub fn read(file: &Path) -> Result<Self, Problem> {
        Self::read_with(file, |text| parse_yaml(text))
    }

    /// For a dialect with YAML of its own. `yaml` may mend the text, keeping each line in its place.
    pub fn read_with(file: &Path, yaml: YamlParser) -> Result<Self, Problem> {
        let is_markdown = file.extension().is_some_and(|extension| extension == "md");
        let text = read_text(file).and_then(|text| if is_markdown { front_matter(&text) } else { Ok(text) });
        let text = text.map_err(|problem| problem.about(file.display()))?;
        let mut document = Self { file: file.to_owned(), text, value: Value::Null };
        document.value = document.parse(yaml)?;
        Ok(document)
    }

    /// A file that is not there counts as empty.
    pub fn read_optional(file: &Path) -> Result<Self, Problem> {
        match file.symlink_metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Ok(Self { file: file.to_owned(), ..Self::default() })
            }
            _ => Self::read(file),
        }
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, path: Vec::new(), value: &self.value }
    }

    fn is_json(&self) -> bool {
        self.file.extension().is_some_and(|extension| extension == "json" || extension == "jsonc")
    }

    fn parse(&mut self, yaml: YamlParser) -> Result<Value, Problem> {
        if self.text.trim().is_empty() {
            return Ok(Value::Null);
        }
        if self.is_json() {
            return json5::from_str(&self.text)
                .map_err(|error| self.syntax(&error, error.position().map(|at| at.line + 1)));
        }
        yaml(&mut self.text)
            .map_err(|error| self.syntax(&error, error.location().map(|at| at.line() as usize)))
    }

    fn syntax(&self, error: &dyn fmt::Display, line: Option<usize>) -> Problem {
        let problem = Problem::new(format!("{}: {error}", self.place(line)));
        // Parsers often notice a slip one line late.
        let near = self.text.lines().take(line.unwrap_or(0)).skip(line.unwrap_or(0).saturating_sub(2));
        let hint = near.filter_map(likely_slip).last();
        problem.with_hint(hint.unwrap_or("check the indentation, quotes and brackets there"))
    }

    fn place(&self, line: Option<usize>) -> String {
        format!("{}{}", self.file.display(), line.map(|line| format!(":{line}")).unwrap_or_default())
    }

    /// Parses again, which spares files without faults the cost of keeping positions.
    fn source_of(&self, path: &[String]) -> Source {
        let mut source = Source::default();
        if !self.is_json() {
            // The search stops part way through the file, which the parser takes for an error.
            let _ = serde_saphyr::with_deserializer_from_str(&self.text, |yaml| {
                Search { path, source: &mut source }.deserialize(yaml)
            });
        }
        source
    }
}

pub(crate) fn parse_yaml<T: DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        // `no` is Norwegian and `007` a code, as in YAML 1.2.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
    };
    serde_saphyr::from_str_with_options(text, options)
}

pub(crate) fn read_text(file: &Path) -> Result<String, Problem> {
    let metadata = file.metadata().context("cannot read it")?;
    if !metadata.is_file() || metadata.len() > LARGEST {
        return Err(Problem::new("must be an ordinary file of at most 1 MiB"));
    }
    let bytes = std::fs::read(file).context("cannot read it")?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(Problem::new("the text is not UTF-8").with_hint("save the file with the UTF-8 encoding"));
    }
    Ok(text.into_owned())
}

/// The YAML between the first two `---` lines, on the lines where it stands.
fn front_matter(text: &str) -> Result<String, Problem> {
    let lines: Vec<&str> = text.lines().collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let start = lines.iter().take_while(|line| line.trim().is_empty()).count();
    match lines[start..].split_first() {
        Some((first, rest)) if is_fence(first) && rest.iter().any(is_fence) => {
            let yaml: Vec<_> = rest.iter().copied().take_while(|line| !is_fence(line)).collect();
            Ok("\n".repeat(start + 1) + &yaml.join("\n") + "\n")
        }
        found => {
            let slip = found.and_then(|(first, _)| likely_slip(first));
            let hint = "start the file with a `---` line, then `name:` and `event:`, then another `---` line";
            Err(Problem::new("there is no front matter").with_hint(slip.unwrap_or(hint)))
        }
    }
}

fn likely_slip(line: &str) -> Option<&'static str> {
    if line.starts_with("```") {
        Some("remove the ``` lines that came with the pasted text")
    } else if line.contains(CURLY_QUOTES) {
        Some("replace the curly quotes with straight ones")
    } else if line.contains(['：', '，', '\u{a0}', '\u{3000}']) {
        Some("replace the full-width punctuation or no-break space with plain ASCII")
    } else if line.trim_start_matches(' ').starts_with('\t') {
        Some("YAML is indented with spaces, not tabs")
    } else if line.contains(" ${") || line.contains("[*") || line.contains(" *") {
        Some("put quotes around a value that starts with `${` or `*`")
    } else {
        None
    }
}

/// A place in a document. One that is absent, or an empty key, holds `null`.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    document: &'a Document,
    path: Vec<String>,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    pub fn get(&self, key: &str) -> Self {
        let value = match self.value {
            Value::Array(items) => key.parse().ok().and_then(|index: usize| items.get(index)),
            other => other.get(key),
        };
        let path = self.path.iter().cloned().chain([key.to_owned()]).collect();
        Self { document: self.document, path, value: value.unwrap_or(&Value::Null) }
    }

    pub fn at(&self, path: &[String]) -> Self {
        path.iter().fold(self.clone(), |node, key| node.get(key))
    }

    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        self.blame(Problem::new(message))
    }

    /// Puts the file, line and key in front of `problem`.
    pub fn blame(&self, problem: Problem) -> Problem {
        let problem =
            if self.path.is_empty() { problem } else { problem.about(self.path.join(".").escape_debug()) };
        problem.about(self.document.place(self.document.source_of(&self.path).line))
    }

    fn must_be(&self, wanted: &str, hint: &str) -> Problem {
        self.problem(format!("must be {wanted}"))
            .with_hint(self.value.as_str().and_then(likely_slip).unwrap_or(hint))
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, Problem> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Object(map) => Ok(map.keys().map(|key| (key.as_str(), self.get(key))).collect()),
            _ => Err(self.must_be("a mapping", "write `key: value` pairs, with a space after each colon")),
        }
    }

    /// A mapping with no keys but `known`.
    pub fn only(&self, known: &[&str]) -> Result<(), Problem> {
        match self.entries()?.into_iter().find(|(key, _)| !known.contains(key)) {
            Some((key, node)) => {
                let hint = likely_slip(key).map_or_else(|| suggestion(key, known), str::to_owned);
                Err(node.problem("unknown key").with_hint(hint))
            }
            None => Ok(()),
        }
    }

    /// A mapping that may have keys meant for other programs, but no misspelling of `known`.
    pub fn spelt_right(&self, known: &[&str]) -> Result<(), Problem> {
        for (key, node) in self.entries()?.into_iter().filter(|(key, _)| !known.contains(key)) {
            let absent = known.iter().copied().filter(|known| self.value.get(known).is_none());
            if let Some(meant) = surely_meant(key, absent) {
                let hint = likely_slip(key).map_or_else(|| suggestion(key, &[meant]), str::to_owned);
                return Err(node.problem("unknown key").with_hint(hint));
            }
        }
        Ok(())
    }

    /// A list; a lone string counts as a list of one.
    pub fn items(&self) -> Result<Vec<Self>, Problem> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::String(_) => Ok(vec![self.clone()]),
            Value::Array(items) => {
                Ok((0..items.len()).map(|index| self.get(&index.to_string())).filter(Self::is_set).collect())
            }
            _ => Err(self.must_be("a list", "write it like [one, two]")),
        }
    }

    /// A scalar as it was written, so that `1.10` does not become `1.1`.
    pub fn text(&self) -> Result<Option<String>, Problem> {
        let unquoted = || self.must_be("text", "put quotes around it");
        match self.value {
            Value::Null => Ok(None),
            Value::String(text) => self.straight_quotes().map(|()| Some(text.clone())),
            Value::Bool(flag) => Ok(Some(flag.to_string())),
            Value::Number(_) => self.document.source_of(&self.path).scalar.map(Some).ok_or_else(unquoted),
            _ => Err(unquoted()),
        }
    }

    pub fn required_text(&self) -> Result<String, Problem> {
        self.text()?.filter(|text| !text.is_empty()).ok_or_else(|| {
            let key = self.path.last().map_or("", String::as_str);
            self.problem("is missing").with_hint(format!("give `{key}` a value"))
        })
    }

    pub fn flag(&self) -> Result<Option<bool>, Problem> {
        let wrong = || self.must_be("true or false", "write `true` or `false`");
        match self.text().map_err(|_| wrong())?.map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "on") => Ok(Some(true)),
            Some("false" | "no" | "off") => Ok(Some(false)),
            Some(_) => Err(wrong()),
        }
    }

    /// YAML takes curly quotes for part of a value, so they would change it without a word.
    pub fn straight_quotes(&self) -> Result<(), Problem> {
        match self.value {
            Value::String(text) if text.starts_with(CURLY_QUOTES) && text.ends_with(CURLY_QUOTES) => {
                let start: String = text.chars().take(2).collect();
                let meant =
                    ['"', '\''].iter().any(|quote| self.document.text.contains(&format!("{quote}{start}")));
                let hint = "use straight quotes; to keep the curly ones, put straight ones around them";
                if meant { Ok(()) } else { Err(self.problem("is in curly quotes").with_hint(hint)) }
            }
            Value::Array(_) => self.items()?.iter().try_for_each(Self::straight_quotes),
            Value::Object(_) => self.entries()?.iter().try_for_each(|(key, node)| {
                if key.starts_with(CURLY_QUOTES) {
                    return Err(node.problem("the key is in curly quotes").with_hint("use straight quotes"));
                }
                node.straight_quotes()
            }),
            _ => Ok(()),
        }
    }
}

#[derive(Default)]
struct Source {
    /// The line of the last key on the path that exists.
    line: Option<usize>,
    scalar: Option<String>,
}

struct Search<'a> {
    path: &'a [String],
    source: &'a mut Source,
}

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<(), D::Error> {
        if !self.path.is_empty() {
            return yaml.deserialize_any(self);
        }
        self.source.scalar = Some(String::deserialize(yaml)?);
        Ok(())
    }
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<Spanned<String>>()? {
            if key.value == self.path[0] {
                self.source.line = Some(key.referenced.line() as usize);
                return map.next_value_seed(Search { path: &self.path[1..], source: self.source });
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for _ in 0..self.path[0].parse().unwrap_or(0) {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Search { path: &self.path[1..], source: self.source }).map(drop)
    }
}
