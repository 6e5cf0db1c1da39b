//! A weight for each row.

use rstest::rstest;
use vr_tasks::{LossKind, Status};

use super::*;

/// Gives every fourth row a wrong target.
pub fn corrupt(data: &mut Dataset) {
    let targets = data.targets.as_mut().unwrap();
    for value in targets.values.iter_mut().step_by(4) {
        let own = targets.classes.iter().position(|class| class.value == *value);
        *value = own
            .map_or(*value + 8.0, |own| targets.classes[(own + 1) % targets.classes.len()].value);
    }
}

#[rstest]
#[case(2, LossKind::Logistic)]
#[case(2, LossKind::SquaredHinge)]
#[case(4, LossKind::Softmax)]
#[case(0, LossKind::Squared)]
#[case(0, LossKind::Huber)]
fn the_suspects_are_the_corrupted_rows(
    #[case] classes: usize,
    #[case] loss: LossKind,
    #[values(None, Some(4))] nonzeros_per_row: Option<usize>,
) {
    let [mut data, validation, test] =
        three_parts(Generator { nonzeros_per_row, ..small() }, classes);
    corrupt(&mut data);
    let settings = Settings { loss: Some(loss), ..Settings::default() };
    let Cleaned { model, suspects, report } = cleaned(&data, &validation, &settings).unwrap();
    assert_eq!(report.status, Status::Converged);
    let right = suspects.iter().filter(|suspect| suspect.row % 4 == 0).count();
    // SciPy's L-BFGS-B on exact hypergradients lists 74 or 75 of a regression's 75.
    let least = if classes == 0 { 74 } else { 65 };
    assert!(right >= least && right * 100 >= 80 * suspects.len(), "{right} of {}", suspects.len());
    assert!(
        suspects.is_sorted_by(|a, b| a.loss >= b.loss)
            && suspects[..10].iter().all(|top| top.row % 4 == 0)
    );

    let model = model.unwrap();
    assert!(
        model.row_weights.len() == 300 && model.row_weights.iter().all(|&s| 0.0 < s && s < 1.0)
    );
    let [ours, plain] = [model, fitted(&data, &settings)].map(|model| metrics(&model, &test));
    assert!(ours.accuracy > plain.accuracy || ours.rmse < plain.rmse, "{ours} against {plain}");
}

#[rstest]
fn a_few_gross_errors_do_not_spoil_a_regression(#[values(1e3, 1e6)] error: f64) {
    let [mut data, validation, test] = three_parts(small(), 0);
    let best = metrics(&fitted(&data, &Settings::default()), &test).rmse.unwrap();
    let wrong = [17, 130, 251];
    for row in wrong {
        data.targets.as_mut().unwrap().values[row] += error;
    }
    let Cleaned { model, suspects, .. } =
        cleaned(&data, &validation, &Settings::default()).unwrap();
    assert!(suspects[..3].iter().all(|suspect| wrong.contains(&suspect.row)), "{suspects:?}");
    let found = metrics(&model.unwrap(), &test).rmse.unwrap();
    assert!(found < 1.1 * best, "{found} against {best}");
}

#[test]
fn a_long_tail_that_the_trusted_rows_share_is_not_suspect() {
    let [mut data, mut validation, _] = three_parts(small(), 0);
    for part in [&mut data, &mut validation] {
        corrupt(part);
    }
    data.targets.as_mut().unwrap().values[17] += 100.0;
    let suspects = cleaned(&data, &validation, &Settings::default()).unwrap().suspects;
    assert_eq!(Vec::from_iter(suspects.iter().map(|suspect| suspect.row)), [17]);
}

#[rstest]
fn the_model_is_a_fit_with_its_weights(#[values(0, 2, 3)] classes: usize) {
    let [mut data, validation, _] = three_parts(small(), classes);
    corrupt(&mut data);
    let loss = (classes == 0).then_some(LossKind::Squared);
    let settings = Settings { l2: Some(0.01), loss, ..Settings::default() };
    let model = cleaned(&data, &validation, &settings).unwrap().model.unwrap();
    // A fit divides by Σ s, and cleaning by n.
    let l2 = 0.01 * 300.0 / model.row_weights.iter().sum::<f64>();
    data.weights = Some(model.row_weights.clone());
    assert_same_layer(
        &model,
        &fitted(&data, &Settings { l2: Some(l2), tolerance: Some(1e-12), ..Settings::default() }),
        2e-3,
    );
}

#[test]
fn unusable_validation_data_is_refused() {
    let refusal = |data: &Dataset, validation: &Dataset| {
        cleaned(data, validation, &Settings::default()).unwrap_err().to_string()
    };
    let [data, mut validation, _] = three_parts(small(), 3);
    let [narrow, ..] = three_parts(Generator { columns: 5, ..small() }, 3);
    assert!(refusal(&data, &narrow).contains("it has 5 columns, and the training data 6"));
    assert!(refusal(&data, &validation.select(&[])).contains("it has no rows"));
    validation.targets.as_mut().unwrap().values[4] = 9.0;
    assert!(refusal(&data, &validation).contains("row 5 has the class 9"));
}
