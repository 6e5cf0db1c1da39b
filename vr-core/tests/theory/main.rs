//! The thesis's chapter 2 and section 3.1, checked on the shipped solver.
//!
//! With `--nocapture`, the tests print the figures in `docs/theory.md`.

mod bounds;
mod diagnostics;
mod exact;
mod plans;
mod rates;
