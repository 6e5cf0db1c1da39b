//! The second derivative of each convex loss, as a product.

use crate::{Float, Loss};

/// The share of its usual curvature that a loss keeps where it is flat. Without it, an intercept
/// could have none at all.
const FLAT_SHARE: f64 = 1e-6;

impl Loss {
    /// Multiplies each row of `changes` by ∇²ℓ, which follows from the row's `slopes`. Both are
    /// laid out as [`to_slopes`](Self::to_slopes) leaves them, with a factor of 1. The Cauchy loss
    /// counts as its upper bound, the squared loss.
    ///
    /// ```
    /// let mut change = [8.0];
    /// vr_models::Loss::Logistic.bend_changes(&[-0.5], (1, 1), &[1.0], &mut change);
    /// assert_eq!(change, [2.0]);
    /// ```
    #[inline(always)]
    pub fn bend_changes<F: Float>(
        self,
        slopes: &[F],
        (outputs, width): (usize, usize),
        targets: &[F],
        changes: &mut [F],
    ) {
        if self == Self::Softmax && outputs > 1 {
            let rows = changes.chunks_exact_mut(width).zip(slopes.chunks_exact(width));
            for ((change, slopes), y) in rows.zip(targets) {
                // (diag p − ppᵀ)u, with p = slopes + e_y. A shift of u changes nothing, and the
                // one that zeroes u_y makes e_y drop out of both products.
                let class = y.wide() as u32 as usize;
                let own = change[class];
                let mut sums = [F::zero(); 8];
                for (u, p) in change.as_chunks::<8>().0.iter().zip(slopes.as_chunks::<8>().0) {
                    sums = std::array::from_fn(|k| sums[k] + p[k] * (u[k] - own));
                }
                let [a, b, c, d] = std::array::from_fn(|k| sums[k] + sums[k + 4]);
                let mean = (a + c) + (b + d);
                for (u, p) in
                    change.as_chunks_mut::<8>().0.iter_mut().zip(slopes.as_chunks::<8>().0)
                {
                    *u = std::array::from_fn(|k| p[k] * (u[k] - own - mean));
                }
                change[class] -= mean;
            }
            return;
        }
        self.specialised(
            #[inline(always)]
            |loss| {
                for (change, &slope) in changes.iter_mut().zip(slopes) {
                    *change *= loss.second_derivative(slope);
                }
            },
        );
    }

    #[inline(always)]
    fn second_derivative<F: Float>(self, slope: F) -> F {
        match self {
            Self::Logistic | Self::Softmax => slope.abs() * (F::one() - slope.abs()),
            Self::SquaredHinge if slope.is_zero() => F::of(FLAT_SHARE),
            Self::Huber { scale } if slope.abs() >= F::of(scale) => F::of(FLAT_SHARE),
            _ => F::of(self.curvature()),
        }
    }
}
