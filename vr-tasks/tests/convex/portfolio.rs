//! Portfolios against their conditions of optimality.

use rstest::rstest;
use vr_datasets::{Quoted, Returns};
use vr_tasks::Holdings::{self, LongOnly, Unconstrained};
use vr_tasks::{Allocated, PortfolioSettings, TaskError, portfolio};

use super::*;

fn history(assets: usize, values: Vec<f64>) -> Returns {
    let names = (0..assets).map(|asset| format!("S{asset}")).collect();
    Returns::new(names, values, Quoted::Returns).unwrap()
}

/// Assets that follow one market, with volatilities over four decades.
fn market(periods: usize, assets: usize) -> Returns {
    let generator = Generator { rows: periods, columns: assets + 1, ..Generator::default() };
    let noise = generator.regression::<f64>().unwrap().data.features;
    let period = |row: &[f64]| -> Vec<f64> {
        let size = |asset: usize| if asset == 1 { 1e-3 } else { 1.0 + (asset % 9) as f64 };
        (0..assets).map(|j| size(j) * (0.05 + 0.3 * row[assets] + row[j])).collect()
    };
    history(assets, noise.values().chunks(assets + 1).flat_map(period).collect())
}

fn try_run(
    returns: &Returns,
    (risk_aversion, constraint): (f64, Holdings),
    settings: &Settings,
) -> Result<Allocated, TaskError> {
    let own = PortfolioSettings { risk_aversion: Some(risk_aversion), constraint };
    portfolio(returns, &own, settings, &mut Control::default())
}

fn weights(returns: &Returns, goal: (f64, Holdings)) -> Vec<f64> {
    let Allocated { portfolio, report } = try_run(returns, goal, &Settings::default()).unwrap();
    assert_eq!(report.status, Status::Converged);
    portfolio.unwrap().weights
}

fn objective_and_gradient(returns: &Returns, risk_aversion: f64, x: &[f64]) -> (f64, Vec<f64>) {
    let rows: Vec<&[f64]> = returns.percent.values().chunks(x.len()).collect();
    let gains: Vec<f64> =
        rows.iter().map(|row| row.iter().zip(x).map(|(r, x)| r * x).sum()).collect();
    let mean =
        |term: &dyn Fn(usize) -> f64| (0..rows.len()).map(term).sum::<f64>() / rows.len() as f64;
    let gain = mean(&|t| gains[t]);
    let slope = |j: usize| mean(&|t| (2.0 * risk_aversion * (gains[t] - gain) - 1.0) * rows[t][j]);
    (risk_aversion * mean(&|t| (gains[t] - gain).powi(2)) - gain, (0..x.len()).map(slope).collect())
}

#[rstest]
fn long_only_weights_meet_the_conditions_of_optimality(
    #[values((300, 1), (300, 7), (500, 90), (20, 200))] shape: (usize, usize),
    #[values(0.0, 1e-3, 0.1, 1e3)] risk_aversion: f64,
) {
    let (returns, goal) = (market(shape.0, shape.1), (risk_aversion, LongOnly));
    let Allocated { portfolio, report } = try_run(&returns, goal, &stopping(1e-10, None)).unwrap();
    assert!(report.status == Status::Converged && report.passes <= 40.0, "{report:?}");
    let x = portfolio.unwrap().weights;
    let (least, gradient) = objective_and_gradient(&returns, risk_aversion, &x);
    assert_near(report.objective.unwrap(), least, 1e-10);
    assert_near(x.iter().sum(), 1.0, 1e-14);
    let lowest = gradient.iter().copied().fold(f64::MAX, f64::min);
    let is_optimal = |(&x, slope): (&f64, &f64)| x == 0.0 || (x > 0.0 && slope - lowest < 1e-6);
    assert!(x.iter().zip(&gradient).all(is_optimal), "{x:?} {gradient:?}");
    assert_gaps_are_true(least + 1e-12, |settings| {
        try_run(&returns, goal, settings).unwrap().report
    });
}

#[test]
fn without_a_constraint_the_gradient_vanishes_and_the_gap_is_exact() {
    let (returns, goal) = (market(300, 40), (0.1, Unconstrained));
    let (least, gradient) = objective_and_gradient(&returns, 0.1, &weights(&returns, goal));
    assert!(gradient.iter().all(|slope| slope.abs() < 1e-10), "{gradient:?}");
    let at_start = try_run(&returns, goal, &stopping(1e-6, Some(0.0))).unwrap().report;
    assert_near(at_start.gap.unwrap(), -least, 1e-10);
}

#[test]
fn cash_and_twins_are_solved_unless_they_make_money_without_risk() {
    let table = |row: fn(f64) -> [f64; 3]| history(3, [6.0, -4.0, 6.0, -4.0].map(row).concat());
    let refusal =
        |returns| try_run(returns, (0.1, Unconstrained), &Settings::default()).unwrap_err();
    // The stock has mean 1 and variance 25.
    let idle_cash = table(|stock| [0.0, stock, stock]);
    for constraint in [LongOnly, Unconstrained] {
        let x = weights(&idle_cash, (0.1, constraint));
        assert_near(x[1] + x[2], 0.2, 1e-9);
    }
    let paying_cash = table(|stock| [0.3, stock, stock]);
    assert_near(weights(&paying_cash, (0.1, LongOnly))[0], 0.86, 1e-9);
    assert!(refusal(&paying_cash).to_string().starts_with("S0 gains without risk"));
    let dearer_twin = table(|stock| [0.0, stock, stock - 0.1]);
    assert_eq!(weights(&dearer_twin, (0.1, LongOnly))[2], 0.0);
    assert!(refusal(&dearer_twin).to_string().starts_with("a mix of S1, S2 gains"));
    assert!(refusal(&market(5, 9)).to_string().contains("9 assets over only 5 periods"));
}

#[test]
fn a_checkpoint_continues_the_same_path() {
    let (returns, own) = (market(500, 90), PortfolioSettings::default());
    assert_resumes(2.0, |settings, control| {
        let found = portfolio(&returns, &own, settings, control).unwrap();
        (found.report.status, found.portfolio.unwrap().weights)
    });
}

#[test]
fn a_cancelled_factoring_is_neither_an_answer_nor_an_error() {
    let own = PortfolioSettings { risk_aversion: None, constraint: Unconstrained };
    let mut control = Control { cancel: std::sync::Arc::new(true.into()), ..Control::default() };
    let found = portfolio(&market(200, 5), &own, &Settings::default(), &mut control).unwrap();
    assert_eq!((found.report.status, found.portfolio), (Status::Interrupted, None));
}
