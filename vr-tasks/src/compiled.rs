//! Compiles every job once, in this crate.
//!
//! A generic function is normally compiled again in each crate that calls it, which for these
//! takes minutes. One marked `#[inline(never)]` is linked from the copy that is named here.

use std::hint::black_box;

use vr_models::Float;

use crate::{auc, clean, fit, portfolio, robust, tune};

#[doc(hidden)]
#[inline(never)]
pub fn compile_jobs() {
    name_jobs::<f32>();
    name_jobs::<f64>();
}

fn name_jobs<F: Float>() {
    black_box(fit::<F> as fn(_, _, _) -> _);
    black_box(auc::<F> as fn(_, _, _) -> _);
    black_box(robust::<F> as fn(_, _, _, _) -> _);
    black_box(portfolio::<F> as fn(_, _, _, _) -> _);
    black_box(clean::<F> as fn(_, _, _, _) -> _);
    black_box(tune::<F> as fn(_, _, _, _, _) -> _);
}
