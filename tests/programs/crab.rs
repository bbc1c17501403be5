//! Modules, a trait, generics and iterator chains. Looked up, never run.
mod digest {
    pub trait Absorb {
        fn absorb(&mut self, value: u64);
    }

    pub struct State(pub u64);

    #[inline(always)]
    fn mix(value: u64) -> u64 {
        (value ^ value >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    impl Absorb for State {
        #[inline(always)]
        fn absorb(&mut self, value: u64) {
            self.0 = mix(self.0 ^ value);
        }
    }

    #[inline(never)]
    pub fn total<T: AsRef<[u8]>>(items: &[T]) -> u64 {
        let mut state = State(1);
        for byte in items.iter().flat_map(|item| item.as_ref()) {
            state.absorb(u64::from(*byte));
        }
        state.0
    }
}

fn main() {
    let pairs: Vec<[u8; 2]> = std::env::args().map(|word| [word.len() as u8, 1]).collect();
    std::process::exit(digest::total(&pairs) as i32);
}
