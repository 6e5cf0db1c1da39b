//! The lower bounds: Appendix B's algebra, and Proposition 1 on Appendix C's instance.

use rstest::rstest;
use vr_core::nalgebra::{DMatrix, DVector};
use vr_core::{Budget, Limits, Oracle, Problem, Run};
use vr_finite_sum::general::{Conditioning, LowerBound, Sdca, SlowForSdca, Svrg};

use crate::assert_near;

#[rstest]
fn appendix_b_only_ever_weakens_its_bound(
    #[values(10, 100, 100_000)] terms: usize,
    #[values(1.5, 11.0, 30.0)] kappa: f64,
) {
    let (n, mu, radius, accuracy) = (terms as f64, 0.5, 3.0, 1e-12);
    let bound = LowerBound::new(terms, kappa * mu, mu, radius).unwrap();
    let root = (1.0 + (kappa - 1.0) / n).sqrt();
    let printed = mu / 4.0 * (n * radius * mu / (kappa * mu - mu)).powi(2);
    assert_near(
        bound.suboptimality(1.5 * n),
        printed * ((root - 1.0) / (root + 1.0)).powi(3),
        1e-8,
    );

    let middle = n / (2.0 * (6.0 * n / (kappa - 1.0)).ln_1p()) * (printed / accuracy).ln();
    assert!(bound.gradients(accuracy).unwrap() >= middle);
    assert!(middle >= bound.simplified_gradients(accuracy).unwrap());
}

#[test]
fn appendix_b_splits_its_logarithm_with_144_and_not_24() {
    let (bound, per_pass) = (LowerBound::new(100, 11.0, 1.0, 1.0).unwrap(), 2.0 * 61.0_f64.ln());
    let passes = bound.simplified_gradients(1e-9).unwrap() / 100.0 - 2.0_f64.log(3.0);
    let split = passes * per_pass - 1e9_f64.ln() + 2.0 * 60.0_f64.ln();
    assert_near(split, bound.suboptimality(0.0).ln(), 1e-12);
    assert_near(split, 3.22, 0.001);
}

/// The matrix of a linear map of α, read off the shipped solver after these `updates`.
fn matrix_of(
    instance: &SlowForSdca,
    terms: usize,
    updates: &[usize],
    read: fn(&Sdca) -> &[f64],
) -> DMatrix<f64> {
    let (sum, identity) = (instance.ridge_sum().unwrap(), DMatrix::identity(terms, terms));
    let images = identity.column_iter().map(|basis| {
        let mut solver = Sdca::new(&sum, basis.as_slice(), 0).unwrap();
        updates.iter().for_each(|&i| solver.update(&sum, i));
        DVector::from_column_slice(read(&solver))
    });
    DMatrix::from_columns(&images.collect::<Vec<_>>())
}

#[test]
fn proposition_1_holds_in_random_order_only() {
    let instance = SlowForSdca::new(10, 2.0, 1.0).unwrap();
    let (theta, ones) = (instance.contraction(), DVector::repeat(10, 1.0));
    assert_near(theta, 0.898_317_157_866_619_3, 1e-14);

    let maps: Vec<_> = (0..10).map(|i| matrix_of(&instance, 10, &[i], Sdca::dual)).collect();
    let (mut mean, mut second) = (ones.clone(), &ones * ones.transpose());
    for _ in 0..10 {
        mean = maps.iter().map(|map| map * &mean / 10.0).sum();
        second = maps.iter().map(|map| map * &second * map.transpose() / 10.0).sum();
    }
    // A solver that never moved would meet the lower bound too.
    assert!((mean - &ones * theta.powi(10)).amax() < 1e-12);

    let primal = matrix_of(&instance, 10, &[], Sdca::x);
    let start = (&primal * &ones).norm_squared();
    let random = (&primal * second * primal.transpose()).trace() / start;
    let in_turn = matrix_of(&instance, 10, &Vec::from_iter(0..10), Sdca::x);
    let cyclic = (in_turn * &ones).norm_squared() / start;
    assert!(random >= theta.powi(20) && cyclic < 0.8_f64.powi(20));
    assert_near(random, 0.310, 0.002);
    assert_near(cyclic, 9e-5, 0.06);
}

#[rstest]
fn theta_is_the_eigenvalue_and_at_least_one_less_two_over_n(#[values(3, 5, 50)] terms: usize) {
    let (instance, n) = (SlowForSdca::new(terms, 7.0, 0.5).unwrap(), terms as f64);
    let mean: DMatrix<f64> =
        (0..terms).map(|i| matrix_of(&instance, terms, &[i], Sdca::dual) / n).sum();
    mean.column_sum().iter().for_each(|&sum| assert_near(sum, instance.contraction(), 1e-12));
    assert!(instance.contraction() >= 1.0 - 2.0 / n);
}

#[test]
fn svrg_outruns_sdca_on_appendix_c() {
    let (terms, passes) = (2000, 6.0);
    let (instance, limits) = (SlowForSdca::new(terms, 1.2, 1.0).unwrap(), Budget::Passes(passes));
    let (mut sum, mut problem) =
        (instance.ridge_sum().unwrap(), Problem::new(instance.finite_sum()));
    let sdca = Sdca::new(&sum, &vec![1.0; terms], 0).unwrap();
    let sum_constants = Conditioning::new(&vec![1.2; terms], &vec![1.0; terms], 1.0).unwrap();
    let promise = sum_constants.corollary_2();
    let svrg = Svrg::new(&mut problem, sdca.x(), promise.step, promise.mean_epoch, 0).unwrap();

    let start = problem.oracle.exact_objective(sdca.x()).unwrap();
    let after_sdca = Run::new(sdca).advance(&mut sum, &Limits::new(limits)).unwrap();
    let after_svrg = Run::new(svrg).advance(&mut problem, &Limits::new(limits)).unwrap();
    let [of_sdca, of_svrg] = [after_sdca, after_svrg]
        .map(|outcome| passes / (start / outcome.assessment.objective.unwrap()).ln());
    assert!((0.8..1.2).contains(&of_sdca) && of_svrg < 0.5, "{of_sdca} and {of_svrg} passes per e");
}
