//! The one way to make an HTTP client.

/// Trusts what the system trusts, and follows the proxy variables.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, and is a much smaller C build than aws-lc"
)]
pub fn http_client() -> reqwest::ClientBuilder {
    // It fails only if the embedding program has chosen a provider, which then serves.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("openclaw-host/", env!("CARGO_PKG_VERSION")))
}
