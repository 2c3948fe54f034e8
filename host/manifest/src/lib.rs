//! Manifests, the operator's config and the installed index.
