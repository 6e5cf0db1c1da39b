//! Files of format 1, which every later release must open. Add fixtures; never regenerate these.

use rstest::rstest;

use super::*;

fn fixtures() -> Folder {
    let folder = Folder::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
    }
    folder
}

/// The probabilities were worked out from the file's numbers, outside this program.
#[test]
fn a_linear_model_predicts_as_it_did() {
    let folder = fixtures();
    folder.write("new", "1:1 3:2\n2:-1.5 9:1\n");
    assert_eq!(folder.run("predict linear.json new").out, "+1\n+1\n");
    let found = folder.run("predict linear.json new --probabilities").numbers();
    assert_close(&found, &[0.1567491, 0.8432509, 0.2736768, 0.7263232], 1e-7);
}

#[test]
fn a_network_with_a_scaler_and_text_columns_predicts_as_it_did() {
    let folder = fixtures();
    folder.write("new", "soil,height\nsand,\nclay,31\n");
    assert_eq!(folder.run("predict network.json new").out, "fern\npine\n");
    let found = folder.run("predict network.json new --probabilities").numbers();
    assert_close(&found, &[0.8950432, 0.0102523, 0.0947045, 0.0092822, 0.0002088, 0.9905090], 1e-7);
}

#[rstest]
#[case("auto", "fit points.svm")]
#[case("sdca", "fit points.svm --method sdca")]
#[case("saga", "fit points.svm --method saga --l1 0.01")]
#[case("storm", "fit points.svm --method storm --precision f32")]
#[case("network", "fit plants.csv --hidden 3 --scale standard")]
#[case("tune", "tune plants.csv --validation plants.csv")]
#[case("clean", "clean plants.csv --validation plants.csv --solver soba")]
#[case("alg3", "auc points.svm --solver alg3")]
#[case("robust", "robust points.svm")]
#[case("alg4", "robust points.svm --divergence kl --solver alg4")]
fn a_checkpoint_opens_and_runs_on(#[case] name: &str, #[case] job: &str) {
    let folder = fixtures();
    let after = |passes| {
        let flags = format!("--tol 0 --resume {name}.checkpoint --passes {passes}");
        let report = folder.run(&format!("{job} {flags} --json")).exits(0).json();
        ["passes", "objective"].map(|field| report[field].as_f64().unwrap())
    };
    let ([saved_passes, saved_objective], [passes, objective]) = (after(0), after(200));
    assert!(0.0 < saved_passes && saved_passes < passes, "{saved_passes} and {passes}");
    assert!(objective < saved_objective, "{saved_objective} became {objective}");
}
