//! Row indices and the random iterate are uniform.

use rstest::rstest;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use vr_core::{Budget, FiniteSum, Limits, Method, draw_indices, generator, minimize};

use crate::regression::{fresh_run, methods};

/// Pearson's test, at a level that a fair source fails once in 100,000 seeds.
fn is_uniform(cells: usize, draws: impl Iterator<Item = usize>) -> bool {
    let mut counts = vec![0.0; cells];
    draws.for_each(|cell| counts[cell] += 1.0);
    let expected = counts.iter().sum::<f64>() / cells as f64;
    let statistic = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    ChiSquared::new(cells as f64 - 1.0).unwrap().sf(statistic) > 1e-5
}

fn indices(terms: u32, size: usize) -> Vec<u32> {
    let mut batch = vec![u32::MAX; 3];
    draw_indices(&mut generator(1, 0), terms, size, &mut batch);
    assert!(batch.len() == size && batch.iter().all(|&index| index < terms));
    batch
}

#[rstest]
fn neighbouring_indices_are_uniform_and_independent(
    #[values(2, 3, 7, 40)] terms: u32,
    #[values(0, 1)] offset: usize,
) {
    let batch = indices(terms, 200_001);
    let pairs = batch[offset..].as_chunks().0.iter().map(|[a, b]| (a * terms + b) as usize);
    assert!(is_uniform((terms * terms) as usize, pairs));
}

#[test]
fn indices_stay_uniform_where_many_words_are_rejected() {
    // A word has 16/9 values for each pair, so without rejection 2 pairs in 9 would be rarer.
    let batch = indices(3 << 30, 200_000);
    let pairs = batch.as_chunks().0.iter().map(|[a, b]| (a % 9 * 9 + b % 9) as usize);
    assert!(is_uniform(81, pairs));
    assert!(is_uniform(3, batch.iter().map(|&index| (index >> 30) as usize)));
}

#[test]
fn the_smallest_draws_work() {
    assert_eq!((indices(1, 3), indices(5, 0)), (vec![0; 3], vec![]));
}

#[rstest]
fn the_random_iterate_is_uniform_before_the_last(#[values(2, 7, 50)] steps: u64) {
    // A slope of −1 and a step of 1 make x_t = t.
    let chosen = (0..4000).map(|seed| {
        let slope = FiniteSum::new(1, |_, _, mut g| g[0] = -1.0).with_loss(|x, _| -x[0]);
        let method = Method::sgd().step(1.0).random_iterate(true).seed(seed);
        minimize(slope, &[0.0], &method, &Limits::new(Budget::Steps(steps))).unwrap().x[0] as usize
    });
    assert!(is_uniform(steps as usize, chosen));
}

#[test]
fn asking_for_the_random_iterate_leaves_the_path_alone() {
    for method in methods() {
        let [plain, random] = [false, true].map(|random| {
            let (mut problem, mut run) = fresh_run(&method.random_iterate(random));
            let outcome = run.advance(&mut problem, &Limits::new(Budget::Steps(100))).unwrap();
            (run.solver().x().to_vec(), outcome.x)
        });
        assert!(plain.0 == random.0 && plain.1 != random.1, "{method:?}");
    }
}
