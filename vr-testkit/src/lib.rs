//! Test support for every chapter: the shipped solver meets known instances, and so do broken
//! variants of it, to show that each check can fail.
//!
//! ```
//! use vr_core::{Descent, Goal, Setup};
//! use vr_testkit::{Variant, Wave, compare};
//!
//! // Theorem 2.8 holds for the solver, and not if it draws new samples at the old point.
//! let wave = Wave::default();
//! let plan = wave.constants().plan(Setup::Step(0.1), Goal::Steps(1000))?;
//! let theorem = |variant: Variant| {
//!     let [found] = compare(50, |seed| {
//!         let mut path = variant.start(wave, Descent, plan.parameters, &[Wave::START], seed);
//!         let [mean] = path.average(1000, |step| [wave.gradient(step.x[0]).powi(2)]);
//!         [(mean, plan.bound)]
//!     });
//!     found
//! };
//! assert!(theorem(Variant::Correct).accepted() && theorem(Variant::Fresh).rejected());
//! # Ok::<(), vr_core::PlanError>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | get noise and a problem with known constants | [`noise`], [`Wave`] |
//! | run the solver, or a broken one, step by step | [`Variant`], [`Path`] |
//! | do the same for each estimator of a nested solver | [`Field`] |
//! | dictate batches and checkpoint coins | [`Replay`], [`Coins`] |
//! | match an independent transcription of the algorithms | [`Golden`] |
//! | test an inequality between expectations | [`compare`] |
//! | test an estimator exactly | [`tuples`], [`Identity`], [`identity_miss`] |
//!
//! Like assertions, these functions panic when a test misuses them.

/// Passes the optional methods of an `Oracle` on to `self.oracle`.
macro_rules! forward_optional_methods {
    () => {
        fn batch_loss(&mut self, batch: &Self::Batch, x: &[f64]) -> Option<f64> {
            self.oracle.batch_loss(batch, x)
        }

        fn dimension(&self) -> Option<usize> {
            self.oracle.dimension()
        }

        fn terms(&self) -> Option<usize> {
            self.oracle.terms()
        }

        fn exact_objective(&mut self, x: &[f64]) -> Option<f64> {
            self.oracle.exact_objective(x)
        }

        fn exact_gradient(&mut self, x: &[f64], out: &mut [f64]) -> bool {
            self.oracle.exact_gradient(x, out)
        }

        fn gradient_norm(&self, gradient: &[f64]) -> f64 {
            self.oracle.gradient_norm(gradient)
        }
    };
}

mod enumeration;
mod field;
mod golden;
mod monte_carlo;
mod path;
mod replay;
mod variant;
mod wave;

pub use enumeration::{Identity, identity_miss, tuples};
pub use field::Field;
pub use golden::{Golden, rho, rho_prime};
pub use monte_carlo::{Comparison, compare};
pub use path::{Path, Transition};
pub use replay::{Coins, Replay};
pub use variant::{Variant, VariantOracle, VariantSchedule};
pub use wave::{Wave, noise};
