use rstest::rstest;
use vr_datasets::generate::Generator;
use vr_datasets::{Scaler, Scaling, Split};

use super::*;

const DENSE: &str = "0,0.1,1\n4,0.1,1\n";
const SPARSE: &str = "1 2:0.1\n1 1:4 2:0.1\n";

#[rstest]
#[case(Scaling::None, DENSE, [[0.0, 0.1], [4.0, 0.1]])]
#[case(Scaling::Standard, DENSE, [[-1.0, 0.0], [1.0, 0.0]])]
#[case(Scaling::Standard, SPARSE, [[0.0, 0.1], [2.0, 0.1]])]
#[case(Scaling::MinMax, DENSE, [[0.0, 0.0], [1.0, 0.0]])]
#[case(Scaling::MinMax, SPARSE, [[0.0, 1.0], [1.0, 1.0]])]
#[case(Scaling::Rows, "1\n1 1:3e300 2:-4e300", [[0.0, 0.0], [0.6, -0.8]])]
fn scalers(#[case] scaling: Scaling, #[case] text: &str, #[case] expected: [[f64; 2]; 2]) {
    let Dataset { features, schema, .. } = load(text);
    let json = serde_json::to_string(&Scaler::fit(scaling, &features, &schema)).unwrap();
    let scaled = serde_json::from_str::<Scaler>(&json).unwrap().apply(features.view()).unwrap();
    let errors = rows(&scaled).concat().into_iter().zip(expected.concat()).map(|(a, b)| a - b);
    assert!(errors.map(f64::abs).all(|error| error < 1e-15), "{scaled:?}");
    assert_eq!(scaled.values().len(), features.values().len());
}

#[test]
fn a_scaler_gives_the_same_numbers_in_either_storage() {
    let dense = load(DENSE);
    let scaler = Scaler::fit(Scaling::Standard, &dense.features, &dense.schema);
    assert_eq!(scaler.apply(load(SPARSE).features), scaler.apply(load(DENSE).features));
    assert_refused(scaler.apply(load("1 3:1").features), "fitted on 2 columns");
}

#[test]
fn folds_hold_each_row_out_once() {
    let folds: Vec<_> = Split::folds(11, 3, 5).unwrap().collect();
    let mut held_out: Vec<_> = folds.iter().flat_map(|fold| fold.test.clone()).collect();
    held_out.sort();
    assert_eq!(held_out, Vec::from_iter(0..11));
    for Split { train, test } in folds {
        assert_eq!(train, Vec::from_iter((0..11).filter(|row| !test.contains(row))));
    }
    assert_eq!(Split::holdout(99, 0.3, 1), Split::holdout(99, 0.3, 1));
    assert_ne!(Split::holdout(99, 0.3, 1), Split::holdout(99, 0.3, 2));
    assert_refused(Split::holdout(99, f64::NAN, 1), "between 0 and 1");
}

#[test]
fn selected_rows_keep_their_targets() {
    let part = load("1 1:10\n2 1:20\n3 1:30").select(&[2, 0]);
    assert_eq!((part.features.values(), targets(&part)), (&[30.0, 10.0][..], &[3.0, 1.0][..]));
}

#[rstest]
fn only_outliers_disagree_with_the_planted_model(#[values(None, Some(3))] stored: Option<usize>) {
    let problem =
        Generator { nonzeros_per_row: stored, noise: 0.0, outliers: 0.2, ..Generator::default() };
    let agreements: [fn(f64, f64) -> bool; 2] =
        [|score, y| (score - y).abs() < 1e-9, |score, y| (score > 0.0) == (y == 1.0)];
    let problems = [problem.regression().unwrap(), problem.classification(2).unwrap()];
    assert_eq!(problems[0], problem.regression().unwrap());
    for (planted, agrees) in problems.iter().zip(agreements) {
        assert!((150..250).contains(&planted.outliers.len()));
        for (index, row) in rows(&planted.data.features).iter().enumerate() {
            let score = row.iter().zip(&planted.truth).map(|(x, w)| x * w).sum();
            let is_outlier = planted.outliers.contains(&(index as u32));
            assert_ne!(agrees(score, targets(&planted.data)[index]), is_outlier);
        }
    }
    assert_eq!(labels(&problem.classification(3).unwrap().data), ["0", "1", "2"]);
}
