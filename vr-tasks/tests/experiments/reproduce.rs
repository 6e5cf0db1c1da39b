use vr_tasks::Control;
use vr_tasks::reproduce::{Finding, Part, Reproduction, Verdict};

fn reproduce(part: Part, seeds: usize, share: f64) -> Finding {
    let reproduction = Reproduction { seeds, share, ..Reproduction::default() };
    reproduction.run(&[part], &mut Control::default()).unwrap().parts.remove(0)
}

fn verdicts(finding: &Finding) -> Vec<Verdict> {
    finding.claims.iter().map(|claim| claim.verdict).collect()
}

#[test]
fn the_small_gradients_of_the_toy_are_divergence() {
    let finding = reproduce(Part::ToyRandom, 4, 0.1);
    let [smallest, _, all_better, sgd_converges, other_points] = verdicts(&finding)[..] else {
        panic!()
    };
    assert_eq!([smallest, other_points], [Verdict::ByDivergence; 2], "{:#?}", finding.claims);
    assert_eq!((sgd_converges, all_better), (Verdict::Holds, Verdict::Fails));
    assert_eq!(finding.comparisons[0].standings[0].name, "SGD");
}

#[test]
fn a_verdict_changes_with_the_run() {
    assert_eq!(verdicts(&reproduce(Part::ToyRandom, 3, 0.002))[3], Verdict::Fails);
}

#[test]
fn the_slopes_are_three_and_four() {
    let finding = reproduce(Part::Slopes, 6, 0.5);
    assert_eq!(verdicts(&finding), [Verdict::Holds; 2], "{:#?}", finding.claims);
}

#[test]
fn svrg_and_sdca_keep_to_their_bounds() {
    let finding = reproduce(Part::Svrg, 5, 0.1);
    let verdicts = verdicts(&finding);
    assert_eq!(
        [verdicts[0], verdicts[2], verdicts[3]],
        [Verdict::Holds; 3],
        "{:#?}",
        finding.claims
    );
}

#[test]
fn data_that_is_not_the_published_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cal_housing.data"), "1,2\n").unwrap();
    let reproduction = Reproduction { data: Some(folder.path().into()), ..Reproduction::default() };
    let error = reproduction.run(&[Part::California], &mut Control::default()).unwrap_err();
    assert!(error.to_string().contains("cal_housing.data does not have the expected content"));
}
