//! Compositions with known constants, under the shipped solver or a broken one.

use std::f64::consts::SQRT_2;

use vr_compositional::{Composed, Composition, Constants, Level, Pair, Part};
use vr_core::{Estimator, Generator};
use vr_testkit::{Field, Variant, noise};

/// A composition made of two fields, whose estimators may be broken.
pub struct Fields {
    pub length: usize,
    pub inner: Field,
    pub product: Field,
}

impl Fields {
    pub fn of(&mut self, part: Part) -> &mut Field {
        if part == Part::Inner { &mut self.inner } else { &mut self.product }
    }

    pub fn with(self, variant: Variant, seed: u64) -> Composed<Self> {
        let inner = self.inner.with(variant, 2 * seed);
        Composed::new(Self { inner, product: self.product.with(variant, 2 * seed + 1), ..self })
    }
}

impl Composition for Fields {
    type Batch = Vec<u32>;

    fn inner_length(&self) -> usize {
        self.length
    }

    fn draw(&mut self, part: Part, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        self.of(part).draw(generator, size, batch);
    }

    fn add_inner(&mut self, batch: &Vec<u32>, x: &[f64], weight: f64, out: &mut [f64]) {
        self.inner.add(batch, (x, &[]), weight, out);
    }

    fn add_product(&mut self, batch: &Vec<u32>, at: Pair, weight: f64, out: &mut [f64]) {
        self.product.add(batch, at, weight, out);
    }

    fn update_inner(
        &mut self,
        batch: &Vec<u32>,
        points: [&[f64]; 2],
        carry: f64,
        y: &mut Estimator,
    ) {
        y.update(carry, |y| {
            self.inner.add_difference(batch, points.map(|x| (x, &[][..])), carry, y)
        });
    }

    fn add_product_difference(
        &mut self,
        batch: &Vec<u32>,
        at: [Pair; 2],
        carry: f64,
        out: &mut [f64],
    ) {
        self.product.add_difference(batch, at, carry, out);
    }
}

/// Instance C: f₂ = x + n(x; j)/4 and ∇f₁ = sin y + n(y; i)/4, so F = 1 − cos x.
pub fn instance_c() -> Fields {
    let inner = Field::new(3, 1, |x, _, j, q| q[0] = x[0] + noise(x[0], j % 3) / 4.0);
    let product = Field::new(9, 1, |x, y, pair, q| {
        let jacobian = 1.0 + noise(x[0] + std::f64::consts::FRAC_PI_2, pair % 3) / 4.0;
        q[0] = jacobian * (y[0].sin() + noise(y[0], pair / 3) / 4.0);
    });
    Fields { length: 1, inner, product }
}

pub const START: f64 = 2.0;

pub fn constants_of_c() -> Constants {
    let (a, derivative_variance) = (SQRT_2 / 4.0, 1.0 / 16.0);
    Constants {
        outer: Level { lipschitz: 1.0 + a, smoothness: 1.0 + a, derivative_variance },
        inner: Level { lipschitz: 1.0 + a, smoothness: a, derivative_variance },
        inner_variance: 1.0 / 16.0,
        initial_gap: 1.0 - START.cos(),
    }
}
