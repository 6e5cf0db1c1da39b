//! The presets and the run loop, as a user meets them.

mod errors;
mod presets;
mod quasi_newton;
mod random;
mod regression;
mod resources;
mod resume;
mod stopping;
mod watching;
