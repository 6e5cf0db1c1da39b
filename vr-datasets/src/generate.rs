//! Seeded synthetic problems with a planted linear model.
//!
//! ```
//! use vr_datasets::generate::Generator;
//!
//! let problem = Generator { rows: 200, columns: 5, ..Generator::default() };
//! let planted = problem.regression::<f64>()?;
//! assert_eq!((planted.data.features.rows(), planted.truth.len()), (200, 5));
//! # Ok::<(), vr_datasets::SettingError>(())
//! ```

use rand::seq::index;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use vr_matrix::{Csr, Dense, Element, Matrix, Row};

use crate::error::require;
use crate::limits::{MAX_CLASSES, MAX_COLUMNS, allocate};
use crate::{Dataset, SettingError, Targets};

/// How far a regression outlier lies from the truth, at least, in deviations of the clean score.
const OUTLIER_SIZE: f64 = 10.0;

/// A family of problems. Stored features are standard normal, and the planted weights are scaled
/// so that a row's clean score has variance near 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Generator {
    /// The number of samples; 1000 by default.
    pub rows: usize,
    /// The number of features; 20 by default.
    pub columns: usize,
    /// For a sparse matrix, the values in each row. By default the matrix is dense.
    pub nonzeros_per_row: Option<usize>,
    /// The deviation of the normal noise on each score; 0.1 by default.
    pub noise: f64,
    /// The chance that a row's target is corrupted; 0 by default.
    pub outliers: f64,
    /// The same seed gives the same problem.
    pub seed: u64,
}

/// A generated data set, with what was planted in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Planted<F: Element = f64> {
    /// The samples.
    pub data: Dataset<F>,
    /// The true weights. With more than two classes, one class's after another's.
    pub truth: Vec<f64>,
    /// The rows whose targets were corrupted.
    pub outliers: Vec<u32>,
}

impl Default for Generator {
    fn default() -> Self {
        Self { rows: 1000, columns: 20, nonzeros_per_row: None, noise: 0.1, outliers: 0.0, seed: 0 }
    }
}

impl Generator {
    /// Targets `x·w + noise`. An outlier is moved by 10 to 20, up or down.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn regression<F: Element>(&self) -> Result<Planted<F>, SettingError> {
        self.plant(1, |scores, is_outlier, rng| match is_outlier {
            false => scores[0],
            true => {
                let side: f64 = rng.random_range(-1.0..1.0);
                scores[0] + OUTLIER_SIZE * (side + side.signum())
            }
        })
    }

    /// Labels from 0 to `classes - 1`: the sign of one noisy score for two classes, and else the
    /// largest of one score for each. An outlier gets another class at random.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn classification<F: Element>(&self, classes: usize) -> Result<Planted<F>, SettingError> {
        let fits = (2..=MAX_CLASSES).contains(&classes);
        require(fits, "the number of classes", "from 2 to 100,000", classes as f64)?;
        self.plant(if classes == 2 { 1 } else { classes }, |scores, is_outlier, rng| {
            let class = match *scores {
                [score] => usize::from(score > 0.0),
                _ => (0..classes).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0),
            };
            let moved = if is_outlier { rng.random_range(1..classes) } else { 0 };
            ((class + moved) % classes) as f64
        })
    }

    fn check(&self) -> Result<(), SettingError> {
        let Self { rows, columns, noise, outliers, .. } = *self;
        let stored = self.stored_per_row();
        require((1..=u32::MAX as usize).contains(&rows), "rows", "from 1 to 2³² − 1", rows as f64)?;
        require((1..=MAX_COLUMNS).contains(&columns), "columns", "from 1 to 2²⁷", columns as f64)?;
        let fits = (1..=columns).contains(&stored);
        require(fits, "nonzeros_per_row", "from 1 to the number of columns", stored as f64)?;
        require((0.0..=1e30).contains(&noise), "noise", "from 0 to 1e30", noise)?;
        require((0.0..=1.0).contains(&outliers), "outliers", "from 0 to 1", outliers)
    }

    fn stored_per_row(&self) -> usize {
        self.nonzeros_per_row.unwrap_or(self.columns)
    }

    fn plant<F: Element>(
        &self,
        outputs: usize,
        target: impl Fn(&[f64], bool, &mut ChaCha8Rng) -> f64,
    ) -> Result<Planted<F>, SettingError> {
        self.check()?;
        let rng = &mut ChaCha8Rng::seed_from_u64(self.seed);
        let deviation = (self.stored_per_row() as f64).sqrt().recip();
        let truth = normals(outputs, self.columns, deviation, rng)?;
        let features = self.features(rng)?;
        let (mut targets, mut outliers, mut scores) = (Vec::new(), Vec::new(), vec![0.0; outputs]);
        for row in 0..self.rows {
            for (score, weights) in scores.iter_mut().zip(truth.chunks_exact(self.columns)) {
                let noise = self.noise * rng.sample::<f64, _>(StandardNormal);
                *score = dot(features.row(row), weights) + noise;
            }
            let is_outlier = rng.random_bool(self.outliers);
            outliers.extend(is_outlier.then_some(row as u32));
            targets.push(target(&scores, is_outlier, rng));
        }
        let data = Dataset::new(features, Some(Targets::from_numbers(targets)));
        Ok(Planted { data, truth, outliers })
    }

    fn features<F: Element>(
        &self,
        rng: &mut ChaCha8Rng,
    ) -> Result<Matrix<'static, F>, SettingError> {
        let Self { rows, columns, .. } = *self;
        let values = normals(rows, self.stored_per_row(), 1.0, rng)?;
        let Some(stored) = self.nonzeros_per_row else {
            return Ok(Dense::new(rows, columns, values)?.into());
        };
        let mut indices = Vec::with_capacity(values.len());
        for row in 0..rows {
            indices.extend(index::sample(rng, columns, stored).iter().map(|j| j as u32));
            indices[row * stored..].sort_unstable();
        }
        let offsets: Vec<_> = (0..=rows).map(|row| (row * stored) as u64).collect();
        Ok(Csr::new(columns, offsets, indices, values)?.into())
    }
}

fn normals<F: Element>(
    rows: usize,
    columns: usize,
    deviation: f64,
    rng: &mut ChaCha8Rng,
) -> Result<Vec<F>, SettingError> {
    let count = rows.saturating_mul(columns);
    let mut values = allocate(count).map_err(|_| SettingError::Memory { rows, columns })?;
    values.extend((0..count).map(|_| F::nearest(deviation * rng.sample::<f64, _>(StandardNormal))));
    Ok(values)
}

fn dot<F: Element>(row: Row<'_, F>, weights: &[f64]) -> f64 {
    let mut sum = 0.0;
    row.for_each(|j, value| sum += value.as_() * weights[j]);
    sum
}
