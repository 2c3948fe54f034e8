//! Installs, updates and removes plugins.
