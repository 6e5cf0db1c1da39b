//! The crate's tests, in one binary.

mod exact;
mod instances;
mod lemmas;
mod runs;
