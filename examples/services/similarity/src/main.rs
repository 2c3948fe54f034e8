//! Provides `text.similarity`, which finds the texts that are most like a query.

use std::collections::HashSet;

use openclaw_sdk::{Context, Error, Plugin, Result, Service};

fn main() {
    Plugin::new().provide(Service::new("text.similarity", "1.0.0").blocking("rank", rank)).run()
}

/// The candidates that share anything with the query, best first, each with a score up to 1.
fn rank((query, candidates, limit): (String, Vec<String>, usize), _: Context) -> Result<Vec<(String, f64)>> {
    let wanted = letter_pairs(&query);
    if wanted.is_empty() {
        return Err(Error::new("the query has no letters or digits").with_code("empty_query"));
    }
    let score = |candidate: String| {
        let pairs = letter_pairs(&candidate);
        let shared = wanted.intersection(&pairs).count();
        (candidate, 2.0 * shared as f64 / (wanted.len() + pairs.len()) as f64)
    };
    let mut ranked: Vec<_> = candidates.into_iter().map(score).filter(|(_, score)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.truncate(limit);
    Ok(ranked)
}

/// The start and the end of each word count as a letter.
fn letter_pairs(text: &str) -> HashSet<(char, char)> {
    let text = text.to_lowercase();
    let words = text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| " ".chars().chain(word.chars()).zip(word.chars().chain([' ']))).collect()
}
