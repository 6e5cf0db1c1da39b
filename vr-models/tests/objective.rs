//! The objective against a plain transcription of its formula.

use rstest::rstest;
use vr_core::rand::RngExt;
use vr_core::{Estimator, Oracle, generator};
use vr_matrix::{Dense, Matrix};
use vr_models::{
    Architecture, Layer, Loss, ModelError, Objective, Penalty, Samples, Standardisation, Toy,
};

const COLUMNS: usize = 5;
const PENALTY: Penalty = Penalty { l2: 0.03, nonconvex: 0.02 };

fn uniform(count: usize, seed: u64) -> Vec<f64> {
    let mut generator = generator(seed, 0);
    (0..count).map(|_| generator.random_range(-1.0..1.0)).collect()
}

struct Case {
    dense: Dense<'static>,
    targets: Vec<f64>,
    weights: Vec<f64>,
    architecture: Architecture,
    loss: Loss,
}

impl Case {
    fn new(rows: usize, loss: Loss, hidden: &[usize], outputs: usize, intercept: bool) -> Self {
        let values: Vec<_> = uniform(rows * COLUMNS, 1).iter().map(|x| 3.0 * x.max(0.0)).collect();
        let target = |u: &f64| match (loss.classifies(), outputs) {
            (false, _) => 3.0 * u,
            (true, 1) => u.signum(),
            (true, _) => (u.abs() * outputs as f64).floor(),
        };
        Self {
            dense: Dense::new(rows, COLUMNS, values).unwrap(),
            targets: uniform(rows, 2).iter().map(target).collect(),
            weights: uniform(rows, 3).iter().map(|u| (u + 0.8).max(0.0)).collect(),
            architecture: Architecture::new(COLUMNS, hidden, outputs, intercept).unwrap(),
            loss,
        }
    }

    fn objective<'a>(&'a self, matrix: &'a Matrix, weighted: bool) -> Objective<'a> {
        let weights = weighted.then_some(&self.weights[..]);
        let samples = Samples::new(matrix, &self.targets, weights).unwrap();
        Objective::new(samples, self.architecture.clone(), self.loss, PENALTY).unwrap()
    }

    /// A random point whose padding is zero.
    fn point(&self, seed: u64) -> Vec<f64> {
        let layers = self.architecture.unpack(&uniform(self.architecture.dimension(), seed));
        self.architecture.pack(&layers).unwrap()
    }

    fn plain_loss(&self, layers: &[Layer], row: usize) -> f64 {
        let mut z = self.dense.row(row).to_vec();
        for (depth, layer) in layers.iter().enumerate() {
            let input: Vec<f64> =
                z.iter().map(|&z| if depth > 0 { z.max(0.0) } else { z }).collect();
            let dot = |w: &Vec<f64>| w.iter().zip(&input).map(|(w, x)| w * x).sum::<f64>();
            z = layer.weights.iter().zip(&layer.intercept).map(|(w, b)| dot(w) + b).collect();
        }
        let y = self.targets[row];
        let (r, class) = (z[0] - y, y as usize);
        let sign = |k: usize| {
            if z.len() == 1 {
                y
            } else if k == class {
                1.0
            } else {
                -1.0
            }
        };
        let margins = z.iter().enumerate().map(|(k, z)| sign(k) * z);
        match self.loss {
            Loss::Logistic => margins.map(|m| (-m).exp().ln_1p()).sum(),
            Loss::SquaredHinge => margins.map(|m| (1.0 - m).max(0.0).powi(2)).sum(),
            Loss::Softmax => z.iter().map(|z| z.exp()).sum::<f64>().ln() - z[class],
            Loss::Huber { scale } if r.abs() > scale => scale * r.abs() - scale * scale / 2.0,
            Loss::Squared | Loss::Huber { .. } => r * r / 2.0,
            Loss::Cauchy { scale } => scale * scale * (r * r / (2.0 * scale * scale)).ln_1p(),
        }
    }

    fn plain_objective(&self, x: &[f64]) -> f64 {
        let layers = self.architecture.unpack(x);
        let losses = self.weights.iter().enumerate().map(|(i, s)| s * self.plain_loss(&layers, i));
        let squares = layers.iter().flat_map(|layer| layer.weights.concat()).map(|w| w * w);
        let penalty = squares.map(|q| PENALTY.l2 * q / 2.0 + PENALTY.nonconvex * q / (1.0 + q));
        losses.sum::<f64>() / self.weights.iter().sum::<f64>() + penalty.sum::<f64>()
    }
}

fn exact_gradient(oracle: &mut impl Oracle, x: &[f64]) -> Vec<f64> {
    let mut gradient = vec![f64::NAN; x.len()];
    assert!(oracle.exact_gradient(x, &mut gradient));
    gradient
}

