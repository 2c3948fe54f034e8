//! Starts, confines, measures and ends one process tree.
