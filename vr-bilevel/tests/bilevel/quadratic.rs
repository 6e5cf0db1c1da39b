//! A quadratic problem with a closed-form solution, under every algorithm and estimator.

use nalgebra::{DMatrix, DVector};
use rstest::rstest;
use vr_bilevel::{
    Algorithm, BilevelProblem, BilevelSum, Form, Neumann, Settings, Terms, check_derivatives,
    minimize,
};
use vr_core::rand::RngExt;
use vr_core::{Budget, Limits, Method, Preset, Status, generator};
use vr_mirror::{Bounds, Entropy, Euclidean, Everywhere, L1, L2Ball, NoPenalty, Simplex, pair};

/// fᵢ = (c/2)‖y − tᵢ‖² and gⱼ = ½yᵀHⱼy − yᵀBⱼx, with three entries in x and four in y.
pub struct Quadratic {
    hessians: Vec<DMatrix<f64>>,
    couplings: Vec<DMatrix<f64>>,
    targets: Vec<DVector<f64>>,
    pub scale: f64,
}

pub const X: [f64; 3] = [0.2, 0.3, 0.5];
pub const Y: [f64; 4] = [0.0; 4];

impl Quadratic {
    pub fn new() -> Self {
        let mut generator = generator(7, 0);
        let mut noise =
            |columns| DMatrix::from_fn(4, columns, |_, _| generator.random_range(-0.4..0.4));
        let roots: Vec<_> = (0..48).map(|_| noise(4) + DMatrix::identity(4, 4)).collect();
        Self {
            hessians: roots
                .iter()
                .map(|root| root.tr_mul(root) + DMatrix::identity(4, 4))
                .collect(),
            couplings: (0..48)
                .map(|_| noise(3) + DMatrix::from_fn(4, 3, |i, j| if i == j { 2.0 } else { 0.5 }))
                .collect(),
            targets: (0..20)
                .map(|_| noise(1).column(0) + nalgebra::dvector![2.0, -1.0, 0.5, 1.0])
                .collect(),
            scale: 1.0,
        }
    }

    pub fn oracle(&self) -> BilevelSum<'_> {
        BilevelSum::new(
            (20, |_, y, i, _, mut dy| {
                y.sub_to(&self.targets[i], &mut dy);
                let value = 0.5 * self.scale * dy.norm_squared();
                dy *= self.scale;
                value
            }),
            (48, |x, y, j, mut dx, mut dy| {
                dx.gemv_tr(-1.0, &self.couplings[j], &y, 0.0);
                dy.gemv(1.0, &self.hessians[j], &y, 0.0);
                let value = 0.5 * dy.dot(&y) + dx.dot(&x);
                dy.gemv(-1.0, &self.couplings[j], &x, 1.0);
                value
            }),
        )
    }

    /// J with y*(x) = Jx, and the mean target.
    fn response(&self) -> (DMatrix<f64>, DVector<f64>) {
        let [h, b] = [&self.hessians, &self.couplings].map(|all| all.iter().sum::<DMatrix<f64>>());
        (h.try_inverse().unwrap() * b, self.targets.iter().sum::<DVector<f64>>() / 20.0)
    }

    pub fn gradient(&self, x: &DVector<f64>) -> DVector<f64> {
        let (j, target) = self.response();
        self.scale * j.tr_mul(&(&j * x - target))
    }

    pub fn solution(&self) -> DVector<f64> {
        let (j, target) = self.response();
        j.tr_mul(&j).try_inverse().unwrap() * j.tr_mul(&target)
    }
}

pub fn neumann() -> Algorithm {
    Algorithm::Neumann(Neumann { terms: Terms::Bias(1e-3), ..Neumann::default() })
}

#[test]
fn the_hypergradient_is_the_closed_form() {
    let quadratic = Quadratic::new();
    let mut problem = BilevelProblem::new(quadratic.oracle());
    let found = problem.hypergradient(&X, &Y, 1e-9).unwrap().unwrap();
    assert!(
        (DVector::from_vec(found.gradient) - quadratic.gradient(&X.to_vec().into())).norm() < 1e-7
    );
    assert_eq!(check_derivatives(&mut problem, &X, &[0.3, -0.2, 0.9, 0.4]).unwrap(), []);
}

