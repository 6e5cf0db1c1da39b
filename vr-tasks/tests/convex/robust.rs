//! Robust training against the dual forms of its objectives.

use rstest::rstest;
use vr_tasks::Divergence::{self, Chi2, Kl};
use vr_tasks::{Hardened, LossKind, RobustSettings, robust};

use super::*;

fn run(data: &Dataset, divergence: Divergence, rho: f64, settings: &Settings) -> Hardened {
    let adversary = RobustSettings { divergence, rho: Some(rho) };
    robust(data.try_into().unwrap(), &adversary, settings, &mut Control::default()).unwrap()
}

/// ρ ln Σ p·exp(ℓ/ρ), or the least of τ + (ρ/2)·Σ p·((1 + (ℓ − τ)/ρ)₊² − 1) by bisection.
fn objective(model: &Model, data: &Dataset, divergence: Divergence, rho: f64) -> f64 {
    let predictions = model.predict(data.features.view()).unwrap();
    let code = |y: f64| if model.classes.len() == 2 { 2.0 * y - 1.0 } else { y };
    let rows = predictions.scores().zip(&data.targets.as_ref().unwrap().values);
    let losses = rows.map(|(scores, &y)| model.loss.row_value(scores, code(y)));
    let rows: Vec<(f64, f64)> =
        losses.zip(shares(data)).filter(|&(_, share)| share > 0.0).collect();
    let mean =
        |term: &dyn Fn(f64) -> f64| rows.iter().map(|&(loss, p)| p * term(loss)).sum::<f64>();
    let top = rows.iter().map(|&(loss, _)| loss).fold(0.0, f64::max);
    if divergence == Kl {
        return top + rho * mean(&|loss| ((loss - top) / rho).exp()).ln() + ridge(model);
    }
    let ratio = |loss: f64, level: f64| (1.0 + (loss - level) / rho).max(0.0);
    let (mut low, mut high) = (0.0, top);
    for _ in 0..100 {
        let level = f64::midpoint(low, high);
        *if mean(&|loss| ratio(loss, level)) > 1.0 { &mut low } else { &mut high } = level;
    }
    high + 0.5 * rho * mean(&|loss| ratio(loss, high).powi(2) - 1.0) + ridge(model)
}

fn regression() -> Dataset {
    let generator = Generator { rows: 200, columns: 6, outliers: 0.02, ..Generator::default() };
    let mut data = unscaled(generator.regression().unwrap().data);
    data.targets.as_mut().unwrap().values.iter_mut().for_each(|y| *y = 1e3 * (*y + 40.0));
    data
}

fn separable() -> Dataset {
    let generator = Generator { rows: 200, columns: 10, noise: 0.0, ..Generator::default() };
    generator.classification(2).unwrap().data
}

fn three_classes() -> Dataset {
    Generator { rows: 150, columns: 5, ..Generator::default() }.classification(3).unwrap().data
}

#[rstest]
#[case::unscaled(unscaled(weighted(300, 8, None)), None)]
#[case::sparse(weighted(400, 30, Some(4)), None)]
#[case::wide(weighted(300, 2000, Some(20)), None)]
#[case::hinge(weighted(200, 5, None), Some(LossKind::SquaredHinge))]
#[case::softmax(three_classes(), None)]
#[case::squared(regression(), None)]
#[case::huber(regression(), Some(LossKind::Huber))]
fn it_certifies_the_minimum(
    #[case] data: Dataset,
    #[case] loss: Option<LossKind>,
    #[values(Chi2, Kl)] divergence: Divergence,
) {
    let rho = if data.targets.as_ref().unwrap().classes.is_empty() { 1e6 } else { 0.2 };
    let run =
        |settings: &Settings| run(&data, divergence, rho, &Settings { loss, ..settings.clone() });
    let Hardened { model, worst_case, report } = run(&Settings::default());
    assert!(report.status == Status::Converged && report.passes < 250.0, "{report:?}");
    let (model, worst) = (model.unwrap(), worst_case.unwrap());
    let value = objective(&model, &data, divergence, rho);
    assert_near(report.objective.unwrap(), value, 1e-10 * value);
    assert_near(worst.weights.iter().sum(), 1.0, 1e-12);
    assert!(worst.mean_loss < value - ridge(&model) && value - ridge(&model) < worst.loss);

    let best = run(&stopping(1e-9, None)).model.unwrap();
    let least = objective(&best, &data, divergence, rho);
    for (column, factor) in (0..5).flat_map(|column| [(column, 0.99), (column, 1.01)]) {
        let mut nudged = best.clone();
        nudged.layers[0].weights[0][column] *= factor;
        assert!(objective(&nudged, &data, divergence, rho) >= least * (1.0 - 1e-8));
    }
    assert_gaps_are_true(least * (1.0 + 1e-10), |settings| run(settings).report);
}

