//! Sparse steps on x, against dense ones.

use rstest::rstest;
use vr_bilevel::{
    Algorithm, Bilevel, BilevelProblem, Form, Level, Neumann, Point, Settings, minimize,
};
use vr_core::{Budget, Descent, Generator, Limits, Method, Step, draw_indices};

const ROWS: usize = 50;

/// gᵢ = ½(y − xᵢ)², so y* is the mean of x, and f = ½(y − 3)².
struct Mean;

impl Bilevel for Mean {
    type Batch = Vec<u32>;

    fn draw(&mut self, _: Level, generator: &mut Generator, size: usize, batch: &mut Vec<u32>) {
        draw_indices(generator, ROWS as u32, size, batch);
    }

    fn upper_value(&mut self, _: &Vec<u32>, at: Point) -> f64 {
        0.5 * (at.y[0] - 3.0).powi(2)
    }

    fn add_upper_gradient(
        &mut self,
        _: &Vec<u32>,
        at: Point,
        weight: f64,
        _: &mut [f64],
        out: &mut [f64],
    ) {
        out[0] += weight * (at.y[0] - 3.0);
    }

    fn add_lower_gradient(&mut self, batch: &Vec<u32>, at: Point, weight: f64, out: &mut [f64]) {
        batch
            .iter()
            .for_each(|&i| out[0] += weight * (at.y[0] - at.x[i as usize]) / batch.len() as f64);
    }

    fn add_cross_product(
        &mut self,
        batch: &Vec<u32>,
        _: Point,
        v: &[f64],
        weight: f64,
        out: &mut [f64],
    ) -> bool {
        batch.iter().for_each(|&i| out[i as usize] -= weight * v[0] / batch.len() as f64);
        true
    }

    fn support<'a>(&self, batch: &'a Vec<u32>) -> Option<&'a [u32]> {
        Some(batch)
    }
}

/// A gradient step that counts the entries which it is given.
struct Counting(usize);

impl Step for Counting {
    fn apply(&mut self, x: &mut [f64], h: &[f64], alpha: f64) {
        self.0 += x.len();
        Descent.apply(x, h, alpha);
    }

    fn residual(&mut self, _: &[f64], _: f64, _: &mut [f64]) {}
}

#[rstest]
fn a_sparse_step_is_the_dense_one_on_its_batch_alone(
    #[values(Algorithm::Soba, Algorithm::Neumann(Neumann::printed(Form::Summed, 2, 1.5)))]
    algorithm: Algorithm,
    #[values(Method::sgd(), Method::new2())] method: Method,
) {
    let settings = Settings::from(algorithm).method(method.step(2.0).batch(8)).lower_step(0.3);
    let [(dense, all), (sparse, few)] = [false, true].map(|is_sparse| {
        let problem = BilevelProblem::with_step(Mean, Counting(0));
        let mut problem = if is_sparse { problem.coordinatewise() } else { problem };
        let outcome = minimize(
            &mut problem,
            &[1.0; ROWS],
            &[0.0],
            &settings,
            &Limits::new(Budget::Steps(100)),
        )
        .unwrap();
        (outcome.x, problem.step.0)
    });
    assert!((&dense - sparse).norm() < 1e-12 && (dense.mean() - 3.0).abs() < 0.2);
    assert_eq!(all, 100 * ROWS);
    // Momentum keeps every entry's direction alive.
    assert!(if method == Method::sgd() { few <= 100 * 8 } else { few == all });
}
