//! Where the samples of a problem made of closures come from.

use rand::RngExt;

use crate::{Generator, Real};

/// The terms of a finite sum, or a stream.
///
/// ```
/// use vr_core::nested::Source;
/// use vr_core::rand::RngExt;
///
/// assert_eq!(Source::indices(3).all(), Some(vec![0, 1, 2]));
/// let noise = Source::stream(|generator| generator.random_range(-1.0..1.0));
/// assert_eq!(noise.terms(), None);
/// ```
pub struct Source<'a, Sample> {
    draw: Box<dyn FnMut(&mut Generator) -> Sample + 'a>,
    terms: Option<Terms<Sample>>,
}

/// How many there are, and the sample with a given index.
type Terms<Sample> = (usize, fn(usize) -> Sample);

impl Source<'_, usize> {
    /// The indices below `terms`, all equally likely. One term makes a function deterministic.
    pub fn indices(terms: usize) -> Self {
        let draw = Box::new(move |generator: &mut Generator| generator.random_range(0..terms));
        Self { draw, terms: Some((terms, |index| index)) }
    }
}

impl<'a, Sample> Source<'a, Sample> {
    /// Whatever `draw` returns.
    pub fn stream(draw: impl FnMut(&mut Generator) -> Sample + 'a) -> Self {
        Self { draw: Box::new(draw), terms: None }
    }

    /// The n of a finite sum.
    pub fn terms(&self) -> Option<usize> {
        self.terms.map(|(terms, _)| terms)
    }

    /// Every sample of a finite sum.
    pub fn all(&self) -> Option<Vec<Sample>> {
        self.terms.map(|(terms, sample)| (0..terms).map(sample).collect())
    }

    /// Overwrites `batch` with `size` independent samples.
    pub fn draw(&mut self, generator: &mut Generator, size: usize, batch: &mut Vec<Sample>) {
        batch.clear();
        batch.extend((0..size).map(|_| (self.draw)(generator)));
    }

    /// `out += weight ·` the mean over `batch` of what `term` writes into a zeroed `scratch`.
    pub fn add_mean<F: Real, Sum: Real>(
        batch: &[Sample],
        weight: Sum,
        out: &mut [Sum],
        scratch: &mut Vec<F>,
        mut term: impl FnMut(&Sample, &mut [F]),
    ) {
        let share = weight / Sum::of(batch.len() as f64);
        scratch.resize(out.len(), F::zero());
        for sample in batch {
            scratch.fill(F::zero());
            term(sample, scratch);
            out.iter_mut().zip(&*scratch).for_each(|(out, q)| *out += share * Sum::of(q.wide()));
        }
    }
}
