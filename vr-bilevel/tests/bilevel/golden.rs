//! Algorithm 2 against an independent transcription of it.

use std::collections::VecDeque;

use nalgebra::{DVector, DVectorView, DVectorViewMut};
use rstest::rstest;
use serde::Deserialize;
use vr_bilevel::{
    Algorithm, Bilevel, BilevelProblem, BilevelSolver, Form, Level, Neumann, Point, Settings,
};
use vr_core::{Generator, Method, Solver};
use vr_testkit::{Golden, rho, rho_prime};

use crate::instance::rig_depth;

/// Which terms of f, of the cross derivative and of the Hessians one sample reads.
#[derive(Deserialize)]
struct Sample {
    xi: usize,
    zeta: usize,
    hessians: Vec<usize>,
    k: Option<usize>,
}

/// f = ρ(a·x + c·y − b) and g = ½yᵀHy − yᵀBx + ln cosh(u·y + w·x), drawing a case's batches.
struct Replayed {
    case: Golden,
    draws: VecDeque<(Level, Vec<usize>, Option<usize>)>,
}

fn mean(batch: &[usize], weight: f64, out: &mut [f64], term: impl Fn(usize) -> DVector<f64>) {
    let mut out = DVectorViewMut::from(out);
    batch.iter().for_each(|&i| out.axpy(weight / batch.len() as f64, &term(i), 1.0));
}

impl Replayed {
    fn new(case: Golden) -> Self {
        let mut draws = VecDeque::new();
        for (lower, upper) in
            case.choices("lower").into_iter().zip(case.choices::<Vec<Sample>>("upper"))
        {
            draws.push_back((Level::Lower, lower, None));
            for Sample { xi, zeta, hessians, k } in upper {
                draws.push_back((Level::Upper, vec![xi], k));
                draws.extend(
                    hessians.into_iter().chain([zeta]).map(|j| (Level::Lower, vec![j], None)),
                );
            }
        }
        Self { case, draws }
    }

    fn vector(&self, key: &str, i: usize) -> DVector<f64> {
        self.case.vectors(key).swap_remove(i)
    }

    fn form(&self, [in_x, in_y]: [&str; 2], i: usize, at: Point) -> f64 {
        self.vector(in_x, i).dot(&DVectorView::from(at.x))
            + self.vector(in_y, i).dot(&DVectorView::from(at.y))
    }

    fn residual(&self, i: usize, at: Point) -> f64 {
        self.form(["a", "c"], i, at) - self.case.data::<Vec<f64>>("b")[i]
    }

    fn bend(&self, j: usize, at: Point, v: &[f64]) -> f64 {
        (1.0 - self.form(["w", "u"], j, at).tanh().powi(2))
            * self.vector("u", j).dot(&DVectorView::from(v))
    }
}

impl Bilevel for Replayed {
    type Batch = Vec<usize>;

    fn draw(
        &mut self,
        level: Level,
        generator: &mut Generator,
        size: usize,
        batch: &mut Vec<usize>,
    ) {
        let (given_level, given, depth) = self.draws.pop_front().unwrap();
        assert_eq!((level, size), (given_level, given.len()));
        *batch = given;
        if let Some(depth) = depth {
            rig_depth(generator, self.case.param("K"), depth);
        }
    }

    fn upper_value(&mut self, batch: &Vec<usize>, at: Point) -> f64 {
        batch.iter().map(|&i| rho(self.residual(i, at))).sum::<f64>() / batch.len() as f64
    }

    fn add_upper_gradient(
        &mut self,
        batch: &Vec<usize>,
        at: Point,
        weight: f64,
        out_x: &mut [f64],
        out_y: &mut [f64],
    ) {
        for (key, out) in [("a", out_x), ("c", out_y)] {
            mean(batch, weight, out, |i| rho_prime(self.residual(i, at)) * self.vector(key, i));
        }
    }

    fn add_lower_gradient(&mut self, batch: &Vec<usize>, at: Point, weight: f64, out: &mut [f64]) {
        let (h, b) = (self.case.matrices("H"), self.case.matrices("B"));
        mean(batch, weight, out, |j| {
            &h[j] * DVectorView::from(at.y) - &b[j] * DVectorView::from(at.x)
                + self.form(["w", "u"], j, at).tanh() * self.vector("u", j)
        });
    }

    fn add_hessian_product(
        &mut self,
        batch: &Vec<usize>,
        at: Point,
        v: &[f64],
        weight: f64,
        out: &mut [f64],
    ) -> bool {
        let h = self.case.matrices("H");
        mean(batch, weight, out, |j| {
            &h[j] * DVectorView::from(v) + self.bend(j, at, v) * self.vector("u", j)
        });
        true
    }

    fn add_cross_product(
        &mut self,
        batch: &Vec<usize>,
        at: Point,
        v: &[f64],
        weight: f64,
        out: &mut [f64],
    ) -> bool {
        let b = self.case.matrices("B");
        mean(batch, weight, out, |j| {
            self.bend(j, at, v) * self.vector("w", j) - b[j].tr_mul(&DVectorView::from(v))
        });
        true
    }
}

#[rstest]
#[case("alg2_truncated_neumann", Form::Truncated)]
#[case("alg2_full_sum_neumann", Form::Summed)]
fn algorithm_2_follows_its_trajectory(#[case] name: &str, #[case] form: Form) {
    let case = Golden::named(name);
    let series = Neumann::printed(form, case.param("K"), case.param("L_g"));
    let settings = Settings::from(Algorithm::Neumann(series))
        .method(Method::sgd().step(case.param("alpha")))
        .lower_step(case.param("beta"));
    let (x, y): (Vec<f64>, Vec<f64>) = (case.param("x0"), case.param("y0"));
    let mut problem = BilevelProblem::new(Replayed::new(case));
    let mut solver =
        BilevelSolver::with_schedule(&mut problem, &x, &y, case.schedule(), &settings).unwrap();
    let mut seen = [vec![x], vec![y], vec![], vec![]];
    for _ in 0..case.param("T") {
        solver.step(&mut problem);
        let (h_f, h_g) = solver.estimates().unwrap();
        seen.iter_mut()
            .zip([solver.x(), solver.y(), h_f, h_g])
            .for_each(|(seen, now)| seen.push(now.to_vec()));
    }
    assert!(problem.oracle.draws.is_empty());
    ["x", "y", "h_f", "h_g"]
        .iter()
        .zip(seen)
        .for_each(|(key, seen)| case.assert_matches(key, &seen));
}
