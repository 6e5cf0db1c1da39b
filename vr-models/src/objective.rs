//! A model on data, as an oracle.

use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use vr_core::{Error, Estimator, Generator, Oracle, draw_indices};
use vr_matrix::Isa;

use crate::pass::{CHUNK, Model, Terms};
use crate::shards::{Rows, Shards};
use crate::{Architecture, Float, Loss, ModelError, Penalty, Samples, Standardisation};

/// Rows of a matrix up to this size are near enough without being fetched early.
const CACHED_BYTES: usize = 1 << 20;

/// The mean loss of a model on samples, plus a smooth penalty. The [crate] page has the formula
/// and an example.
///
/// A batch is a list of rows, drawn in proportion to their weights. Large batches and exact
/// sums use the current rayon pool, and give the same bits for any number of threads.
#[derive(Debug, Clone)]
pub struct Objective<'a, F: Float = f64> {
    model: Model<'a, F>,
    penalty: Penalty,
    sampler: Option<WeightedAliasIndex<f64>>,
    standardisation: Option<Standardisation>,
    shards: Shards<F>,
    /// What the generator will draw next. It only tells the kernels what to fetch early.
    next_batch: Option<Vec<u32>>,
}

impl<'a, F: Float> Objective<'a, F> {
    /// Checks that the parts fit each other.
    pub fn new(
        samples: Samples<'a, F>,
        architecture: Architecture<F>,
        loss: Loss,
        penalty: Penalty,
    ) -> Result<Self, ModelError> {
        let matrix = samples.matrix();
        Error::unless_length("each row", architecture.inputs(), matrix.columns())?;
        loss.check(samples.targets(), architecture.outputs())?;
        penalty.check()?;
        let shares = || (0..matrix.rows()).map(|row| samples.share(row)).collect();
        let sampler = samples.weights().map(|_| WeightedAliasIndex::new(shares()));
        let sampler = sampler.transpose().map_err(|_| ModelError::NoWeight)?;
        let model = Model { samples, architecture, loss, centre: None };
        let next_batch = (size_of_val(matrix.values()) > CACHED_BYTES).then(Vec::new);
        let shards = Shards::new(&model);
        Ok(Self { model, penalty, sampler, standardisation: None, shards, next_batch })
    }

    /// Measures gradients in standardised coordinates, so that a stopping test means the same
    /// whatever the columns' units.
    #[must_use]
    pub fn measured_in(self, standardisation: &Standardisation) -> Self {
        Self { standardisation: Some(standardisation.clone()), ..self }
    }

    /// Also subtracts the columns' means from every row, implicitly: sparse rows stay sparse.
    ///
    /// That only changes the meaning of the first layer's intercepts, which no longer have to
    /// cancel the means. [`Standardisation::uncentre`] turns a solution back into a model of
    /// the raw rows.
    #[must_use]
    pub fn centred_by(mut self, standardisation: &Standardisation) -> Self {
        self.model.centre = standardisation.centre_row();
        self.measured_in(standardisation)
    }

    /// The data.
    pub fn samples(&self) -> Samples<'a, F> {
        self.model.samples
    }

    /// The model's shape.
    pub fn architecture(&self) -> &Architecture<F> {
        &self.model.architecture
    }

    /// The loss.
    pub fn loss(&self) -> Loss {
        self.model.loss
    }

    /// The smooth penalty.
    pub fn penalty(&self) -> Penalty {
        self.penalty
    }

    /// `out += Σ factor · g(point)` on one batch, without the penalty.
    #[inline(always)]
    fn add_loss_gradients(&mut self, rows: &[u32], points: [(&[F], F); 2], out: &mut [F]) {
        let used = 2 - usize::from(points[1].1.is_zero());
        let points = points.map(|(x, factor)| (x, factor / F::of(rows.len() as f64)));
        let terms = Terms { points: &points[..used], weighted: false, with_value: false };
        let next = self.next_batch.as_deref().unwrap_or_default();
        self.shards.add_batch(&self.model, (rows, next), terms, out);
    }

    /// The objective over all rows if `with_value`, and its gradient if there is room for one.
    fn sum_all(&mut self, x: &[F], with_value: bool, mut gradient: Option<&mut [f64]>) -> f64 {
        let weights = &x[self.weight_range()];
        if let Some(gradient) = gradient.as_deref_mut() {
            gradient.fill(0.0);
            self.penalty.add_gradient(weights, 1.0, gradient);
        }
        let terms = Terms { points: &[(x, F::one())], weighted: true, with_value };
        let loss = self.shards.sum(&self.model, Rows::All, terms, gradient);
        if with_value { loss + self.penalty.value(weights) } else { f64::NAN }
    }

    #[inline(always)]
    fn weight_range(&self) -> std::ops::RangeTo<usize> {
        ..self.model.architecture.weight_count()
    }
}