fn central_differences(f: impl Fn(&[f64]) -> f64, x: &[f64]) -> Vec<f64> {
    let at = |j: usize, shift: f64| {
        let mut x = x.to_vec();
        x[j] += shift;
        f(&x)
    };
    (0..x.len()).map(|j| (at(j, 1e-7) - at(j, -1e-7)) / 2e-7).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (j, (a, b)) in found.iter().zip(expected).enumerate() {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "entry {j}: {a} against {b}");
    }
}

#[rstest]
fn value_and_gradients_match_the_formula(
    #[values(
        (Loss::Logistic, 1), (Loss::Logistic, 3), (Loss::Softmax, 2), (Loss::Softmax, 11),
        (Loss::Squared, 1), (Loss::Huber { scale: 0.7 }, 1), (Loss::Cauchy { scale: 1.5 }, 1),
        (Loss::SquaredHinge, 1), (Loss::SquaredHinge, 4)
    )]
    head: (Loss, usize),
    #[values(&[][..], &[9, 4], &[1])] hidden: &[usize],
    #[values(false, true)] intercept: bool,
) {
    let case = Case::new(150, head.0, hidden, head.1, intercept);
    let (x, old) = (case.point(4), case.point(5));
    let expected = central_differences(|x| case.plain_objective(x), &x);
    for matrix in [Matrix::from(case.dense.clone()), Matrix::from(case.dense.to_csr())] {
        let mut weighted = case.objective(&matrix, true);
        assert_close(&[weighted.exact_objective(&x).unwrap()], &[case.plain_objective(&x)], 1e-13);
        assert_close(&exact_gradient(&mut weighted, &x), &expected, 1e-6);

        // On the batch of all rows, the fused difference is that of two exact gradients.
        let (mut plain, rows) = (case.objective(&matrix, false), (0..150).collect());
        let (now, then) = (exact_gradient(&mut plain, &x), exact_gradient(&mut plain, &old));
        let expected: Vec<f64> = now.iter().zip(then).map(|(a, b)| 0.9 + a - 0.9 * b).collect();
        let mut h = Estimator::new(x.len());
        h.set(&vec![1.0; x.len()]);
        plain.update(&rows, &x, &old, 0.9, &mut h);
        assert_close(h.value(), &expected, 1e-12);
        plain.update(&rows, &x, &vec![f64::NAN; x.len()], 0.0, &mut h);
        assert_close(h.value(), &now, 1e-12);
        let values = [plain.batch_loss(&rows, &x), plain.exact_objective(&x)].map(Option::unwrap);
        assert_close(&values[..1], &values[1..], 1e-13);
    }
}

#[rstest]
fn centring_only_renames_the_intercepts(#[values(&[][..], &[6])] hidden: &[usize]) {
    let case = Case::new(50, Loss::Softmax, hidden, 3, true);
    let matrix = Matrix::from(case.dense.to_csr());
    let standard = Standardisation::of(&case.objective(&matrix, true));
    let mut centred = case.objective(&matrix, true).centred_by(&standard);
    let mut raw = case.objective(&matrix, true).measured_in(&standard);
    let uncentred = |x: &[f64]| {
        let mut x = x.to_vec();
        standard.uncentre(&mut x);
        x
    };
    let x = case.point(6);
    let gradient = exact_gradient(&mut centred, &x);
    let expected = central_differences(|x| case.plain_objective(&uncentred(x)), &x);
    assert_close(&gradient, &expected, 1e-6);
    let raw_gradient = exact_gradient(&mut raw, &uncentred(&x));
    assert_close(&[raw.gradient_norm(&raw_gradient)], &[centred.gradient_norm(&gradient)], 1e-12);
}

#[test]
fn sums_have_the_same_bits_on_any_number_of_threads() {
    let case = Case::new(60_000, Loss::Softmax, &[], 3, true);
    let (matrix, x) = (Matrix::from(case.dense.clone()), case.point(7));
    let on_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let (mut objective, mut batch) = (case.objective(&matrix, false), vec![0.0; x.len()]);
            objective.add_gradient(&(0..60_000).collect(), &x, 1.0, &mut batch);
            (objective.exact_objective(&x), exact_gradient(&mut objective, &x), batch)
        })
    };
    let alone = on_threads(1);
    assert_close(&alone.1, &alone.2, 1e-12);
    assert_eq!(on_threads(2), alone);
    assert_eq!(on_threads(5), alone);
}

