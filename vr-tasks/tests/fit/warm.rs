//! Warm starts.

use rstest::rstest;
use vr_tasks::Status;

use super::*;

#[rstest]
fn a_fit_from_the_optimum_stops_at_once(
    #[values("auto", "saga", "sarah")] method: &str,
    #[values(0.0, 0.01)] l2: f64,
) {
    let data = generator(400, 5).regression::<f64>().unwrap().data;
    let data = with_columns(&data, |column, value| value + column as f64);
    let exact = Settings { l2: Some(l2), tolerance: Some(1e-12), ..Settings::default() };
    let optimum = run(&data, &exact).model.unwrap();

    let settings = Settings { method: method.parse().unwrap(), tolerance: None, ..exact };
    let mut control = Control { start: optimum.layers.first().cloned(), ..Control::default() };
    let warm = fit((&data).try_into().unwrap(), &settings, &mut control).unwrap();
    assert_eq!(warm.report.status, Status::Converged);
    // Without a gap, `auto` tries one Newton step to make sure.
    let most = if (method, l2) == ("auto", 0.0) { 3.0 } else { 1.0 };
    assert!(warm.report.passes <= most && run(&data, &settings).report.passes > most);
    let excess = objective(&warm.model.unwrap(), &data) / objective(&optimum, &data) - 1.0;
    assert!(excess.abs() < 1e-9);
}
