//! One plugin's lifecycle, restarts and reload.
