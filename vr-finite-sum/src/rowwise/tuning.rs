//! Step sizes, centres and sampling odds: as given, or chosen from the data.

use serde::{Deserialize, Serialize};
use vr_core::Error;
use vr_matrix::{Matrix, Row};
use vr_models::{ColumnScale, Float};

use crate::LinearProblem;
use crate::linear::OFF_CENTRE;

/// What an intercept adds to a row's scaled squared norm, whose mean is 1 or 2.
const INTERCEPT_SCALE: f64 = 0.25;
/// A row gets a ticket for each time that it is this much steeper than the mean.
const STEEPNESS_PER_TICKET: f64 = 2.0;
/// A step on a sparse row shorter than this mostly waits for its one slope.
const SHORT_ROW: usize = 48;
/// So this many such rows are scored at one point, and share the wait.
pub(super) const GROUP: usize = 4;

/// All that differs between a method as printed and a method left to itself.
pub(super) struct Tuning {
    /// The step size of each column.
    pub steps: Vec<f64>,
    /// The same, if the columns that rows hold all share one.
    pub common_step: Option<f64>,
    pub intercept_step: f64,
    pub centre: Centre,
    /// Rows are drawn in proportion to these.
    pub tickets: Vec<u32>,
    /// 1 or [`GROUP`].
    pub rows_per_step: usize,
}

/// A row c that is subtracted from every row. The intercept takes up the difference.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Centre {
    /// In the storage of the matrix: empty if that is dense.
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Centre {
    fn new<F: Float>(centres: &[f64], like: &Matrix<F>) -> Self {
        let used = (0..).zip(centres).filter(|(_, centre)| **centre != 0.0);
        let (indices, values): (Vec<u32>, Vec<f64>) = used.unzip();
        match like {
            Matrix::Dense(_) if !values.is_empty() => {
                Self { indices: vec![], values: centres.into() }
            }
            _ => Self { indices, values },
        }
    }

    /// c, unless it is zero.
    #[inline(always)]
    pub fn row(&self) -> Option<Row<'_, f64>> {
        match (&self.indices[..], &self.values[..]) {
            (_, []) => None,
            ([], values) => Some(Row::Dense(values)),
            (indices, values) => Some(Row::Sparse(indices, values)),
        }
    }
}

impl Tuning {
    /// One step size, the raw rows, and uniform draws.
    pub fn as_printed<F: Float>(problem: &LinearProblem<F>, step: f64) -> Result<Self, Error> {
        Ok(Self {
            steps: vec![Error::unless_positive("the step", step)?; problem.matrix().columns()],
            common_step: Some(step),
            intercept_step: step,
            centre: Centre::default(),
            tickets: vec![1; problem.rows()],
            rows_per_step: 1,
        })
    }

    /// Centres and scales the columns, draws steep rows more often, and takes the step that
    /// their curvature in the scaled coordinates allows.
    pub fn from_data<F: Float>(problem: &LinearProblem<F>) -> Result<Self, Error> {
        let columns = Columns::of(problem);
        let ridge = problem.penalties().l2 / problem.loss().curvature();
        let scales = columns.scales(ridge, problem.rows())?;
        let intercept = if problem.has_intercept() { INTERCEPT_SCALE } else { 0.0 };
        let mut steepness = scaled_squares(problem.matrix(), &columns.centres, &scales);
        for (steepness, share) in steepness.iter_mut().zip(problem.shares()) {
            *steepness = share * problem.loss().curvature() * (*steepness + intercept);
        }

        let mean: f64 = steepness.iter().sum();
        let per_ticket =
            if mean > 0.0 { STEEPNESS_PER_TICKET * mean / problem.rows() as f64 } else { 1.0 };
        let tickets: Vec<u32> =
            steepness.iter().map(|own| ((own / per_ticket).ceil() as u32).max(1)).collect();
        let total: f64 = tickets.iter().map(|&count| f64::from(count)).sum();
        Error::unless(total <= u32::MAX.into(), "the sum of the rows' odds", "below 2^32", total)?;

        let weighted = steepness.iter().zip(&tickets).map(|(own, &n)| own * total / f64::from(n));
        let (largest, rows_per_step) = (weighted.fold(0.0, f64::max), rows_per_step(problem));
        let step = if mean > 0.0 { safe_step(largest, mean, rows_per_step) } else { 1.0 };
        let mut held = (0..scales.len()).filter(|&j| columns.densities[j] > 0.0).map(|j| scales[j]);
        let common_scale = held.next().filter(|&first| held.all(|scale| scale == first));
        Ok(Self {
            common_step: common_scale.map(|scale| step * scale),
            steps: scales.iter().map(|scale| step * scale).collect(),
            intercept_step: step * intercept,
            centre: Centre::new(&columns.centres, problem.matrix()),
            tickets,
            rows_per_step,
        })
    }
}

