//! SABA: SOBA with SAGA's memory of each term, from the same paper.
//!
//! The terms are shuffled once into blocks, and each sweep visits the blocks in a new order. The
//! first sweep fills the memory, and its steps are SOBA's.

use serde::{Deserialize, Serialize};
use vr_core::rand::seq::SliceRandom;
use vr_core::{Buffer, Generator, Real, Step, Work};

use crate::levels::{Levels, Turn};
use crate::{Bilevel, BilevelProblem, Directions, Level, Point, add_scaled};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Saba<F: Real> {
    lower: Memory<F>,
    upper: Memory<F>,
    /// The directions for y and v, one after the other.
    direction: Buffer<F>,
}

impl<F: Real> Saba<F> {
    pub(crate) fn new(
        oracle: &impl Bilevel<F>,
        at: Point<F>,
        batch: usize,
        generator: &mut Generator,
    ) -> Self {
        let terms = |level| oracle.terms(level).unwrap_or(1);
        // Both levels sweep their terms in the same time, within reason.
        let in_step = batch.saturating_mul(terms(Level::Upper)).div_ceil(terms(Level::Lower));
        let upper_batch = in_step.clamp(batch.div_ceil(4), 2 * batch);
        Self {
            lower: Memory::new(oracle, Level::Lower, at, batch, generator),
            upper: Memory::new(oracle, Level::Upper, at, upper_batch, generator),
            direction: Buffer::zeros(2 * at.y.len()),
        }
    }

    pub(crate) fn step<O: Bilevel<F>>(
        &mut self,
        problem: &mut BilevelProblem<O, impl Step<F>, F>,
        Levels { upper, y, v }: &mut Levels<F>,
        generator: &mut Generator,
        turn: Turn,
    ) -> Work {
        let cost = self.cost();
        self.direction.fill(F::zero());
        let (h_y, h_v) = self.direction.split_at_mut(y.now.len());
        upper.step(problem, turn, |problem, x, h_x| {
            let at = Point { x: &x.now, y: &y.now };
            for (level, memory) in
                [(Level::Lower, &mut self.lower), (Level::Upper, &mut self.upper)]
            {
                let out = Directions { x: h_x, y: h_y, v: h_v };
                memory.visit(problem, level, (at, &v.now), out);
                memory.turn_page(generator);
            }
        });
        for (z, h) in [(&mut y.now, h_y), (&mut v.now, h_v)] {
            problem.oracle.precondition(&upper.x.now, turn.batch, h);
            O::block(
                #[inline(always)]
                || add_scaled(F::of(-turn.beta), h, z),
            );
        }
        cost
    }

    pub(crate) fn cost(&self) -> Work {
        let [lower, upper] = [&self.lower, &self.upper].map(|memory| memory.span().len() as u64);
        Work { steps: 1, samples: lower, gradients: lower + upper, extra_gradients: 0 }
    }
}

/// What one level's blocks last gave. Directions are laid out as y, v and then x, where the x is
/// empty if the oracle keeps its own records.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
struct Memory<F: Real> {
    terms: Vec<u32>,
    /// The blocks in the order of this sweep, and how many of them it has visited.
    order: Vec<u32>,
    visited: usize,
    is_full: bool,
    /// The oracle's record of each term, or else each block's directions.
    records: Vec<F>,
    mean: Buffer<F>,
    /// It is all zeros between visits.
    change: Buffer<F>,
}

impl<F: Real> Memory<F> {
    fn new(
        oracle: &impl Bilevel<F>,
        level: Level,
        at: Point<F>,
        batch: usize,
        generator: &mut Generator,
    ) -> Self {
        let mut terms = Vec::from_iter(0..oracle.terms(level).unwrap_or(1) as u32);
        terms.shuffle(generator);
        let (blocks, own) = (terms.len().div_ceil(batch), oracle.record_length(level));
        let length = 2 * at.y.len() + if own.is_some() { 0 } else { at.x.len() };
        Self {
            records: vec![F::zero(); own.map_or(blocks * length, |each| each * terms.len())],
            terms,
            order: Vec::from_iter(0..blocks as u32),
            visited: 0,
            is_full: false,
            mean: Buffer::zeros(length),
            change: Buffer::zeros(length),
        }
    }

    /// Where the coming block lies among the terms.
    fn span(&self) -> std::ops::Range<usize> {
        let start = |block: usize| block * self.terms.len() / self.order.len();
        let block = self.order[self.visited] as usize;
        start(block)..start(block + 1)
    }

    /// Adds SAGA's estimate, new − old + mean, to `out`.
    fn visit<O: Bilevel<F>>(
        &mut self,
        problem: &mut BilevelProblem<O, impl Step<F>, F>,
        level: Level,
        (at, v): (Point<F>, &[F]),
        out: Directions<F>,
    ) {
        let (span, length) = (self.span(), self.change.len());
        problem.select(level, &self.terms[span.clone()]);
        let change = split(&mut self.change, v.len());
        if let Some(each) = problem.oracle.record_length(level) {
            let records = &mut self.records[each * span.start..each * span.end];
            let rest = Directions { x: out.x, y: out.y, v: out.v };
            let batches = if level == Level::Upper { &problem.upper } else { &problem.lower };
            problem.oracle.refresh(batches.current(), at, v, records, change, rest);
            if level == Level::Lower {
                problem.touch();
            }
        } else {
            add_directions(problem, level, (at, v), change);
            let record = &mut self.records[length * self.order[self.visited] as usize..][..length];
            for (change, old) in self.change.iter_mut().zip(record) {
                (*change, *old) = (*change - *old, *change);
            }
        }

        let share = F::of(span.len() as f64 / self.terms.len() as f64);
        let trust = if self.is_full { F::one() } else { F::zero() };
        let (change, mean) = (split(&mut self.change, v.len()), split(&mut self.mean, v.len()));
        let parts =
            [(change.y, mean.y, out.y), (change.v, mean.v, out.v), (change.x, mean.x, out.x)];
        // The upper level has no share in the direction for y.
        for (change, mean, out) in parts.into_iter().skip(usize::from(level == Level::Upper)) {
            O::block(
                #[inline(always)]
                || {
                    for ((change, mean), out) in change.iter_mut().zip(mean).zip(out) {
                        *out += *change + trust * *mean;
                        (*mean, *change) = (*mean + share * *change, F::zero());
                    }
                },
            );
        }
    }

    fn turn_page(&mut self, generator: &mut Generator) {
        self.visited += 1;
        if self.visited == self.order.len() {
            self.order.shuffle(generator);
            (self.visited, self.is_full) = (0, true);
        }
    }
}

fn split<F>(directions: &mut [F], y_length: usize) -> Directions<'_, F> {
    let (y, rest) = directions.split_at_mut(y_length);
    let (v, x) = rest.split_at_mut(y_length);
    Directions { x, y, v }
}

fn add_directions<F: Real>(
    problem: &mut BilevelProblem<impl Bilevel<F>, impl Step<F>, F>,
    level: Level,
    (at, v): (Point<F>, &[F]),
    out: Directions<F>,
) {
    if level == Level::Upper {
        return problem.add_upper_gradient(at, F::one(), out.x, out.v);
    }
    problem.add_lower_gradient(at, F::one(), out.y);
    problem.add_hessian_product(at, v, F::one(), out.v);
    problem.add_cross_product(at, v, F::one(), out.x);
}
