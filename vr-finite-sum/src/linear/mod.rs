//! The objective of a linear model, and what can be proved about a point of it.

mod balance;
mod centres;
mod certificate;
mod columns;
mod design;
mod order;
mod passes;
mod penalties;
mod reweighted;
mod start;

use std::borrow::Cow;
use std::sync::OnceLock;

pub(crate) use centres::OFF_CENTRE;
pub(crate) use design::RowBuffer;
pub(crate) use order::stretches;
pub(crate) use passes::{Evaluation, zeros};
pub use penalties::Penalties;
use vr_core::Error;
use vr_matrix::{Matrix, mapped_vec, widened};
use vr_models::{Architecture, ColumnScale, Float, Layer, Loss, ModelError, Samples};

use crate::auto::newton::slack::Slack;

/// Σ sᵢ ℓ(xᵢᵀW + b, yᵢ) / Σ sᵢ plus [`Penalties`] on W. The intercept b is never penalised.
///
/// `F` is how the data are stored. Points and all arithmetic are `f64`, so `f32` halves the
/// memory and costs no accuracy beyond the rounding of the data. A point holds W, one row of
/// [`width`](Self::width) values for each column, and then b if there is one.
///
/// ```
/// use vr_core::Depth;
/// use vr_finite_sum::{LinearProblem, Penalties};
/// use vr_matrix::{Dense, Matrix};
/// use vr_models::{Loss, Samples};
///
/// // ½(w − 2)² + ½w² is least at w = 1, where it is 1.
/// let matrix = Matrix::from(Dense::new(1, 1, vec![1.0])?);
/// let samples = Samples::new(&matrix, &[2.0], None)?;
/// let problem = LinearProblem::new(samples, Loss::Squared, 1, false, Penalties::l2(1.0))?;
/// let found = problem.assess(&[1.5], Depth::Gradient);
/// assert_eq!((found.objective, found.gap), (Some(1.25), Some(0.5)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct LinearProblem<'a, F: Float = f64> {
    samples: Samples<'a, F>,
    loss: Loss,
    penalties: Penalties,
    architecture: Architecture,
    targets: Cow<'a, [f64]>,
    shares: Vec<f64>,
    has_even_shares: bool,
    centres: centres::Centres,
    // The rest is worked out on first use.
    standard: OnceLock<Vec<ColumnScale>>,
    rarity: OnceLock<design::Rarity>,
    slack: OnceLock<Slack>,
    order: OnceLock<Vec<u32>>,
    columns: columns::Columns<F>,
}

impl<'a, F: Float> LinearProblem<'a, F> {
    /// Checks that the parts fit each other. [`Loss`] says how many `outputs` it takes.
    ///
    /// The features are not copied. [`Matrix::is_faster_sparse`] says when it pays to drop their
    /// zeros first.
    pub fn new(
        samples: Samples<'a, F>,
        loss: Loss,
        outputs: usize,
        intercept: bool,
        penalties: Penalties,
    ) -> Result<Self, ModelError> {
        let matrix = samples.matrix();
        let architecture = Architecture::new(matrix.columns(), &[], outputs, intercept)?;
        loss.check(samples.targets(), outputs)?;
        penalties.check()?;
        let mut shares = mapped_vec(matrix.rows());
        match samples.weights() {
            Some(_) => shares.extend((0..matrix.rows()).map(|row| samples.share(row))),
            None => shares.resize(matrix.rows(), samples.share(0)),
        }
        Ok(Self {
            targets: widened(samples.targets()),
            centres: centres::Centres::find(matrix, &design::sampled_rows(&shares), intercept),
            shares,
            has_even_shares: samples.weights().is_none(),
            standard: OnceLock::new(),
            rarity: OnceLock::new(),
            slack: OnceLock::new(),
            order: OnceLock::new(),
            columns: columns::Columns::default(),
            samples,
            loss,
            penalties,
            architecture,
        })
    }

    /// Changes the penalties, and keeps what is known about the data.
    pub fn set_penalties(&mut self, penalties: Penalties) -> Result<(), Error> {
        penalties.check()?;
        self.penalties = penalties;
        Ok(())
    }

    /// The same problem without the given rows, unless no weight would be left. The features are
    /// shared, not copied.
    pub(crate) fn without(&self, rows: &[u32]) -> Option<Self> {
        let mut shares = self.shares.clone();
        rows.iter().for_each(|&row| shares[row as usize] = 0.0);
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
        (total > 0.0).then(|| Self {
            shares,
            has_even_shares: false,
            rarity: OnceLock::new(),
            slack: OnceLock::new(),
            ..self.clone()
        })
    }

    /// The data as given.
    pub fn samples(&self) -> Samples<'a, F> {
        self.samples
    }

    /// The features.
    #[inline(always)]
    pub fn matrix(&self) -> &Matrix<'_, F> {
        self.samples.matrix()
    }

    /// The yᵢ.
    #[inline(always)]
    pub fn targets(&self) -> &[f64] {
        &self.targets
    }

    /// The sᵢ / Σ s.
    #[inline(always)]
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    #[inline(always)]
    pub(crate) fn has_even_shares(&self) -> bool {
        self.has_even_shares
    }

    /// The loss.
    #[inline(always)]
    pub fn loss(&self) -> Loss {
        self.loss
    }

    /// The penalties.
    #[inline(always)]
    pub fn penalties(&self) -> Penalties {
        self.penalties
    }

    /// The layout of a point.
    #[inline(always)]
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The number of samples, n.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.targets.len()
    }

    /// The number of scores of a row.
    #[inline(always)]
    pub fn outputs(&self) -> usize {
        self.architecture.outputs()
    }

    /// The number of scores of a row, padded for the kernels with entries that stay zero.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.architecture.output_width()
    }

    /// Whether the model has an intercept.
    #[inline(always)]
    pub fn has_intercept(&self) -> bool {
        self.architecture.has_intercept()
    }

    /// The weights and the intercepts of a point. The second part is empty without an intercept.
    #[inline(always)]
    pub fn split<'x>(&self, x: &'x [f64]) -> (&'x [f64], &'x [f64]) {
        x.split_at(self.architecture.weight_count())
    }

    /// Whether the loss and the penalties are convex.
    pub fn is_convex(&self) -> bool {
        self.loss.is_convex() && self.penalties.nonconvex == 0.0
    }

    /// Whether a duality gap certifies the optimum: the problem is convex, and penalised.
    pub fn has_gap(&self) -> bool {
        self.is_convex() && self.penalties.l1 + self.penalties.l2 > 0.0
    }

    /// Checks that `start` is a finite point of this problem.
    pub fn check_start(&self, start: &[f64]) -> Result<(), Error> {
        Error::unless_length("the start", self.architecture.dimension(), start.len())?;
        match start.iter().position(|x| !x.is_finite()) {
            Some(index) => Err(Error::Start { index, range: "finite", value: start[index] }),
            None => Ok(()),
        }
    }

    /// The weights and intercepts of the point `x`, as plain lists.
    pub fn unpack(&self, x: &[f64]) -> Layer {
        self.architecture.unpack(x).swap_remove(0)
    }
}
