//! Spends its time in one function, below the standard library's sort.
use std::time::{Duration, Instant};

#[inline(never)]
fn weigh(seed: u64) -> u64 {
    (0..200).fold(seed, |value, _| (value ^ value >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn main() {
    let start = Instant::now();
    let mut numbers: Vec<u64> = (1..2000).collect();
    while start.elapsed() < Duration::from_millis(700) {
        numbers.reverse();
        numbers.sort_by_key(|number| weigh(*number));
    }
    println!("{}", numbers[0]);
}
