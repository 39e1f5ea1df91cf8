use std::collections::BTreeMap;

trait Weigh {
    fn weigh(&self) -> usize;
}

impl Weigh for String {
    #[inline(never)]
    fn weigh(&self) -> usize {
        self.bytes().map(usize::from).sum()
    }
}

#[inline(never)]
fn heaviest<T: Weigh + Ord>(counts: &BTreeMap<T, usize>) -> usize {
    counts.iter().map(|(item, count)| item.weigh() * count).max().unwrap_or(0)
}

fn main() {
    let mut counts = BTreeMap::new();
    for word in std::env::args() {
        *counts.entry(word).or_insert(0) += 1;
    }
    println!("{}", heaviest(&counts));
}
