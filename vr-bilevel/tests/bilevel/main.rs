//! Section 3.2 of the thesis, and the solvers on problems with known answers.

mod faults;
mod golden;
mod instance;
mod lemmas;
mod quadratic;
mod runs;
mod series;
mod sparse;
