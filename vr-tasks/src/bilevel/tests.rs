//! The oracle against finite differences, and SABA's records against whole directions.

use rstest::rstest;
use vr_bilevel::{Bilevel, Directions, Level, Point, check_derivatives};
use vr_datasets::generate::Generator;

use super::*;
use crate::job::Rows;

/// Runs `test` on a small weighted problem, at a generic x and y.
fn with_problem(loss: LossKind, weighs_rows: bool, test: impl FnOnce(&mut Problem<f64>, Point)) {
    let generator = Generator { rows: 40, columns: 3, ..Generator::default() };
    let mut data = match loss {
        LossKind::Logistic => generator.classification::<f64>(2),
        LossKind::Softmax | LossKind::SquaredHinge => generator.classification(3),
        _ => generator.regression(),
    }
    .unwrap()
    .data;
    data.weights = Some((0..40).map(|row| f64::from(1 + row % 3)).collect());
    let (settings, control) =
        (Settings { loss: Some(loss), ..Settings::default() }, &mut Control::default());
    let data = Prepared::new((&data).try_into().unwrap(), &settings, control).unwrap();
    let (split, samples) = (holdout(&data, 0).unwrap(), Rows::samples(&data.rows).unwrap());
    let parts = [&split.train, &split.test].map(|rows| Part { samples, rows: Some(rows) });
    let setup = Setup::new(&data, parts, &settings, Instant::now(), control).unwrap();
    let (knobs, length) = match weighs_rows {
        true => (Knobs::RowWeights { l2: 0.1 }, split.train.len()),
        false => (Knobs::Penalties { units: vec![0.1, 1.0, 0.02] }, 3),
    };
    let x: Vec<f64> = (0..length).map(|i| 0.5 + 0.4 * (i as f64).sin()).collect();
    let mut y = setup.start();
    setup.architecture.weight_positions().for_each(|at| y[at] = 0.3 * (at as f64).cos());
    test(&mut setup.problem(parts, knobs, None, control).unwrap(), Point { x: &x, y: &y });
}

#[rstest]
fn every_derivative_matches_finite_differences(
    #[values("logistic", "softmax", "squared", "huber", "squared-hinge")] loss: LossKind,
    #[values(false, true)] weighs_rows: bool,
) {
    with_problem(loss, weighs_rows, |problem, at| {
        let mut wrong = check_derivatives(problem, at.x, at.y).unwrap();
        // Flat rows keep a millionth of their curvature.
        wrong.retain(|(_, found)| (found.gradient - found.finite_difference).abs() > 1e-5);
        assert_eq!(wrong, []);
    });
}

#[rstest]
fn records_give_the_plain_directions(
    #[values("logistic", "softmax")] loss: LossKind,
    #[values(false, true)] weighs_rows: bool,
    #[values(Level::Lower, Level::Upper)] level: Level,
) {
    with_problem(loss, weighs_rows, |problem, at| {
        let (oracle, mut batch) = (&mut problem.oracle, side::Batch::default());
        oracle.select(level, &[7, 0, 3], &mut batch);
        let v: Vec<f64> = at.y.iter().map(|y| y * y).collect();
        let zeros = || [at.x.len(), v.len(), v.len()].map(|length| vec![0.0; length]);
        let [mut plain, mut change, mut rest] = [(); 3].map(|()| zeros());
        let [x, y, of_v] = &mut plain;
        if level == Level::Upper {
            oracle.add_upper_gradient(&batch, at, 1.0, x, of_v);
        } else {
            oracle.add_lower_gradient(&batch, at, 1.0, y);
            oracle.add_hessian_product(&batch, at, &v, 1.0, of_v);
            oracle.add_cross_product(&batch, at, &v, 1.0, x);
        }
        fn view([x, y, v]: &mut [Vec<f64>; 3]) -> Directions<'_> {
            Directions { x, y, v }
        }
        // The changes of two visits add up to the second visit's directions.
        let mut records = vec![0.0; 3 * oracle.record_length(level).unwrap()];
        oracle.refresh(
            &batch,
            Point { y: &v, ..at },
            at.y,
            &mut records,
            view(&mut change),
            view(&mut zeros()),
        );
        oracle.refresh(&batch, at, &v, &mut records, view(&mut change), view(&mut rest));
        for ((plain, change), rest) in plain.concat().iter().zip(change.concat()).zip(rest.concat())
        {
            assert!((plain - change - rest).abs() < 1e-13);
        }
    });
}
