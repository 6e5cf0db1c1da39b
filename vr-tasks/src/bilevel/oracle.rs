//! A linear model below, its validation loss above, and penalties or row weights for x.

use vr_bilevel::{Bilevel, Directions, Level, Point};
use vr_core::{BatchSize, Buffer, Generator, draw_indices};
use vr_matrix::Isa;
use vr_models::Float;

use super::metric::Metric;
use super::side::{Batch, Part, Shape, Side, is_same};

/// What x is.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Knobs {
    /// The penalty on column j is `units[j]`·exp(xⱼ).
    Penalties { units: Vec<f64> },
    /// The loss of row i counts xᵢ times, beside a fixed ridge.
    RowWeights { l2: f64 },
}

pub(crate) struct Linear<'a, F: Float> {
    lower: Side<'a, F>,
    upper: Side<'a, F>,
    shape: Shape,
    knobs: Knobs,
    /// The penalty on each parameter, for the x in `ridge_at`.
    ridge: Buffer<F>,
    ridge_at: Vec<F>,
    metric: Metric<F>,
}

impl<'a, F: Float> Linear<'a, F> {
    pub(super) fn new(
        [lower, upper]: [Part<'a, F>; 2],
        shape: Shape,
        knobs: Knobs,
        metric: Metric<F>,
    ) -> Self {
        let mut ridge = Buffer::zeros(shape.dimension);
        if let Knobs::RowWeights { l2 } = knobs {
            ridge[..shape.weights].fill(F::of(l2));
        }
        let (lower, upper) = (Side::new(lower, shape), Side::new(upper, shape));
        Self { lower, upper, shape, knobs, ridge, ridge_at: Vec::new(), metric }
    }

    fn side(&mut self, level: Level) -> &mut Side<'a, F> {
        if level == Level::Upper { &mut self.upper } else { &mut self.lower }
    }

    fn weighs_rows(&self) -> bool {
        matches!(self.knobs, Knobs::RowWeights { .. })
    }

    /// The weights that x gives the terms of `level`; none if all count the same.
    fn row_weights<'x>(&self, level: Level, x: &'x [F]) -> &'x [F] {
        if level == Level::Lower && self.weighs_rows() { x } else { &[] }
    }

    fn set_ridge(&mut self, x: &[F]) {
        if let Knobs::Penalties { units } = &self.knobs
            && !is_same(&self.ridge_at, x)
        {
            let rows = self.ridge.chunks_exact_mut(self.shape.width);
            rows.zip(x)
                .zip(units)
                .for_each(|((row, x), unit)| row.fill(F::of(unit * x.wide().exp())));
            x.clone_into(&mut self.ridge_at);
        }
    }

    /// `out` += `weight` times the penalty's Hessian times `vector`.
    #[inline(always)]
    fn add_ridge(&self, vector: &[F], weight: F, out: &mut [F]) {
        for ((out, &entry), &ridge) in out.iter_mut().zip(vector).zip(&*self.ridge) {
            *out += weight * ridge * entry;
        }
    }

    /// The cross product of the penalties: λⱼ wⱼ·vⱼ.
    #[inline(always)]
    fn add_ridge_cross(&self, y: &[F], v: &[F], weight: F, out: &mut [F]) {
        let width = self.shape.width;
        let rows = y.chunks_exact(width).zip(v.chunks_exact(width));
        for ((out, (y, v)), &ridge) in
            out.iter_mut().zip(rows).zip(self.ridge.iter().step_by(width))
        {
            *out += weight * ridge * row_dot(y, v);
        }
    }

    /// Adds the gradient of the batch's mean loss, or with `v` its Hessian's product.
    fn add_loss_derivative(
        &mut self,
        batch: &Batch<F>,
        at: Point<F>,
        v: Option<&[F]>,
        weight: F,
        out: &mut [F],
    ) {
        let (Shape { loss, outputs, width, .. }, x) =
            (self.shape, self.row_weights(batch.level, at.x));
        let side = self.side(batch.level);
        let (slopes, changes) = side.evaluate(batch, at.y, v);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                match v {
                    Some(_) => loss.bend_changes(slopes, (outputs, width), &batch.targets, changes),
                    None => changes.copy_from_slice(slopes),
                }
                weigh(batch, x, weight, changes);
            },
        );
        side.backward(batch, out);
    }
}

