//! Refusals, and numbers that no step should meet.

use rstest::rstest;
use vr_core::{Descent, Error, Step};
use vr_mirror::Constraint as X;
use vr_mirror::Geometry as G;
use vr_mirror::Penalty as R;
use vr_mirror::{AnyStep, Blocks, Entropy, Mirror, PairingError};

use crate::cases::{candidates, exact};

#[test]
fn exactly_the_documented_pairings_exist() {
    for case in candidates(0, 4, 1.0) {
        let lasso = matches!(case.penalty, R::None | R::L1(_) | R::WeightedL1(_));
        let documented = match (&case.geometry, &case.penalty) {
            (G::Entropy, _) => lasso && matches!(case.constraint, X::Simplex | X::NonNegative),
            (G::PNorm(_), _) => lasso && matches!(case.constraint, X::None | X::NonNegative),
            (_, R::GroupLasso { .. }) => case.constraint == X::None,
            _ => true,
        };
        match case.step::<f64>() {
            Ok(_) => assert!(documented, "{case:?}"),
            Err(error) => assert!(!documented && matches!(error, PairingError::NoExactStep { .. })),
        }
    }
    let without_ridge = R::ElasticNet { l1: 1.0, l2: 0.0 };
    assert!(AnyStep::<f64>::new(G::Entropy, without_ridge, X::Simplex).is_ok());
}

fn group(strength: f64, sizes: &[usize]) -> R {
    R::GroupLasso { strength, sizes: sizes.to_vec() }
}

#[rstest]
#[case(G::Diagonal(vec![1.0, 0.0]), R::None, X::None, "a diagonal weight must")]
#[case(G::Diagonal(vec![1.0, f64::NAN]), R::None, X::Simplex, "a diagonal weight must")]
#[case(G::Diagonal(vec![1.0, 1e60]), R::None, X::None, "a diagonal weight must")]
#[case(G::PNorm(1.0), R::None, X::None, "the p of the p-norm must")]
#[case(G::PNorm(2.5), R::None, X::None, "the p of the p-norm must")]
#[case(G::Euclidean, R::L1(-1.0), X::None, "the L1 strength must")]
#[case(G::Entropy, R::WeightedL1(vec![0.0, f64::NAN]), X::Simplex, "the L1 strength must")]
#[case(G::Euclidean, R::ElasticNet { l1: 0.0, l2: -1.0 }, X::Simplex, "the L2 strength must")]
#[case(G::Euclidean, group(-1.0, &[2]), X::None, "the group lasso's strength must")]
#[case(G::Euclidean, R::None, X::L1Ball(0.0), "the radius must")]
#[case(G::Euclidean, R::None, X::L2Ball(f64::NAN), "the radius must")]
#[case(G::Euclidean, R::None, X::Box { lower: 1.0, upper: 0.0 }, "the lower bound must")]
#[case(G::Euclidean, R::None, X::Box { lower: 0.0, upper: f64::NAN }, "the upper bound must")]
#[case(G::Diagonal(vec![1.0]), R::None, X::None, "the diagonal has 1 entries, but 2")]
#[case(G::Diagonal(vec![1.0]), R::None, X::Simplex, "the diagonal has 1 entries, but 2")]
#[case(G::PNorm(1.5), R::WeightedL1(vec![1.0; 3]), X::None, "the list of L1 strengths has 3")]
#[case(G::Euclidean, group(1.0, &[2, 1]), X::None, "the union of the groups has 3")]
#[case(G::Euclidean, group(1.0, &[usize::MAX, 3]), X::None, "the union of the groups has")]
#[case(G::Entropy, R::None, X::Simplex, "entry 1 of the start is 0, but must be positive")]
fn refusals_name_the_fault(
    #[case] geometry: G,
    #[case] penalty: R,
    #[case] constraint: X,
    #[case] message: &str,
) {
    let step = AnyStep::new(geometry, penalty, constraint);
    let error = step.and_then(|mut step| Ok(step.prepare(&mut [1.0_f32, 0.0])?)).unwrap_err();
    assert!(error.to_string().starts_with(message), "{error}");
}

#[test]
fn blocks_refuse_a_short_start_and_count_entries_from_its_beginning() {
    let mut step = Blocks::new(Descent, 2, Mirror::new(Entropy));
    assert!(matches!(step.prepare(&mut [1.0]), Err(Error::Length { expected: 2, found: 1, .. })));
    assert!(matches!(step.prepare(&mut [0.0, 0.0, 1.0, -1.0]), Err(Error::Start { index: 3, .. })));
}

#[test]
fn only_the_simplex_refuses_an_empty_start() {
    for case in candidates(0, 0, 1.0) {
        if let Ok(mut step) = case.step::<f64>() {
            assert_eq!(step.prepare(&mut []).is_err(), case.constraint == X::Simplex, "{case:?}");
        }
    }
}

#[rstest]
fn a_nan_stays_visible(#[values(0..1, 4..5, 0..11)] poisoned: std::ops::Range<usize>) {
    for (mut case, mut step) in exact(0, 11, 16.0) {
        case.h[poisoned.clone()].fill(f64::NAN);
        assert!(case.next(&mut step).iter().any(|x| x.is_nan()), "{case:?}");
        step.residual(&case.x, case.alpha, &mut case.h);
        assert!(case.h.iter().any(|x| x.is_nan()), "{case:?}");
    }
}

#[rstest]
fn a_huge_gradient_gives_a_feasible_or_visibly_broken_point(
    #[values(1e30, 1e200, 8e307, f64::INFINITY)] size: f64,
) {
    for (mut case, mut step) in (0..10).flat_map(|seed| exact(seed, 11, 16.0)) {
        case.h.iter_mut().for_each(|h| *h *= size);
        let next = case.next(&mut step);
        let (lower, upper) = case.bounds();
        let feasible = match case.constraint {
            X::Simplex => (crate::cases::l1_norm(&next) - 1.0).abs() < 1e-13,
            X::L1Ball(radius) => crate::cases::l1_norm(&next) < radius * (1.0 + 1e-13),
            X::L2Ball(radius) => (crate::cases::l2_norm(&next) / radius - 1.0).abs() < 1e-13,
            _ => next.iter().all(|x| (lower..=upper).contains(x)),
        };
        let overflowed = size > 1e250 && next.iter().any(|x| !x.is_finite());
        assert!(feasible || overflowed, "{case:?} gave {next:?}");
    }
}
