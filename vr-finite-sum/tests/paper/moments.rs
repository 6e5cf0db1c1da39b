//! Exact moments of an epoch of SVRG on diagonal quadratics.
//!
//! There, an update is a linear map Zᵢ of (w, w₀) in each coordinate. It is read off the shipped
//! solver, and the geometric law of the epoch's length is summed in closed form.

use vr_core::nalgebra::{Matrix2, Matrix4, Vector2, Vector4};
use vr_core::{FiniteSum, Oracle, Problem, Solver, Step};
use vr_finite_sum::general::{Conditioning, Importance, Svrg};
use vr_testkit::Replay;

/// fᵢ = ½ Σⱼ hⱼxⱼ² in two dimensions, where the terms are of two kinds.
#[derive(Clone, Copy)]
pub struct Quadratics {
    /// How many terms there are of each kind, and their curvatures h.
    pub kinds: [(usize, [f64; 2]); 2],
    pub sampling: Sampling,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sampling {
    Uniform,
    /// pᵢ ∝ Lᵢ.
    Importance,
    /// The same, with the mistake of leaving out the weight 1/(n·pᵢ).
    Unweighted,
}

/// E x¹ and E (x¹)² in one coordinate, from x⁰ = 1.
pub struct Moments {
    pub mean: f64,
    pub square: f64,
}

impl Quadratics {
    /// Instance V, which has μ = 1 and L_Q = 4.
    pub fn v(terms: usize) -> Self {
        Self {
            kinds: [(terms / 5 * 4, [1.0, 1.0]), (terms / 5, [16.0, 1.0])],
            sampling: Sampling::Importance,
        }
    }

    pub fn smoothness(self) -> Vec<f64> {
        self.kinds.iter().flat_map(|&(count, h)| vec![h[0].abs().max(h[1].abs()); count]).collect()
    }

    pub fn sum(self) -> FiniteSum<'static> {
        let [(first, _), (second, _)] = self.kinds;
        FiniteSum::new((first + second) as u32, move |x, i, mut gradient| {
            let (_, h) = self.kinds[usize::from(i >= first)];
            (0..2).for_each(|j| gradient[j] = h[j] * x[j]);
        })
    }

    fn odds(self) -> Vec<f64> {
        let is_uniform = self.sampling == Sampling::Uniform;
        self.smoothness().into_iter().map(|l| if is_uniform { 1.0 } else { l }).collect()
    }

    pub fn sampled(self) -> Importance<FiniteSum<'static>> {
        Importance::new(self.sum(), &self.odds()).unwrap()
    }

    /// The constants for μ = 1.
    pub fn conditioning(self) -> Conditioning {
        Conditioning::new(&self.smoothness(), &self.odds(), 1.0).unwrap()
    }

    /// The probability and the Zᵢ of each kind.
    pub fn maps(self, step: f64, coordinate: usize) -> [(f64, Matrix2<f64>); 2] {
        let (odds, first) = (self.odds(), self.kinds[0].0);
        let chance = odds[..first].iter().sum::<f64>() / odds.iter().sum::<f64>();
        [(chance, 0), (1.0 - chance, first as u32)].map(|(chance, i)| {
            let [of_w, of_snapshot] = [(1.0, 0.0), (0.0, 1.0)].map(|state| match self.sampling {
                Sampling::Importance => update(self.sampled(), i, step, state)[coordinate],
                _ => update(self.sum(), i, step, state)[coordinate],
            });
            (chance, Matrix2::new(of_w, of_snapshot, 0.0, 1.0))
        })
    }

    pub fn epoch(self, step: f64, mean_epoch: f64, coordinate: usize) -> Moments {
        let maps = self.maps(step, coordinate);
        let first: Matrix2<f64> = maps.iter().map(|(p, z)| z * *p).sum();
        let second: Matrix4<f64> = maps.iter().map(|(p, z)| z.kronecker(z) * *p).sum();
        let go_on = 1.0 - 1.0 / mean_epoch;
        let is_finite =
            second.complex_eigenvalues().iter().all(|z| z.norm_sqr() * go_on * go_on < 1.0);
        let mean = first * (Matrix2::identity() - first * go_on).try_inverse().unwrap();
        let square = second * (Matrix4::identity() - second * go_on).try_inverse().unwrap();
        let square = (square * Vector4::repeat(1.0))[0] / mean_epoch;
        Moments {
            mean: (mean * Vector2::repeat(1.0))[0] / mean_epoch,
            square: if is_finite { square } else { f64::INFINITY },
        }
    }

    /// E F(x¹)/F(x⁰) for the worst x⁰, which lies on an axis.
    pub fn contraction(self, step: f64, mean_epoch: f64) -> f64 {
        (0..2).map(|j| self.epoch(step, mean_epoch, j).square).fold(0.0, f64::max)
    }
}

/// Where the solver goes from (w, w₀) when it draws term `i`.
fn update(
    oracle: impl Oracle<Batch = Vec<u32>>,
    i: u32,
    step: f64,
    (w, snapshot): (f64, f64),
) -> Vec<f64> {
    let mut problem = Problem::with_step(Replay::new(oracle, [vec![i], vec![i]]), Jump(Some(w)));
    let mut solver = Svrg::new(&mut problem, &[snapshot; 2], step, 1.0, 0).unwrap();
    solver.start_epoch(&mut problem, 2);
    (0..2).for_each(|_| solver.step(&mut problem));
    solver.x().to_vec()
}

/// Gradient steps, after a first one that puts w where the test wants it.
struct Jump(Option<f64>);

impl Step for Jump {
    fn apply(&mut self, x: &mut [f64], h: &[f64], alpha: f64) {
        match self.0.take() {
            Some(w) => x.fill(w),
            None => vr_core::Descent.apply(x, h, alpha),
        }
    }
}