impl<F: Float> Oracle<F> for Objective<'_, F> {
    type Batch = Vec<u32>;

    #[inline(always)]
    fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        let rows = self.model.samples.targets().len() as u32;
        draw_rows(self.sampler.as_ref(), rows, generator, size, batch);
        if let Some(next) = &mut self.next_batch {
            draw_rows(self.sampler.as_ref(), rows, &mut generator.clone(), size.min(CHUNK), next);
        }
    }

    fn add_gradient(&mut self, batch: &Vec<u32>, x: &[F], weight: F, out: &mut [F]) {
        Self::block(
            #[inline(always)]
            || {
                self.penalty.add_gradient(&x[self.weight_range()], weight, out);
                self.add_loss_gradients(batch, [(x, weight), (x, F::zero())], out);
            },
        );
    }

    #[inline(always)]
    fn update(&mut self, batch: &Vec<u32>, x: &[F], old: &[F], carry: F, h: &mut Estimator<F>) {
        let penalty = self.penalty;
        let penalised = if penalty == Penalty::NONE { ..0 } else { self.weight_range() };
        let terms = x[penalised].iter().zip(&old[penalised]).map(
            #[inline(always)]
            move |(&w, &old)| match carry.is_zero() {
                true => penalty.slope(w),
                false => penalty.slope(w) - carry * penalty.slope(old),
            },
        );
        h.update_with(
            carry,
            terms,
            #[inline(always)]
            |h| self.add_loss_gradients(batch, [(x, F::one()), (old, -carry)], h),
        );
    }

    fn batch_loss(&mut self, batch: &Vec<u32>, x: &[F]) -> Option<f64> {
        let terms = Terms { points: &[(x, F::one())], weighted: false, with_value: true };
        let total = self.shards.sum::<f64>(&self.model, Rows::Listed(batch), terms, None);
        Some(total / batch.len() as f64 + self.penalty.value(&x[self.weight_range()]))
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.model.architecture.dimension())
    }

    #[inline(always)]
    fn terms(&self) -> Option<usize> {
        Some(self.model.samples.targets().len())
    }

    fn exact_objective(&mut self, x: &[F]) -> Option<f64> {
        Some(self.sum_all(x, true, None))
    }

    fn exact_gradient(&mut self, x: &[F], out: &mut [f64]) -> bool {
        self.sum_all(x, false, Some(out));
        true
    }

    fn exact(&mut self, x: &[F], gradient: &mut [f64]) -> (Option<f64>, bool) {
        (Some(self.sum_all(x, true, Some(gradient))), true)
    }

    fn gradient_norm(&self, gradient: &[f64]) -> f64 {
        match &self.standardisation {
            Some(standard) => standard.gradient_norm(gradient, self.model.centre.is_some()),
            None => gradient.iter().map(|g| g * g).sum::<f64>().sqrt(),
        }
    }

    /// The root mean square of the slopes is at most this, as for any smooth loss above zero.
    fn gradient_scale(&self, objective: f64) -> Option<f64> {
        let scale = (2.0 * self.model.loss.curvature() * objective).sqrt();
        self.standardisation.as_ref().map(|_| scale)
    }

    #[inline(always)]
    fn block<R>(steps: impl FnOnce() -> R) -> R {
        Isa::best().vectorize(steps)
    }
}

#[inline(always)]
fn draw_rows(
    sampler: Option<&WeightedAliasIndex<f64>>,
    rows: u32,
    generator: &mut Generator,
    size: usize,
    batch: &mut Vec<u32>,
) {
    let Some(sampler) = sampler else { return draw_indices(generator, rows, size, batch) };
    batch.clear();
    batch.extend((0..size).map(|_| sampler.sample(generator) as u32));
}
