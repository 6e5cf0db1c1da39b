//! The thesis's toy problem.

use rand_distr::{Distribution, StandardNormal};
use vr_core::nalgebra::{DMatrix, DVector, DVectorView, DVectorViewMut};
use vr_core::{Error, Generator, Oracle, generator};

/// Equation (5.1), F(x) = ln(1 + ½‖Ax − b‖²), as a stream: each sample is the true gradient
/// plus Gaussian noise, and both points of a recursive step see the same noise.
///
/// Its one stationary point is the least-squares solution. The gradient also vanishes far from
/// it, like 1/‖x‖, so a small gradient alone proves nothing.
///
/// ```
/// use vr_core::{Budget, Limits, Method, minimize};
///
/// let toy = vr_models::Toy::random(20, 5, 0.1, 0)?;
/// let outcome = minimize(toy, &[0.0; 5], &Method::sgd(), &Limits::new(Budget::Steps(5000)))?;
/// assert!(outcome.assessment.objective < Some(2.5));
/// # Ok::<(), vr_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Toy {
    a: DMatrix<f64>,
    b: DVector<f64>,
    deviation: f64,
    residual: DVector<f64>,
}

impl Toy {
    /// The problem for A and b, with noise of this standard deviation in each coordinate.
    pub fn new(a: DMatrix<f64>, b: DVector<f64>, deviation: f64) -> Result<Self, Error> {
        Error::unless_length("b", a.nrows(), b.len())?;
        Error::unless_nonnegative("the noise's deviation", deviation)?;
        if let Some(&value) = a.iter().chain(&b).find(|value| !value.is_finite()) {
            return Err(Error::OutOfRange {
                name: "each entry of A and b",
                range: "finite",
                value,
            });
        }
        Ok(Self { residual: b.clone(), a, b, deviation })
    }

    /// With standard Gaussian A and b. The thesis has 200 rows, 100 columns and variance 10.
    pub fn random(rows: usize, columns: usize, deviation: f64, seed: u64) -> Result<Self, Error> {
        let mut generator = generator(seed, 4);
        let mut normal = |_, _| StandardNormal.sample(&mut generator);
        let a = DMatrix::from_fn(rows, columns, &mut normal);
        Self::new(a, DVector::from_fn(rows, normal), deviation)
    }

    /// The least objective, if the columns of A are independent.
    pub fn minimum(&self) -> Option<f64> {
        let solution = self.a.tr_mul(&self.a).cholesky()?.solve(&self.a.tr_mul(&self.b));
        self.clone().exact_objective(solution.as_slice())
    }

    /// Computes the residual, and returns half its square.
    fn misfit(&mut self, x: &[f64]) -> f64 {
        self.residual.copy_from(&self.b);
        self.residual.gemv(1.0, &self.a, &DVectorView::from(x), -1.0);
        0.5 * self.residual.norm_squared()
    }

    fn add_true_gradient(&mut self, x: &[f64], weight: f64, out: &mut [f64]) {
        let factor = weight / (1.0 + self.misfit(x));
        DVectorViewMut::from(out).gemv_tr(factor, &self.a, &self.residual, 1.0);
    }
}

impl Oracle for Toy {
    /// The batch's mean noise.
    type Batch = Vec<f64>;

    fn draw(&mut self, generator: &mut Generator, size: usize, noise: &mut Vec<f64>) {
        let deviation = self.deviation / (size as f64).sqrt();
        let normals = StandardNormal.sample_iter(generator).take(self.a.ncols());
        noise.clear();
        noise.extend(normals.map(|normal: f64| deviation * normal));
    }

    fn add_gradient(&mut self, noise: &Vec<f64>, x: &[f64], weight: f64, out: &mut [f64]) {
        self.add_true_gradient(x, weight, out);
        out.iter_mut().zip(noise).for_each(|(out, noise)| *out += weight * noise);
    }

    fn batch_loss(&mut self, _noise: &Vec<f64>, x: &[f64]) -> Option<f64> {
        self.exact_objective(x)
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.a.ncols())
    }

    fn exact_objective(&mut self, x: &[f64]) -> Option<f64> {
        Some(self.misfit(x).ln_1p())
    }

    fn exact_gradient(&mut self, x: &[f64], out: &mut [f64]) -> bool {
        out.fill(0.0);
        self.add_true_gradient(x, 1.0, out);
        true
    }
}
