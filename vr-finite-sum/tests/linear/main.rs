//! The linear problem, its gap and its default solver.

mod cases;
mod far;
mod gap;
mod instance;
mod optimum;
mod path;
mod runs;
mod support;
mod wide;
