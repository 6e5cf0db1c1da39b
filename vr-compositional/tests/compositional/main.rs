//! The crate's tests, in one binary.

mod as_bilevel;
mod exact;
mod instances;
mod lemmas;
mod runs;
