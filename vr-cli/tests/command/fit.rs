//! `vr fit`: the report, the statuses, and that each flag reaches the fit.

use rstest::rstest;
use serde_json::json;

use super::*;

#[test]
fn the_report_has_the_documented_fields() {
    let report = Folder::new().run("fit two.csv --json").exits(0).json();
    let fields = "extra_gradients gap gradients load_seconds method objective passes samples \
                  solve_seconds status";
    let mut found = Vec::from_iter(report.as_object().unwrap().keys());
    found.sort();
    assert_eq!(found, Vec::from_iter(fields.split(' ')));
    let number = |field: &str| report[field].as_f64().unwrap();
    assert_eq!(report["status"], "converged");
    assert!(number("gap") <= 1e-6 * number("objective"));
    assert_eq!(number("passes"), number("samples") / 60.0);
}

#[test]
fn results_go_to_standard_output_and_notices_to_standard_error() {
    let ran = Folder::new().run("fit two.csv").says("loss logistic").says("l2 1.6667e-2");
    assert!(ran.out.starts_with("status     converged\nmethod     "), "{ran:?}");
}

#[rstest]
#[case("", "converged", 0)]
#[case("--tol 0 --passes 2", "budget", 0)]
#[case("--hidden 4", "budget", 0)]
#[case("--method sgd --passes 2", "not-converged", 3)]
#[case("--method sgd --step 1000", "diverged", 3)]
fn statuses(#[case] flags: &str, #[case] status: &str, #[case] code: i32) {
    let folder = Folder::new();
    let report = folder.run(&format!("fit line.csv --json -o m.json {flags}")).exits(code).json();
    assert_eq!(report["status"], status);
    assert_eq!(folder.path("m.json").exists(), status != "diverged");
    assert_eq!(report["objective"].is_null(), status == "diverged");
}

#[rstest]
#[case("two.csv", "logistic", json!(["no", "yes"]), 1)]
#[case("three.csv", "softmax", json!([0, 1, 2]), 3)]
#[case("line.csv", "squared", Value::Null, 1)]
#[case("two.csv --loss squared-hinge", "squared-hinge", json!(["no", "yes"]), 1)]
#[case("two.csv --loss softmax", "logistic", json!(["no", "yes"]), 1)]
#[case("three.csv --loss squared", "squared", Value::Null, 1)]
#[case("line.csv --loss huber", "huber", Value::Null, 1)]
#[case("line.csv --loss cauchy", "cauchy", Value::Null, 1)]
fn the_loss_shapes_the_model(
    #[case] arguments: &str,
    #[case] loss: &str,
    #[case] classes: Value,
    #[case] outputs: usize,
) {
    let model = Folder::new().fit(arguments);
    assert_eq!((&model["format"], &model["loss"]["name"]), (&json!(1), &json!(loss)));
    assert_eq!(model["classes"], classes);
    assert_eq!(numbers(&model["weights"]).len(), 3 * outputs);
    assert_eq!(numbers(&model["intercept"]).len(), outputs);
}

#[rstest]
#[case("--loss huber --loss-scale 2.5", "/loss/scale", json!(2.5))]
#[case("--l2 0.5", "/training/l2", json!(0.5))]
#[case("--l1 0.5", "/training/l2", json!(0.0))]
#[case("--l1 9", "/weights", json!([[0.0, 0.0, 0.0]]))]
#[case("--nonconvex 0.5", "/training/nonconvex", json!(0.5))]
#[case("--no-intercept", "/intercept", json!([0.0]))]
#[case("--constraint nonnegative", "/weights/0/1", json!(0.0))]
#[case("--hidden 5,4 --no-intercept", "/layers/1/intercept", json!([0.0, 0.0, 0.0, 0.0]))]
#[case("--scale minmax", "/scaler/shift", json!([-1.5, -1.5, -1.5]))]
#[case("--scale rows", "/scaler/kind", json!("rows"))]
#[case("--precision f32", "/training/tolerance", json!(1e-4))]
#[case("--tol 0.01", "/training/tolerance", json!(0.01))]
#[case("--method sgd --batch 1 --tol 0 --passes 1.5", "/training/passes", json!(1.5))]
#[case("--method sgd --step 0.125", "/training/chosen/first_step", json!(0.125))]
#[case("--target a", "/schema/columns/0/role", json!("target"))]
#[case("--target -2", "/schema/columns/2/role", json!("target"))]
#[case("--ignore a,3", "/schema/width", json!(1))]
#[case("--categorical a", "/schema/width", json!(33))]
fn a_flag_shows_in_the_model(#[case] flags: &str, #[case] place: &str, #[case] expected: Value) {
    let model = Folder::new().fit(&format!("line.csv {flags}"));
    assert_eq!(model.pointer(place), Some(&expected), "{model}");
}

#[rstest]
#[case("--method new1", "--momentum 0.75")]
#[case("--method sarah", "--batch 11")]
#[case("--method sarah", "--checkpoint-batch 7")]
#[case("--method sarah --checkpoint-batch 7", "--epoch-length 3")]
#[case("--method page", "--probability 0.9")]
#[case("--method storm", "--storm-k 0.1")]
#[case("--method storm --storm-k 0.1", "--storm-omega 5")]
#[case("--method storm", "--storm-c 3")]
#[case("--method storm", "--storm-reset")]
#[case("--method sgd", "--random-iterate")]
#[case("--method sgd", "--seed 1")]
#[case("--method sgd", "--geometry p-norm:1.5")]
#[case("--method svrg", "--epoch-length 5")]
#[case("--method saga", "--step 0.01")]
#[case("", "--scale standard")]
#[case("", "--cv 3")]
fn a_flag_changes_the_run(#[case] base: &str, #[case] flag: &str) {
    let folder = Folder::new();
    let weights =
        |flag| folder.fit(&format!("line.csv --tol 0 --passes 9 {base} {flag}"))["weights"].take();
    assert_eq!(weights(""), weights(""));
    assert_ne!(weights(""), weights(flag));
}

#[test]
fn every_method_runs_under_its_name() {
    let folder = Folder::new();
    let best = numbers(&folder.fit("two.csv --l2 0.1")["weights"]);
    for method in "sgd spider sarah page storm new1 new2 svrg saga sag sdca".split(' ') {
        let model = folder.fit(&format!("two.csv --l2 0.1 --method {method} --passes 300"));
        assert_eq!(model["training"]["method"], method);
        assert_close(&numbers(&model["weights"]), &best, 0.2);
    }
}

#[test]
fn threads_change_no_bit() {
    let folder = Folder::new();
    let model = |threads| folder.fit(&format!("three.csv --hidden 8 --threads {threads}"));
    assert_eq!(model(1), model(3));
}