#[test]
fn batches_are_drawn_in_proportion_to_the_weights() {
    let matrix = Matrix::from(Dense::new(3, 1, vec![1.0; 3]).unwrap());
    let samples = Samples::new(&matrix, &[0.0; 3], Some(&[1.0, 0.0, 3.0])).unwrap();
    let line = Architecture::new(1, &[], 1, false).unwrap();
    let mut objective = Objective::new(samples, line, Loss::Squared, Penalty::NONE).unwrap();
    let mut batch = Vec::new();
    objective.draw(&mut generator(0, 0), 40_000, &mut batch);
    let count = |row| batch.iter().filter(|&&drawn| drawn == row).count();
    assert_eq!(count(1), 0);
    assert!(count(0).abs_diff(10_000) < 350, "four standard errors");
}

#[test]
fn losses_stay_finite_at_extreme_scores() {
    let mut scores = [1000.0_f32, 0.0, -1000.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    assert_eq!(Loss::Softmax.row_value(&scores[..3], 1.0), 1000.0);
    Loss::Softmax.to_slopes(&mut scores, (3, 8), &[1.0], 1.0);
    assert_eq!(scores, [1.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
    for loss in [Loss::Logistic, Loss::Huber { scale: 0.5 }, Loss::Cauchy { scale: 1.0 }] {
        for z in [f32::MAX, -f32::MAX, 1e20, -1e20] {
            assert!(
                loss.value(z, 1.0).is_finite() && loss.slope(z, 1.0).is_finite(),
                "{loss:?} {z}"
            );
        }
    }
    let far = Loss::Cauchy { scale: 1.0 }.value(1e30_f32, 0.0);
    assert_close(&[far.into()], &[5e59_f64.ln()], 1e-6);
    assert_eq!(Penalty { l2: 0.0, nonconvex: 2.0 }.value(&[1e200, 0.0]), 2.0);
}

#[test]
fn a_network_starts_uniform_within_its_fan_in() {
    let network = Architecture::<f64>::new(100, &[400], 30, true).unwrap();
    for (layer, bound) in network.unpack(&network.start(0)).iter().zip([0.1, 0.05]) {
        for values in [layer.weights.concat(), layer.intercept.clone()] {
            let largest = values.iter().fold(0.0, |top: f64, value| top.max(value.abs()));
            assert!(0.8 * bound < largest && largest <= bound);
        }
    }
}

#[test]
fn the_toy_gradient_is_that_of_its_objective_and_its_noise_is_shared() {
    let (mut toy, x) = (Toy::random(12, 4, 3.0, 0).unwrap(), uniform(4, 8));
    let expected = central_differences(|x| toy.clone().exact_objective(x).unwrap(), &x);
    assert_close(&exact_gradient(&mut toy, &x), &expected, 1e-7);
    let (mut noise, mut difference) = (Vec::new(), vec![0.0; 4]);
    toy.draw(&mut generator(0, 0), 1, &mut noise);
    toy.add_difference(&noise, &x, &x, 1.0, &mut difference);
    assert!(noise.iter().all(|noise| noise.abs() > 1e-3));
    assert_close(&difference, &[0.0; 4], 1e-14);
}

#[rstest]
#[case(&[1.0], None, Loss::Squared, 1, "the list of targets has 1 entries, but 2 are needed")]
#[case(&[1.0, f64::NAN], None, Loss::Squared, 1, "the target of row 2 is NaN, but must be finite")]
#[case(&[1.0, 0.0], None, Loss::Logistic, 1, "the target of row 2 is 0, but must be -1 or 1")]
#[case(&[3.0, 0.0], None, Loss::Softmax, 3, "the target of row 1 is 3")]
#[case(&[1.0, 1.0], None, Loss::Squared, 2, "the squared loss cannot train 2 outputs")]
#[case(&[1.0, 1.0], None, Loss::Huber { scale: 0.0 }, 1, "the loss scale must be positive")]
#[case(&[1.0, 1.0], Some(&[0.0, 0.0][..]), Loss::Squared, 1, "every sample weight is zero")]
#[case(&[1.0, 1.0], Some(&[1.0, -1.0][..]), Loss::Squared, 1, "the weight of row 2 is -1")]
#[case(&[1.0, 1.0], None, Loss::Softmax, 1 << 28, "past the limit")]
fn bad_input_is_named(
    #[case] targets: &[f64],
    #[case] weights: Option<&[f64]>,
    #[case] loss: Loss,
    #[case] outputs: usize,
    #[case] message: &str,
) {
    let matrix = Matrix::from(Dense::new(2, 1, vec![1.0, 2.0]).unwrap());
    let build = || -> Result<_, ModelError> {
        let samples = Samples::new(&matrix, targets, weights)?;
        Objective::new(samples, Architecture::new(1, &[], outputs, true)?, loss, Penalty::NONE)
    };
    let error = build().unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}
