//! Finds the environment variables that a plugin's source reads. It is a courtesy and no protection:
//! the sandbox withholds a variable whether or not it is found here.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::copy::own_files;

const LARGEST_FILE: u64 = 1 << 20;
const MOST_BYTES: u64 = 16 << 20;
const MOST_NAMES: usize = 50;

/// Those that every plugin has, that come with the network, or that a shell sets itself.
const SUPPLIED: &str = "^(HOME|PATH|TMPDIR|TZ|LANG|LANGUAGE|LC_.*|OPENCLAW_.*|VIRTUAL_ENV|NODE_ENV\
    |(HTTPS?|ALL|NO)_PROXY|PWD|OLDPWD|IFS|RANDOM|SECONDS|LINENO|REPLY|OPTARG|OPTIND|E?UID|PPID|BASH.*)$";

/// In each pattern, the first group holds one name or a list of them.
struct Language {
    /// Or a whole file name.
    extensions: &'static [&'static str],
    reads: Vec<Regex>,
    sets: Vec<Regex>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace("<name>", r"([A-Z][A-Z0-9_]*)\b")).expect("the pattern is valid")
}

static LANGUAGES: LazyLock<[Language; 5]> = LazyLock::new(|| {
    let language = |extensions, reads: &[&str], sets: &[&str]| Language {
        extensions,
        reads: reads.iter().copied().map(pattern).collect(),
        sets: sets.iter().copied().map(pattern).collect(),
    };
    [
        language(&["py"], &[r#"(?:environ\[|environ\.get\(|getenv\()\s*["']<name>["']"#], &[]),
        language(
            &["js", "cjs", "mjs", "ts", "cts", "mts"],
            &[r#"process\.env(?:\??\.|\[\s*["'`])<name>"#, r"\{([^{}]*)\}\s*=\s*process\.env\b"],
            &[],
        ),
        language(&["cordis.yml"], &[r"[^$]\$\{<name>\}", r"process\.env\.<name>"], &[]),
        language(&["rs"], &[r#"\bvar(?:_os)?\(\s*"<name>""#], &[]),
        language(&["sh", "bash"], &[r"\$\{?<name>"], &[r"\b<name>=", r"\b(?:for|read(?: -r)?) <name>"]),
    ]
});

fn names(patterns: &[Regex], text: &str) -> BTreeSet<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|,)\s*<name>"));
    let lists = patterns.iter().flat_map(|it| it.captures_iter(text)).filter_map(|found| found.get(1));
    lists.flat_map(|list| NAME.captures_iter(list.as_str())).map(|found| found[1].to_owned()).collect()
}

pub fn read_by(root: &Path) -> BTreeSet<String> {
    let (mut found, mut bytes) = (BTreeSet::new(), 0);
    for file in own_files(root).filter(|entry| entry.file_type().is_file()) {
        let path = file.path();
        let is_test = path.iter().skip(root.iter().count()).any(|part| part == "tests" || part == "test");
        let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
        let is_named = |name: &&str| *name == extension || file.file_name() == *name;
        let Some(language) = LANGUAGES.iter().find(|it| it.extensions.iter().any(is_named)) else { continue };
        let size = file.metadata().map_or(0, |file| file.len());
        if is_test || size > LARGEST_FILE || bytes > MOST_BYTES {
            continue;
        }
        bytes += size;
        let text = std::fs::read_to_string(path).unwrap_or_default();
        found.extend(&names(&language.reads, &text) - &names(&language.sets, &text));
    }
    let supplied = pattern(SUPPLIED);
    found.into_iter().filter(|name| !supplied.is_match(name)).take(MOST_NAMES).collect()
}
