//! What comparisons on random input share.

use fastrand::Rng;

/// The releases to compare with: `usual`, or the comma-separated list in `CLEARANCE_TEST_RELEASES`.
pub fn releases(usual: &str) -> Vec<String> {
    std::env::var("CLEARANCE_TEST_RELEASES").unwrap_or(usual.into()).split(',').map(String::from).collect()
}

/// The seeds of a random test: `usual`, or the one in `CLEARANCE_TEST_SEED`. A test that fails shows its last.
pub fn seeds(usual: std::ops::Range<u64>) -> impl Iterator<Item = u64> {
    let chosen =
        std::env::var("CLEARANCE_TEST_SEED").ok().map(|seed| seed.parse::<u64>().expect("the seed is a number"));
    chosen.map_or(usual, |seed| seed..seed + 1).inspect(|seed| eprintln!("CLEARANCE_TEST_SEED={seed}"))
}

/// The same for a test with one seed.
pub fn seed(usual: u64) -> u64 {
    seeds(usual..usual.saturating_add(1)).next().unwrap_or(usual)
}

/// Seeded choices.
pub struct Dice(pub Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// One of `items`.
    pub fn one<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())].clone()
    }

    /// From one to `most` different items.
    pub fn some<T: Clone>(&mut self, items: &[T], most: usize) -> Vec<T> {
        let count = self.0.usize(1..=most);
        self.0.choose_multiple(items.iter().cloned(), count)
    }

    /// True once in `sides` times.
    pub fn one_in(&mut self, sides: u32) -> bool {
        self.0.u32(..sides) == 0
    }
}

/// Asserts that neither answer is so rare that agreement would mean little.
#[track_caller]
pub fn assert_balanced(cases: usize, allowed: usize) {
    assert!(allowed * 10 > cases && allowed * 10 < cases * 9, "{allowed} of {cases} cases are allowed");
}
