//! Where a random command's seed comes from.

use crate::support::{Answer, Gbn};

fn draws(answer: &Answer) -> Vec<f64> {
    answer.column("draws", "X")
}

#[test]
fn a_seed_depends_on_the_text_and_its_repeats_alone() {
    let gbn = Gbn::new();
    let plain = gbn.json("X ~ var 1\nsample n=3\nsample n=3");
    assert_ne!(draws(&plain[0]), draws(&plain[1]));
    let busy = gbn.json("X ~ var 1\nsample n=4\nsample   n = 3  # spaced\nsample n=5\nsample n=3");
    assert_eq!((draws(&plain[0]), draws(&plain[1])), (draws(&busy[1]), draws(&busy[3])));
}

#[test]
fn a_reported_seed_gives_the_result_again() {
    let gbn = Gbn::new();
    let first = gbn.run_with("X ~ var 1\nsample n=3", &["--format", "json", "--seed", "7"]).answers().remove(0);
    assert_ne!(draws(&first), draws(&gbn.last("X ~ var 1\nsample n=3")));
    assert_eq!(draws(&first), draws(&gbn.last(&format!("X ~ var 1\nsample n=3 seed={}", first.value("seed")))));
}
