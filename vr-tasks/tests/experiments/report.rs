use std::fs;

use rstest::rstest;
use vr_tasks::Control;
use vr_tasks::compare::{Protocol, Race, Setting};

use crate::{run, scripted};

#[test]
fn markup_and_formulas_stay_text() {
    let entrants =
        ["=SUM(A1)", "<b>&\u{1b}"].map(|name| scripted(name, Setting::default(), |_| -2.5));
    let race = Race { notes: vec!["<i>".into()], ..Race::new("<script>", entrants.into()) };
    let comparison = race.run(&Protocol::new(100), &mut Control::default()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    comparison.report().write(folder.path()).unwrap();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();

    for text in [read("report.html"), read("objective-samples.svg")] {
        assert!(text.contains("&lt;b&gt;&amp;"));
        assert!(["<b>", "<i>", "<script", "\u{1b}"].iter().all(|markup| !text.contains(markup)));
    }
    assert!(read("traces.csv").contains("\n'=SUM(A1),2,budget,100,100,100.0,-2.5,,,\n"));
    assert!(read("ranking.csv").contains(",'=SUM(A1),"));
    assert!(!comparison.to_string().contains('\u{1b}'));
}

#[rstest]
fn any_ending_can_be_drawn(
    #[values(0.0, -5.0, 1e-300, 999.0, 999.0 - 1e-11, 1e300, -1e300, f64::NAN)] end: f64,
) {
    let centre = Setting { step: Some(1.0), momentum: None };
    let folder = tempfile::tempdir().unwrap();
    run(vec![scripted("a", centre, |_| end)]).report().write(folder.path()).unwrap();
    for name in ["objective-seconds.svg", "tuning.svg"] {
        let figure = fs::read_to_string(folder.path().join(name)).unwrap();
        assert!(!figure.contains("NaN") && !figure.contains("inf"), "{figure}");
        assert!(figure.matches("<text").count() >= 7, "each axis has ticks: {figure}");
    }
}