impl<F: Float> Bilevel<F> for Linear<'_, F> {
    type Batch = Batch<F>;

    fn draw(&mut self, level: Level, generator: &mut Generator, size: usize, batch: &mut Batch<F>) {
        let side = self.side(level);
        draw_indices(generator, side.part.len() as u32, size, &mut batch.terms);
        side.gather(level, batch);
    }

    fn select(&mut self, level: Level, terms: &[u32], batch: &mut Batch<F>) {
        terms.clone_into(&mut batch.terms);
        self.side(level).gather(level, batch);
    }

    fn terms(&self, level: Level) -> Option<usize> {
        Some(if level == Level::Upper { self.upper.part.len() } else { self.lower.part.len() })
    }

    fn upper_value(&mut self, batch: &Batch<F>, at: Point<F>) -> f64 {
        self.upper.value(batch, at.y)
    }

    fn add_upper_gradient(
        &mut self,
        batch: &Batch<F>,
        at: Point<F>,
        weight: F,
        _: &mut [F],
        out: &mut [F],
    ) {
        self.add_loss_derivative(batch, at, None, weight, out);
    }

    fn add_lower_gradient(&mut self, batch: &Batch<F>, at: Point<F>, weight: F, out: &mut [F]) {
        self.add_loss_derivative(batch, at, None, weight, out);
        self.set_ridge(at.x);
        self.add_ridge(at.y, weight, out);
    }

    fn add_hessian_product(
        &mut self,
        batch: &Batch<F>,
        at: Point<F>,
        v: &[F],
        weight: F,
        out: &mut [F],
    ) -> bool {
        self.add_loss_derivative(batch, at, Some(v), weight, out);
        self.set_ridge(at.x);
        self.add_ridge(v, weight, out);
        true
    }

    fn add_cross_product(
        &mut self,
        batch: &Batch<F>,
        at: Point<F>,
        v: &[F],
        weight: F,
        out: &mut [F],
    ) -> bool {
        if self.weighs_rows() {
            let (slopes, changes) = self.lower.evaluate(batch, at.y, Some(v));
            add_row_cross(batch, slopes, changes, weight, out);
        } else {
            self.set_ridge(at.x);
            self.add_ridge_cross(at.y, v, weight, out);
        }
        true
    }

    fn precondition(&mut self, x: &[F], size: BatchSize, vector: &mut [F]) {
        self.set_ridge(x);
        Isa::best().vectorize(
            #[inline(always)]
            || self.metric.apply(&self.ridge, size, vector),
        );
    }

    fn strong_convexity(&mut self, x: &[F]) -> Option<f64> {
        self.set_ridge(x);
        Some(self.metric.penalty_share(&self.ridge))
    }

    /// A row's weight moves once a pass, and ends at 0 or 1. A penalty moves by factors.
    fn reach(&self) -> Option<f64> {
        Some(if self.weighs_rows() { 3.0 } else { 2.0 })
    }

    fn support<'b>(&self, batch: &'b Batch<F>) -> Option<&'b [u32]> {
        self.weighs_rows().then_some(&batch.terms)
    }

    /// A row's slopes, and below also their change along v.
    fn record_length(&self, level: Level) -> Option<usize> {
        Some(if level == Level::Upper { 1 } else { 2 } * self.shape.width)
    }

    fn refresh(
        &mut self,
        batch: &Batch<F>,
        at: Point<F>,
        v: &[F],
        records: &mut [F],
        change: Directions<F>,
        rest: Directions<F>,
    ) {
        let (Shape { loss, outputs, width, .. }, one) = (self.shape, F::one());
        if batch.level == Level::Upper {
            let (slopes, _) = self.upper.evaluate(batch, at.y, None);
            Isa::best().vectorize(
                #[inline(always)]
                || renew(batch, &[], slopes, records),
            );
            self.upper.take_slopes();
            return self.upper.backward(batch, change.v);
        }
        self.set_ridge(at.x);
        let x = self.row_weights(Level::Lower, at.x);
        Isa::best().vectorize(
            #[inline(always)]
            || {
                self.add_ridge(at.y, one, rest.y);
                self.add_ridge(v, one, rest.v);
                if x.is_empty() {
                    self.add_ridge_cross(at.y, v, one, rest.x);
                }
                let (slopes, changes) = self.lower.evaluate(batch, at.y, Some(v));
                if !x.is_empty() {
                    add_row_cross(batch, slopes, changes, one, rest.x);
                }
                loss.bend_changes(slopes, (outputs, width), &batch.targets, changes);
                let (of_slopes, of_changes) = records.split_at_mut(slopes.len());
                renew(batch, x, slopes, of_slopes);
                renew(batch, x, changes, of_changes);
            },
        );
        self.lower.backward(batch, change.v);
        self.lower.take_slopes();
        self.lower.backward(batch, change.y);
    }

    #[inline(always)]
    fn block<R>(work: impl FnOnce() -> R) -> R {
        Isa::best().vectorize(work)
    }
}

/// Multiplies each term's row of `values` by `weight`, its share and its entry of `x`, if any.
#[inline(always)]
fn weigh<F: Float>(batch: &Batch<F>, x: &[F], weight: F, values: &mut [F]) {
    let width = values.len() / batch.terms.len();
    if x.is_empty() && width == 1 {
        for (value, &share) in values.iter_mut().zip(&batch.shares) {
            *value *= weight * share;
        }
        return;
    }
    for ((row, &share), &term) in
        values.chunks_exact_mut(width).zip(&batch.shares).zip(&batch.terms)
    {
        let factor = weight * share * x.get(term as usize).copied().unwrap_or(F::one());
        match row {
            [value] => *value *= factor,
            _ => {
                for lanes in row.as_chunks_mut::<8>().0 {
                    *lanes = lanes.map(|value| value * factor);
                }
            }
        }
    }
}

/// Weighs `values`, makes them the `records`, and leaves in them what that changed.
#[inline(always)]
fn renew<F: Float>(batch: &Batch<F>, x: &[F], values: &mut [F], records: &mut [F]) {
    weigh(batch, x, F::one(), values);
    for (value, record) in values.iter_mut().zip(records) {
        (*value, *record) = (*value - *record, *value);
    }
}

/// The cross product of the row weights: each row's loss's slope along v.
#[inline(always)]
fn add_row_cross<F: Float>(
    batch: &Batch<F>,
    slopes: &[F],
    changes: &[F],
    weight: F,
    out: &mut [F],
) {
    let width = slopes.len() / batch.terms.len();
    let rows = slopes.chunks_exact(width).zip(changes.chunks_exact(width));
    for (((slopes, changes), &share), &term) in rows.zip(&batch.shares).zip(&batch.terms) {
        out[term as usize] += weight * share * row_dot(slopes, changes);
    }
}

/// For two rows of a padded width.
#[inline(always)]
fn row_dot<F: Float>(a: &[F], b: &[F]) -> F {
    if let ([a], [b]) = (a, b) { *a * *b } else { F::of(vr_matrix::dot(a, b)) }
}
