//! Seeded randomness: the generator, row indices and the theorems' random iterate.

use rand::distr::{Distribution, OpenClosed01};
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

use crate::{Buffer, Real};

/// The generator of every solver. Its algorithm is fixed, so a saved state means the same in
/// every release, and it is quick enough for steps that cost a few nanoseconds a row.
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// The generator for `seed`. Each `stream` gives an independent one.
pub fn generator(seed: u64, stream: u64) -> Generator {
    Generator::seed_from_u64(seed ^ Generator::seed_from_u64(stream).next_u64())
}

/// Makes `batch` hold `size` independent, exactly uniform draws from `0..terms`.
///
/// ```
/// let mut batch = Vec::new();
/// vr_core::draw_indices(&mut vr_core::generator(0, 0), 10, 5, &mut batch);
/// assert!(batch.len() == 5 && batch.iter().all(|&index| index < 10));
/// ```
#[inline(always)]
pub fn draw_indices(generator: &mut Generator, terms: u32, size: usize, batch: &mut Vec<u32>) {
    batch.resize(size.next_multiple_of(4), 0);
    // A local copy stays in registers.
    let mut local = generator.clone();
    if terms <= 1 << 15 {
        fill_in_groups::<4>(&mut local, terms.into(), batch);
    } else {
        fill_in_groups::<2>(&mut local, terms.into(), batch);
    }
    *generator = local;
    batch.truncate(size);
}

/// `GROUP` indices from each word: Lemire's multiply-and-reject, for the range `terms`^`GROUP`.
#[inline(always)]
fn fill_in_groups<const GROUP: usize>(generator: &mut Generator, terms: u64, batch: &mut [u32]) {
    let range = terms.pow(GROUP as u32);
    for group in batch.as_chunks_mut::<GROUP>().0 {
        loop {
            let mut rest = generator.next_u64();
            for index in &mut *group {
                let product = u128::from(rest) * u128::from(terms);
                (*index, rest) = ((product >> 64) as u32, product as u64);
            }
            if rest >= range || rest >= range.wrapping_neg() % range {
                break;
            }
        }
    }
}

/// x_τ with τ uniform on the iterates offered so far, kept without any history.
///
/// It has its own generator, so asking for it does not change the path, and it copies a point
/// only about ln T times in T steps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct RandomIterate<F: Real = f64> {
    chosen: Buffer<F>,
    offers: u64,
    next_choice: u64,
    generator: Generator,
}

impl<F: Real> RandomIterate<F> {
    /// Holds `start` until the first offer.
    pub fn new(start: &[F], generator: Generator) -> Self {
        Self { chosen: start.into(), offers: 0, next_choice: 0, generator }
    }

    /// Takes `x` with probability 1/t at the t-th call.
    #[inline(always)]
    pub fn offer(&mut self, x: &[F]) {
        self.offers += 1;
        if self.offers > self.next_choice {
            self.chosen.copy_from_slice(x);
            // The t-th choice survives the m-th offer with probability t/m.
            let uniform: f64 = OpenClosed01.sample(&mut self.generator);
            self.next_choice = (self.offers as f64 / uniform) as u64;
        }
    }

    /// The iterate now held.
    pub fn chosen(&self) -> &[F] {
        &self.chosen
    }
}
