//! Appendix C: a well-conditioned sum on which SDCA still needs a pass for each factor e.

use vr_core::{Error, FiniteSum};
use vr_matrix::{Dense, Matrix};
use vr_models::Loss;

use super::RidgeSum;

/// The instance of Proposition 1: fᵢ(x) = ½(yᵢ·x)² + (μ/2)‖x‖² in n dimensions, where the yᵢ are
/// the columns of c·(n²I + J), J is all ones, and c makes ‖yᵢ‖² = L − μ. The solution is 0.
///
/// From α = (1, …, 1), SDCA has E αᵏ = θᵏα with θ ≥ 1 − 2/n, and so E‖xᵏ‖² ≥ θ²ᵏ‖x⁰‖². It needs
/// Ω(n·ln(1/ε)) steps however small L/μ is, where SVRG needs O(n·ln(1/ε)/ln(nμ/L)).
///
/// ```
/// use vr_core::Solver;
/// use vr_finite_sum::general::{Sdca, SlowForSdca};
///
/// let instance = SlowForSdca::new(100, 2.0, 1.0)?;
/// let mut sum = instance.ridge_sum()?;
/// let mut sdca = Sdca::new(&sum, &[1.0; 100], 0)?;
/// (0..100).for_each(|_| sdca.step(&mut sum));
/// // A pass misses about a third of the terms, and their αᵢ stay where they were.
/// assert!(sdca.dual().iter().filter(|&&alpha| alpha == 1.0).count() > 25);
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct SlowForSdca {
    vectors: Matrix<'static>,
    /// c.
    scale: f64,
    strong_convexity: f64,
}

impl SlowForSdca {
    /// The instance with n = `terms`, from 3 to 16384, and L > μ > 0. It stores n² numbers.
    pub fn new(terms: usize, smoothness: f64, strong_convexity: f64) -> Result<Self, Error> {
        let n = terms as f64;
        Error::unless((3..=16384).contains(&terms), "the number of terms", "from 3 to 16384", n)?;
        Error::unless_positive("the strong convexity μ", strong_convexity)?;
        let square = Error::unless_positive("L − μ", smoothness - strong_convexity)?;
        let scale = (square / (n.powi(4) + 2.0 * n * n + n)).sqrt();
        let mut entries = vec![scale; terms * terms];
        entries.iter_mut().step_by(terms + 1).for_each(|diagonal| *diagonal *= n * n + 1.0);
        let vectors = Dense::new(terms, terms, entries).expect("n² finite entries").into();
        Ok(Self { vectors, scale, strong_convexity })
    }

    /// θ, the factor by which one step of SDCA shrinks E α.
    pub fn contraction(&self) -> f64 {
        let n = self.vectors.rows() as f64;
        let ridge = self.strong_convexity / self.scale.powi(2);
        let coupling = (1.0 + 2.0 * n) / (n.powi(3) + 2.0 * n + 1.0 + ridge);
        1.0 - 1.0 / n - coupling * (n - 1.0) / n
    }

    /// The instance as [`Sdca`](super::Sdca) takes it.
    pub fn ridge_sum(&self) -> Result<RidgeSum<'_>, Error> {
        let squared = |_, t: f64| (Loss::Squared.value(t, 0.0), Loss::Squared.slope(t, 0.0));
        RidgeSum::new(&self.vectors, self.strong_convexity, squared)
    }

    /// The instance as [`Svrg`](super::Svrg) and every other solver takes it.
    pub fn finite_sum(&self) -> FiniteSum<'_> {
        let (terms, mu) = (self.vectors.rows(), self.strong_convexity);
        let y = |i: usize| vr_core::nalgebra::DVectorView::from(self.vectors.row(i).values());
        FiniteSum::new(terms as u32, move |x, i, mut gradient| {
            gradient.copy_from(&x);
            gradient.axpy(Loss::Squared.slope(y(i).dot(&x), 0.0), &y(i), mu);
        })
        .with_loss(move |x, i| Loss::Squared.value(y(i).dot(&x), 0.0) + mu / 2.0 * x.norm_squared())
    }
}
