//! AUC maximisation against sums over all pairs.

use rstest::rstest;
use vr_tasks::{Ranker, TaskError, auc};

use super::*;

fn try_run(data: &Dataset, settings: &Settings) -> Result<Ranker, TaskError> {
    auc(data.try_into()?, settings, &mut Control::default())
}

fn run(data: &Dataset, settings: &Settings) -> Ranker {
    try_run(data, settings).unwrap()
}

/// The objective and the AUC, from every pair of a positive and a negative row.
fn by_pairs(model: &Model, data: &Dataset) -> (f64, f64) {
    let predictions = model.predict(data.features.view()).unwrap();
    let rows = predictions.scores().zip(shares(data)).zip(&data.targets.as_ref().unwrap().values);
    let (up, down): (Vec<_>, Vec<_>) = rows.partition(|(_, y)| **y > 0.0);
    let (mut objective, mut ordered, mut pairs) = (ridge(model), 0.0, 0.0);
    for ((high, first), _) in &up {
        for ((low, second), _) in &down {
            let (share, lead) = (first * second, high[0] - low[0]);
            objective += share * lead * (lead - 2.0);
            ordered += share * if lead == 0.0 { 0.5 } else { f64::from(lead > 0.0) };
            pairs += share;
        }
    }
    (objective, ordered / pairs)
}

#[rstest]
#[case::tall(unscaled(weighted(300, 8, None)), "direct")]
#[case::sparse(weighted(400, 30, Some(7)), "direct")]
#[case::tall_and_sparse(weighted(2500, 2000, Some(10)), "cg")]
#[case::wide(weighted(300, 2000, Some(20)), "sdca")]
fn it_certifies_the_minimum_of_the_pairwise_loss(#[case] data: Dataset, #[case] method: &str) {
    let Ranker { model, auc, report } = run(&data, &Settings::default());
    assert_eq!((report.status, &report.method[..]), (Status::Converged, method));
    let (objective, true_auc) = by_pairs(model.as_ref().unwrap(), &data);
    assert_near(report.objective.unwrap(), objective, 1e-12);
    assert_near(auc.unwrap(), true_auc, 1e-12);
    assert!(report.gap.unwrap() <= 1e-6 * -objective && report.passes < 60.0, "{report:?}");

    let best = run(&data, &stopping(1e-11, None)).model.unwrap();
    let least = by_pairs(&best, &data).0;
    for (column, factor) in (0..8).flat_map(|column| [(column, 0.99), (column, 1.01)]) {
        let mut nudged = best.clone();
        nudged.layers[0].weights[0][column] *= factor;
        assert!(by_pairs(&nudged, &data).0 >= least - 1e-13);
    }
    assert_gaps_are_true(least, |settings| run(&data, settings).report);
}

#[test]
fn each_class_is_averaged_over_its_own_rows() {
    // The positives' variance is 1/16 and the classes' means differ by 3/4.
    let data = dataset(1, vec![1.0, 0.5, 0.0, 0.0], vec![1.0, 1.0, -1.0, -1.0]);
    let ranker = run(&data, &Settings { l2: Some(0.0), ..Settings::default() });
    assert_eq!((ranker.report.status, ranker.auc), (Status::Converged, Some(1.0)));
    assert_near(ranker.model.unwrap().layers[0].weights[0][0], 0.75 / 0.625, 1e-9);
    assert_near(ranker.report.objective.unwrap(), -0.25 * 0.9, 1e-12);
}

#[test]
fn ties_count_half_and_features_that_say_nothing_converge_at_zero() {
    let tied = dataset(1, vec![0.0, 0.0, 1.0, 1.0, 1.0], vec![0.0, 1.0, 0.0, 1.0, 1.0]);
    assert_near(run(&tied, &Settings::default()).auc.unwrap(), 3.5 / 6.0, 1e-15);
    for values in [vec![7.0; 5], vec![0.1, 0.7, 0.3, 0.5, 0.1]] {
        let data = dataset(1, values, vec![0.0, 1.0, 1.0, 0.0, 0.0]);
        assert_eq!(run(&data, &Settings::default()).report.status, Status::Converged);
    }
    let blank = dataset(1, vec![7.0; 3], vec![0.0, 1.0, 1.0]);
    let Ranker { model, auc, .. } = run(&blank, &Settings::default());
    let predictions = model.unwrap().predict(blank.features).unwrap();
    assert!(auc == Some(0.5) && predictions.classes().unwrap().all(|class| class.value == 1.0));
}

#[test]
fn labels_keep_the_share_of_a_rare_class() {
    let mut data = unscaled(Generator::default().regression().unwrap().data);
    let targets = data.targets.take().unwrap().values;
    data.targets =
        Some(Targets::from_numbers(targets.iter().map(|&y| f64::from(y > 1.5)).collect()));
    let model = run(&data, &Settings { l2: Some(0.0), ..Settings::default() }).model.unwrap();
    let predictions = Model::from_json(&model.to_json()).unwrap().predict(data.features).unwrap();
    let called = predictions.classes().unwrap().filter(|class| class.value == 1.0).count();
    assert_eq!(called, targets.iter().filter(|&&y| y > 1.5).count());
    let metrics = predictions.metrics(data.targets.as_ref().unwrap(), None).unwrap();
    assert!(metrics.accuracy > Some(0.96) && metrics.log_loss.is_none(), "{metrics}");
}

#[test]
fn it_needs_two_classes_that_have_weight() {
    let refusal = |targets: [f64; 3], weights: Option<[f64; 3]>| {
        let data = dataset(1, vec![1.0, 2.0, 3.0], targets.into());
        let data = Dataset { weights: weights.map(Vec::from), ..data };
        try_run(&data, &Settings::default()).unwrap_err().to_string()
    };
    assert_eq!(refusal([1.0; 3], None), "AUC needs two classes, but the targets are all 1");
    assert!(refusal([0.0, 1.0, 2.0], None).ends_with("of 3 classes"));
    assert!(refusal([0.0, 1.0, 1.0], Some([0.0, 1.0, 1.0])).ends_with("one has no weight"));
}

#[test]
fn a_value_too_large_to_square_is_named() {
    let data = dataset(1, vec![3.0, 1e200, -1e199], vec![1.0, 1.0, 0.0]);
    let error = try_run(&data, &Settings::default()).unwrap_err();
    assert!(matches!(error, TaskError::TooLarge { row: 2, column: 1, .. }), "{error}");
}

#[rstest]
fn a_checkpoint_continues_the_same_path(#[values(300, 2500)] rows: usize) {
    let data = weighted(rows, 2000, Some(20));
    assert_resumes(4.0, |settings, control| {
        let Ranker { model, report, .. } =
            auc((&data).try_into().unwrap(), settings, control).unwrap();
        (report.status, model.unwrap().layers)
    });
}