#[rstest]
fn every_estimator_finds_the_solution_untuned(
    #[values(Algorithm::Soba, neumann(), Algorithm::Neumann(Neumann { form: Form::Truncated, ..Neumann::default() }))]
    algorithm: Algorithm,
) {
    let quadratic = Quadratic::new();
    for preset in Preset::ALL {
        let settings = Settings::from(algorithm).method(Method::from(preset).batch(6));
        let limits = Limits::new(Budget::Steps(3000));
        let outcome =
            minimize(&mut BilevelProblem::new(quadratic.oracle()), &X, &Y, &settings, &limits)
                .unwrap();
        let error = (outcome.x - quadratic.solution()).norm();
        // Only exact checkpoints remove all noise, and the series keeps a bias.
        let allowed = match (preset.restarts(), algorithm) {
            (true, Algorithm::Soba) => 1e-4,
            (true, _) => 0.01,
            _ => 0.15,
        };
        assert!(outcome.status == Status::Budget && error < allowed, "{preset:?}: {error}");
    }
}

#[rstest]
fn steps_adapt_to_any_scale(
    #[values(Algorithm::Auto, Algorithm::Saba, Algorithm::Implicit)] algorithm: Algorithm,
    #[values(1e-6, 1.0, 1e6)] scale: f64,
    #[values(0.0, 1e3)] start: f64,
) {
    let quadratic = Quadratic { scale, ..Quadratic::new() };
    let limits = Limits::new(Budget::Passes(2e4)).tolerance(1e-6 / (1.0 + start));
    let settings = Settings::from(algorithm).accuracy(1e-10);
    let outcome =
        minimize(&mut BilevelProblem::new(quadratic.oracle()), &[start; 3], &Y, &settings, &limits)
            .unwrap();
    assert_eq!(outcome.status, Status::Converged);
    assert!((outcome.x - quadratic.solution()).norm() < 1e-4);
}

/// Runs each algorithm with a step, and checks the result by the closed form's gradient mapping.
macro_rules! solves_with {
    ($($name:ident: $step:expr, $coordinatewise:expr;)*) => {$(
        #[rstest]
        fn $name(#[values(Algorithm::Auto, Algorithm::Saba, Algorithm::Soba, neumann())] algorithm: Algorithm) {
            let (quadratic, mut step) = (Quadratic::new(), $step.unwrap());
            let mut problem = BilevelProblem::with_step(quadratic.oracle(), step.clone());
            if $coordinatewise {
                problem = problem.coordinatewise();
            }
            let has_estimator = !matches!(algorithm, Algorithm::Auto | Algorithm::Saba);
            let settings = Settings::from(algorithm).method(if has_estimator { Method::page() } else { Method::sgd() });
            let limits = Limits::new(Budget::Passes(1e5)).tolerance(2e-3);
            let outcome = minimize(&mut problem, &X, &Y, &settings, &limits).unwrap();
            assert_eq!(outcome.status, Status::Converged);
            let (x, gradient) = (outcome.x.as_slice(), quadratic.gradient(&outcome.x));
            vr_core::Step::prepare(&mut step, &mut x.to_vec()).unwrap();
            assert!(vr_mirror::gradient_mapping(&mut step, x, gradient.as_slice(), 0.01).norm() < 0.01);
            assert!(gradient.norm() > 0.1, "the step must matter");
        }
    )*};
}

solves_with! {
    x_stays_in_a_box: pair(Euclidean, NoPenalty, Bounds { lower: 0.0, upper: 1.0 }), true;
    x_takes_an_l1_penalty: pair(Euclidean, L1(0.3), Everywhere), true;
    x_stays_in_a_ball: pair(Euclidean, NoPenalty, L2Ball(1.0)), false;
    x_stays_on_the_simplex: pair(Entropy, NoPenalty, Simplex), false;
}
