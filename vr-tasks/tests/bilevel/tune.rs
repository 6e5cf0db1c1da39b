//! One penalty for each feature.

use rstest::rstest;
use vr_datasets::Targets;
use vr_tasks::{LossKind, Status};

use super::*;

fn one_column(values: &[f64], targets: &[f64]) -> Dataset {
    Dataset {
        features: Dense::new(values.len(), 1, values.to_vec()).unwrap().into(),
        targets: Some(Targets::from_numbers(targets.to_vec())),
        schema: vr_datasets::Schema::plain(1, false),
        weights: None,
        notices: Vec::new(),
    }
}

#[test]
fn the_penalty_of_one_column_has_its_closed_form() {
    // w = 2/(1 + λ), and the validation row wants w = 1/2.
    let one_row = |target| one_column(&[1.0], &[target]);
    let settings = Settings {
        loss: Some(LossKind::Squared),
        no_intercept: true,
        tolerance: Some(1e-6),
        ..Settings::default()
    };
    for (max, expected) in [(100.0, 3.0), (2.0, 2.0)] {
        let range = PenaltyRange { min: Some(0.01), max: Some(max) };
        let (data, validation) = (one_row(2.0), one_row(0.5));
        let found = vr_tasks::tune(
            rows(&data),
            Some(rows(&validation)),
            range,
            &settings,
            &mut Control::default(),
        )
        .unwrap();
        let model = found.model.unwrap();
        assert_eq!(found.report.status, Status::Converged);
        assert!((model.penalties[0] - expected).abs() < 1e-4, "{:?}", model.penalties);
        assert!((model.layers[0].weights[0][0] - 2.0 / (1.0 + expected)).abs() < 1e-5);
    }
}

#[test]
fn a_start_that_is_nearly_best_converges() {
    let data = one_column(&[0.43242, 0.28983, -0.44182, -0.13648], &[0.0, 1.0, 1.0, 1.0]);
    let values = [
        0.6465, 0.03677, 0.77143, 2.28271, -0.95852, -0.76323, -0.96088, -0.61102, 0.98798,
        -0.22662,
    ];
    let validation = one_column(&values, &[0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0]);
    let report = tuned(&data, Some(&validation), &Settings::default()).unwrap().report;
    assert_eq!(report.status, Status::Converged);
}

/// A penalty λ on a column is a penalty of 1 on that column over √λ.
#[rstest]
fn the_model_minimises_its_objective(
    #[values(0, 2, 3)] classes: usize,
    #[values(None, Some(3))] nonzeros_per_row: Option<usize>,
    #[values(false, true)] holds_out: bool,
) {
    let [mut data, validation, _] =
        three_parts(Generator { nonzeros_per_row, noise: 1.0, ..small() }, classes);
    data.weights = Some((0..300).map(|row| f64::from(row % 4)).collect());
    let Fitted { model, report } =
        tuned(&data, (!holds_out).then_some(&validation), &Settings::default()).unwrap();
    let mut model = model.unwrap();
    assert_eq!(report.status, Status::Converged);
    if !holds_out {
        let found = metrics(&model, &validation);
        let loss = found.log_loss.unwrap_or_else(|| 0.5 * found.rmse.unwrap().powi(2));
        assert!((loss / report.objective.unwrap() - 1.0).abs() < 1e-3);
    }
    let roots: Vec<f64> = model.penalties.iter().map(|penalty| penalty.sqrt()).collect();
    let settings = Settings { l2: Some(1.0), tolerance: Some(1e-12), ..Settings::default() };
    let mut twin = fitted(&mapped(&data, |column, value| value / roots[column]), &settings);
    twin.layers[0]
        .weights
        .iter_mut()
        .for_each(|weights| weights.iter_mut().zip(&roots).for_each(|(w, root)| *w /= root));
    model.penalties.clear();
    assert_same_layer(&model, &twin, 2e-3);
}

#[test]
fn it_beats_a_fit_by_penalising_the_useless_columns() {
    let generator = Generator { rows: 6000, columns: 30, ..Generator::default() };
    let [mut data, mut validation, mut test] = three_parts(generator, 0);
    for part in [&mut data, &mut validation, &mut test] {
        let (features, mut targets) = (&part.features, Vec::new());
        for row in 0..features.rows() {
            let values = features.row(row).values();
            targets.push(values[0] - values[1] + 0.5 * values[29]);
        }
        // The last column is the noise, and the model does not see it.
        *part = mapped(part, |column, value| if column == 29 { 0.0 } else { value });
        part.targets = Some(Targets::from_numbers(targets));
    }
    let data = data.select(&Vec::from_iter(0..50));
    let model = tuned(&data, Some(&validation), &Settings::default()).unwrap().model.unwrap();
    let mut useless = model.penalties[2..29].to_vec();
    useless.sort_by(f64::total_cmp);
    assert!(useless[13] > 5.0 * model.penalties[0].max(model.penalties[1]));
    let [ours, plain] = [model, fitted(&data, &Settings::default())]
        .map(|model| metrics(&model, &test).rmse.unwrap());
    assert!(ours < 0.85 * plain, "{ours} against {plain}");
}

#[rstest]
fn the_scale_and_offset_of_a_column_do_not_matter(#[values(0, 3)] classes: usize) {
    let [data, validation, _] = three_parts(Generator { noise: 1.0, ..small() }, classes);
    let shifted =
        |data| mapped(data, |column, value| (value + 100.0) * 1e3_f64.powi(column as i32 - 3));
    let plain = tuned(&data, Some(&validation), &Settings::default()).unwrap().report;
    let raw =
        tuned(&shifted(&data), Some(&shifted(&validation)), &Settings::default()).unwrap().report;
    assert_eq!(raw.status, Status::Converged);
    assert!((raw.objective.unwrap() / plain.objective.unwrap() - 1.0).abs() < 2e-3);
}

#[rstest]
fn a_tiny_file_is_tuned_or_refused(
    #[values(1, 2, 3, 5, 12)] count: u32,
    #[values(0, 3)] classes: usize,
) {
    let [data, ..] = three_parts(small(), classes);
    let mut data = data.select(&Vec::from_iter(0..count));
    data.targets = Some(Targets::from_numbers(data.targets.unwrap().values));
    match tuned(&data, None, &Settings::default()) {
        Ok(Fitted { model, report }) => {
            assert!(model.is_some() && report.status == Status::Converged, "{report:?}")
        }
        Err(error) => assert!(
            count <= 3 && matches!(error, TaskError::Validation(_) | TaskError::OneClass(_)),
            "{error}"
        ),
    }
}

#[rstest]
#[case(Some(0.0), None, Settings::default(), "the least penalty must be from 1e-30")]
#[case(Some(2.0), Some(1.0), Settings::default(), "at most the greatest")]
#[case(None, None, Settings { l2: Some(1.0), ..Settings::default() }, "l2 does not apply to tuning")]
#[case(None, None, Settings { loss: Some(LossKind::Cauchy), ..Settings::default() }, "needs a convex loss")]
fn bad_settings_are_refused(
    #[case] min: Option<f64>,
    #[case] max: Option<f64>,
    #[case] settings: Settings,
    #[case] message: &str,
) {
    let error = settings.check_tune(PenaltyRange { min, max }).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}