fn rows_per_step<F: Float>(problem: &LinearProblem<F>) -> usize {
    let is_short = problem.matrix().values().len() < SHORT_ROW * problem.rows();
    let is_sparse = matches!(problem.matrix(), Matrix::Csr(_));
    if is_sparse && is_short && problem.width() == 1 { GROUP } else { 1 }
}

/// α for B `rows` at a time, whose curvature is at most L = `largest` and has the `mean` L̄.
///
/// On a quadratic, stale slopes pass on a share αL/(2 − α(L + (B − 1)L̄)) of their squared error,
/// which this keeps below ½. It is also at most 1/(2L), half of the step at which SAG's
/// oscillation no longer dies down.
fn safe_step(largest: f64, mean: f64, rows: usize) -> f64 {
    (2.0 / (3.0 * largest + (rows - 1) as f64 * mean)).min(0.5 / largest)
}

/// The weighted statistics of each centred column.
struct Columns {
    centres: Vec<f64>,
    /// E (x − centre)².
    squares: Vec<f64>,
    /// P(x ≠ 0).
    densities: Vec<f64>,
}

impl Columns {
    fn of<F: Float>(problem: &LinearProblem<F>) -> Self {
        let matrix = problem.matrix();
        let mut sums = vec![[0.0; 3]; matrix.columns()];
        for (row, &share) in problem.shares().iter().enumerate() {
            matrix.row(row).for_each(|j, x| {
                let ([density, mean, square], x) = (&mut sums[j], x.wide());
                *density += share * f64::from(x != 0.0);
                *mean += share * x;
                *square += share * x * x;
            });
        }
        let densities = sums.iter().map(|[density, ..]| *density).collect();
        let mut squares: Vec<f64> = sums.iter().map(|[.., square]| *square).collect();
        let mut centres = vec![0.0; sums.len()];
        // These sums lose the variance of a column far from zero, so the problem's moments serve.
        let is_off_centre = |&j: &usize| {
            sums[j][1].powi(2) > OFF_CENTRE.powi(2) * (sums[j][2] - sums[j][1].powi(2))
        };
        for j in (0..sums.len()).filter(|j| problem.has_intercept() && is_off_centre(j)) {
            ColumnScale { centre: centres[j], spread: squares[j] } = problem.standard()[j];
        }
        Self { centres, squares, densities }
    }

    /// There are two preconditioners that give rows a mean squared norm of 1: one treats all
    /// columns alike, and one gives their non-zero entries one size. Their sum leaves no column
    /// with less than half of the step that the better one would allow it.
    ///
    /// The first is used alone if its slowest column is no slower than the second's, or if the
    /// `ridge`, in units of the loss's curvature, keeps its condition number below n = `rows`.
    fn scales(&self, ridge: f64, rows: usize) -> Result<Vec<f64>, Error> {
        let square = Error::unless_nonnegative("the rows' mean square", self.squares.iter().sum())?;
        let nonzeros = self.densities.iter().sum::<f64>().max(1.0);
        let alike = |_: usize| square.recip();
        let equalising = |j: usize| self.densities[j] / self.squares[j] / nonzeros;
        let varies = |j: &usize| self.squares[*j].is_normal();
        let slowest = |scale: &dyn Fn(usize) -> f64| {
            let columns = (0..self.squares.len()).filter(varies);
            columns.map(|j| scale(j) * (self.squares[j] + ridge)).fold(f64::INFINITY, f64::min)
        };
        let is_even = square <= ridge * rows as f64 || slowest(&alike) >= slowest(&equalising);
        let scale = |j: usize| match (varies(&j), is_even) {
            (true, true) => alike(j),
            (true, false) => alike(j) + equalising(j),
            (false, _) => ColumnScale { centre: self.centres[j], spread: 0.0 }.divisor().recip(),
        };
        Ok((0..self.squares.len()).map(scale).collect())
    }
}

/// Σⱼ scaleⱼ·(xⱼ − cⱼ)² for each row.
fn scaled_squares<F: Float>(matrix: &Matrix<F>, centres: &[f64], scales: &[f64]) -> Vec<f64> {
    let term = |j: usize, x: f64| scales[j] * (x - centres[j]).powi(2);
    let centred: Vec<u32> =
        (0..).zip(centres).filter(|(_, c)| **c != 0.0).map(|(j, _)| j).collect();
    let square = |row: Row<F>| match row {
        Row::Dense(values) => values.iter().enumerate().map(|(j, x)| term(j, x.wide())).sum(),
        Row::Sparse(stored, values) => {
            let present = stored.iter().zip(values).map(|(&j, x)| term(j as usize, x.wide()));
            let absent = centred.iter().filter(|j| stored.binary_search(j).is_err());
            present.chain(absent.map(|&j| term(j as usize, 0.0))).sum::<f64>()
        }
    };
    (0..matrix.rows()).map(|row| square(matrix.row(row))).collect()
}
