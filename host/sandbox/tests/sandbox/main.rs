//! The sandbox, tested with real processes.

mod confinement;
mod lifetime;
mod scene;
mod starting;
mod usage;
