//! The crate's tests, in one binary.

mod accelerated;
mod bad_input;
mod cases;
mod optimality;
mod residual;
mod runs;
mod steps;
mod theory;
