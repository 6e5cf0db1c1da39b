//! SVRG, SAGA and SAG for linear models.

mod cases;
mod data;
mod runs;
mod twin;
