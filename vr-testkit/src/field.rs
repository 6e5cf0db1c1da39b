//! A sampled vector at a pair of points, which is what one estimator of a nested solver tracks.

use std::rc::Rc;

use nalgebra::DVector;
use vr_core::{Generator, Oracle, draw_indices};

use crate::{Identity, Replay, Variant, VariantOracle, tuples};

type Pair<'a> = (&'a [f64], &'a [f64]);
type Formula = dyn Fn(&[f64], &[f64], u32, &mut [f64]);

/// q(x, y; j) for j uniform below some number, with a [`Variant`]'s mistake and room for given
/// batches. A test's game or composition hands each of its estimators to one of these.
///
/// ```
/// use vr_testkit::{Field, Variant};
///
/// let mut field = Field::new(3, 1, |x, y, j, q| q[0] = x[0] * y[0] + f64::from(j));
/// assert_eq!(field.mean((&[2.0], &[3.0]), 1)[0], 7.0);
/// field = field.with(Variant::NoCorrection, 0);
/// let mut h = [0.0];
/// field.add_difference(&[0], [(&[2.0], &[3.0]), (&[9.0], &[9.0])], 0.5, &mut h);
/// assert_eq!(h, [3.0]);
/// ```
pub struct Field {
    plain: Joined,
    broken: VariantOracle<Replay<Joined>>,
    batch: Vec<u32>,
    points: [Vec<f64>; 2],
}

/// The same formula as an oracle, whose point is x followed by y.
#[derive(Clone)]
struct Joined {
    outcomes: u32,
    x_length: usize,
    formula: Rc<Formula>,
    scratch: Vec<f64>,
}

impl Oracle for Joined {
    type Batch = Vec<u32>;

    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        draw_indices(generator, self.outcomes, size, batch);
    }

    fn add_gradient(&mut self, batch: &Vec<u32>, point: &[f64], weight: f64, out: &mut [f64]) {
        let ((x, y), share) = (point.split_at(self.x_length), weight / batch.len() as f64);
        self.scratch.resize(out.len(), 0.0);
        for &j in batch {
            (self.formula)(x, y, j, &mut self.scratch);
            out.iter_mut().zip(&self.scratch).for_each(|(out, q)| *out += share * q);
        }
    }
}

impl Field {
    /// `formula(x, y, j, q)` overwrites q, for j below `outcomes` and an x of this length.
    pub fn new(
        outcomes: u32,
        x_length: usize,
        formula: impl Fn(&[f64], &[f64], u32, &mut [f64]) + 'static,
    ) -> Self {
        let plain = Joined { outcomes, x_length, formula: Rc::new(formula), scratch: Vec::new() };
        let broken = Variant::Correct.oracle(Replay::new(plain.clone(), []), 0);
        Self { plain, broken, batch: Vec::new(), points: Default::default() }
    }

    /// The same field with the mistake of `variant`. `seed` is for the fresh samples.
    #[must_use]
    pub fn with(self, variant: Variant, seed: u64) -> Self {
        Self { broken: variant.oracle(Replay::new(self.plain.clone(), []), seed), ..self }
    }

    /// Makes `batches` the next draws.
    pub fn give(&mut self, batches: impl IntoIterator<Item = Vec<u32>>) {
        self.broken.oracle.extend(batches);
    }

    /// Whether every given batch has been drawn.
    pub fn is_spent(&self) -> bool {
        self.broken.oracle.is_spent()
    }

    /// [`Oracle::draw`].
    pub fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        self.broken.draw(generator, size, batch);
    }

    /// `out += weight ·` the batch's mean q, with no mistake.
    pub fn add(&mut self, batch: &[u32], at: Pair, weight: f64, out: &mut [f64]) {
        self.load(batch, [at; 2]);
        self.plain.add_gradient(&self.batch, &self.points[0], weight, out);
    }

    /// `out +=` q at the first point less `carry` times q at the second, with the mistake.
    pub fn add_difference(
        &mut self,
        batch: &[u32],
        points: [Pair; 2],
        carry: f64,
        out: &mut [f64],
    ) {
        self.load(batch, points);
        self.broken.add_difference(&self.batch, &self.points[0], &self.points[1], carry, out);
    }

    fn load(&mut self, batch: &[u32], points: [Pair; 2]) {
        batch.clone_into(&mut self.batch);
        for (joined, (x, y)) in self.points.iter_mut().zip(points) {
            x.clone_into(joined);
            joined.extend_from_slice(y);
        }
    }

    fn samples(&self, (x, y): Pair, length: usize) -> Vec<DVector<f64>> {
        let sample = |j| {
            let mut q = DVector::zeros(length);
            (self.plain.formula)(x, y, j, q.as_mut_slice());
            q
        };
        (0..self.plain.outcomes).map(sample).collect()
    }

    /// E q, which has this `length`.
    pub fn mean(&self, at: Pair, length: usize) -> DVector<f64> {
        self.samples(at, length).iter().sum::<DVector<f64>>() / f64::from(self.plain.outcomes)
    }

    /// By how much one update with S = 1, from `previous` at these two `points`, misses
    /// [`Identity`]. `update` gives the field its batches, takes that step and returns h.
    pub fn identity_miss(
        &self,
        previous: &[f64],
        carry: f64,
        points: [Pair; 2],
        mut update: impl FnMut([Vec<u32>; 2]) -> Vec<f64>,
    ) -> f64 {
        // Two batches, because a variant may draw a second one.
        let estimates: Vec<_> = tuples(self.plain.outcomes, 2)
            .map(|samples| DVector::from_vec(update([vec![samples[0]], vec![samples[1]]])))
            .collect();
        let [now, old] = points.map(|at| self.samples(at, previous.len()));
        let previous = DVector::from_column_slice(previous);
        Identity { previous, carry, batch: 1, now, old }.miss(&estimates)
    }
}
