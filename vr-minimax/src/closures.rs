//! A game made of closures.

use vr_core::nalgebra::{DVectorView, DVectorViewMut};
use vr_core::nested::Source;
use vr_core::{Generator, Real};

use crate::{Game, Pair, Player};

type GradientOf<'a, F, Sample> =
    Box<dyn FnMut(DVectorView<F>, DVectorView<F>, &Sample, DVectorViewMut<F>) + 'a>;
type ValueOf<'a, F, Sample> = Box<dyn FnMut(DVectorView<F>, DVectorView<F>, &Sample) -> F + 'a>;

/// G(x, y) = E g(x, y; ξ), from closures for one sample. See the [crate] page for an example.
pub struct Closures<'a, Sample, F: Real = f64> {
    source: Source<'a, Sample>,
    /// Every sample of a finite sum.
    all: Option<Vec<Sample>>,
    gradients: Gradients<'a, Sample, F>,
    value: Option<ValueOf<'a, F, Sample>>,
}

struct Gradients<'a, Sample, F> {
    in_x: GradientOf<'a, F, Sample>,
    in_y: GradientOf<'a, F, Sample>,
    scratch: Vec<F>,
}

impl<'a, Sample, F: Real> Closures<'a, Sample, F> {
    /// `in_x(x, y, ξ, out)` writes ∇ₓg into a zeroed vector, and `in_y` likewise ∇ᵧg.
    pub fn new(
        source: Source<'a, Sample>,
        in_x: impl FnMut(DVectorView<F>, DVectorView<F>, &Sample, DVectorViewMut<F>) + 'a,
        in_y: impl FnMut(DVectorView<F>, DVectorView<F>, &Sample, DVectorViewMut<F>) + 'a,
    ) -> Self {
        let gradients = Gradients { in_x: Box::new(in_x), in_y: Box::new(in_y), scratch: vec![] };
        Self { all: source.all(), source, gradients, value: None }
    }

    /// Adds g(x, y; ξ), with which a run reports F and reviews itself more cheaply.
    #[must_use]
    pub fn with_value(
        self,
        value: impl FnMut(DVectorView<F>, DVectorView<F>, &Sample) -> F + 'a,
    ) -> Self {
        Self { value: Some(Box::new(value)), ..self }
    }
}

impl<Sample, F: Real> Gradients<'_, Sample, F> {
    fn add<Sum: Real>(
        &mut self,
        player: Player,
        batch: &[Sample],
        (x, y): Pair<F>,
        weight: Sum,
        out: &mut [Sum],
    ) {
        let gradient = player.of((&mut self.in_x, &mut self.in_y));
        Source::add_mean(batch, weight, out, &mut self.scratch, |sample, out| {
            gradient(x.into(), y.into(), sample, out.into());
        });
    }
}

fn mean<Sample, F: Real>(value: &mut ValueOf<F, Sample>, batch: &[Sample], (x, y): Pair<F>) -> f64 {
    let values = batch.iter().map(|sample| value(x.into(), y.into(), sample).wide());
    values.sum::<f64>() / batch.len() as f64
}

impl<Sample, F: Real> Game<F> for Closures<'_, Sample, F> {
    type Batch = Vec<Sample>;

    fn draw(&mut self, _: Player, generator: &mut Generator, size: usize, batch: &mut Vec<Sample>) {
        self.source.draw(generator, size, batch);
    }

    fn add_gradient(
        &mut self,
        player: Player,
        batch: &Vec<Sample>,
        at: Pair<F>,
        weight: F,
        out: &mut [F],
    ) {
        self.gradients.add(player, batch, at, weight, out);
    }

    fn batch_value(&mut self, batch: &Vec<Sample>, at: Pair<F>) -> Option<f64> {
        Some(mean(self.value.as_mut()?, batch, at))
    }

    fn terms(&self) -> Option<usize> {
        self.source.terms()
    }

    fn exact_value(&mut self, at: Pair<F>) -> Option<f64> {
        Some(mean(self.value.as_mut()?, self.all.as_ref()?, at))
    }

    fn exact_gradient(&mut self, player: Player, at: Pair<F>, out: &mut [f64]) -> bool {
        let Some(all) = &self.all else { return false };
        out.fill(0.0);
        self.gradients.add(player, all, at, 1.0, out);
        true
    }
}