#[rstest]
#[case::overlapping(weighted(200, 6, None))]
#[case::separable(separable())]
#[case::regression(regression())]
fn any_rho_converges_between_the_mean_and_the_largest_loss(
    #[case] data: Dataset,
    #[values(Chi2, Kl)] divergence: Divergence,
) {
    let mut before = 0.0;
    for rho in [1e300, 1e12, 1.0, 1e-3, 1e-6, 1e-12, 1e-300] {
        let Hardened { model, worst_case, report } =
            run(&data, divergence, rho, &Settings::default());
        assert!(report.status == Status::Converged && report.passes < 1500.0, "{rho}: {report:?}");
        let (worst, value) = (worst_case.unwrap(), report.objective.unwrap());
        assert!(value >= before * (1.0 - 1e-5), "{rho}: {value} < {before}");
        before = value;
        let (risk, top) =
            (value - ridge(&model.unwrap()), worst.losses.iter().copied().fold(0.0, f64::max));
        match rho {
            1e300 => assert_near(risk, worst.mean_loss, 1e-9 * risk),
            1e-300 => assert_near(risk, top, 1e-9 * risk),
            _ => assert!((worst.mean_loss * (1.0 - 1e-9)..=top * (1.0 + 1e-9)).contains(&risk)),
        }
    }
}

#[rstest]
fn a_small_rho_fits_the_midrange(#[values(Chi2, Kl)] divergence: Divergence) {
    let data = dataset(1, vec![0.0; 5], vec![0.5, 1.0, 1.5, 10.5, 2.0]);
    let Hardened { model, worst_case, .. } = run(&data, divergence, 1e-6, &Settings::default());
    assert_near(model.unwrap().layers[0].intercept[0], 5.5, 1e-5);
    let mut heaviest = worst_case.unwrap().heaviest(4);
    heaviest.sort_unstable();
    assert_eq!(heaviest, [0, 3]);
}

#[rstest]
fn weights_count_as_repeated_rows(#[values(Chi2, Kl)] divergence: Divergence) {
    let data = weighted(60, 4, None);
    let copies = |(row, &weight): (u32, &f64)| std::iter::repeat_n(row, weight as usize);
    let rows: Vec<u32> = (0..).zip(data.weights.as_ref().unwrap()).flat_map(copies).collect();
    let repeated = Dataset { weights: None, ..data.select(&rows) };
    let value =
        |data| run(data, divergence, 0.05, &stopping(1e-10, None)).report.objective.unwrap();
    assert_near(value(&data), value(&repeated), 1e-10);
}

#[test]
fn without_a_ridge_only_overlapping_classes_converge() {
    let settings = Settings { l2: Some(0.0), passes: Some(500.0), ..Settings::default() };
    let status = |data| run(&data, Kl, 1.0, &settings).report.status;
    assert_eq!(status(unscaled(weighted(300, 8, None))), Status::Converged);
    assert_eq!(status(separable()), Status::NotConverged);
}

#[rstest]
fn a_checkpoint_continues_the_same_path(#[values(1.0, 2.0, 9.0, 21.0)] passes: f64) {
    let (data, adversary) = (separable(), RobustSettings { divergence: Kl, rho: Some(1e-4) });
    assert_resumes(passes, |settings, control| {
        let found = robust((&data).try_into().unwrap(), &adversary, settings, control).unwrap();
        (found.report.status, found.model.unwrap().layers)
    });
}
