//! Learning from data with categories.

use super::{pattern, simulate};
use crate::support::{Gbn, close};

const DATA: &str = "data D = \"d.csv\" categorical=[G, H]\n";

/// G → H, and G → Y ← X with a slope that changes sign with G, then Y → W.
fn row(z: &mut dyn FnMut() -> f64) -> Vec<f64> {
    let (g, x) = (f64::from(z() > 0.0), z());
    let h = (1.0 + g + z()).clamp(0.0, 2.9).floor();
    let y = if g == 1.0 { 2.0 + x + z() } else { -x + 0.5 * z() };
    vec![g, h, x, y, y + z()]
}

fn study() -> Gbn {
    Gbn::new().file("d.csv", simulate("G,H,X,Y,W", 1500, 1, row))
}

#[test]
fn learns_a_regression_for_each_category() {
    let gbn = study();
    assert_eq!(pattern(&gbn.last(&format!("{DATA}learn gbn from D"))), "G-H G>Y X>Y Y>W");
    for (g, mean, sd) in [(0, -1.0, 0.5), (1, 3.0, 1.0)] {
        let answer = gbn.last(&format!("{DATA}learn gbn from D; query Y given G=\"{g}\", X=1"));
        close(answer.cell("marginals", &["Y"], "mean"), mean, 0.1);
        close(answer.cell("marginals", &["Y"], "sd"), sd, 0.15);
    }
    gbn.error(&format!("{DATA}learn gbn from D require=[X -> G]")).mentions("continuous parent `X`");
}

/// The log-likelihood of a normal in each group and of the groups' shares, worked out by hand.
#[test]
fn bic_counts_a_mean_and_a_noise_in_each_group() {
    let gbn = Gbn::new().file("d.csv", "g,y\na,1\na,3\na,1\na,3\nb,20\nb,24\nb,20\nb,24\n");
    let learned = gbn.last("learn gbn from \"d.csv\"");
    let deviance = 8.0 * (std::f64::consts::TAU.ln() + 1.0) + 4.0 * 4.0_f64.ln() + 16.0 * 2.0_f64.ln();
    close(learned.value("bic"), deviance + 5.0 * 8.0_f64.ln(), 1e-12);
    assert_eq!(pattern(&learned), "g-y");
}

#[test]
fn gaps_in_mixed_data_are_filled_and_reported() {
    let holed = |z: &mut dyn FnMut() -> f64| row(z).into_iter().map(|x| if z() > 1.6 { f64::NAN } else { x }).collect();
    let gbn = Gbn::new().file("d.csv", simulate("G,H,X,Y,W", 1000, 2, holed));
    let answers = gbn.json(&format!("{DATA}learn gdn from D; learn gbn from D"));
    let [.., gdn, learned] = &answers[..] else { panic!("two results") };
    assert!(["G-H", "G>Y", "X>Y", "Y>W"].iter().all(|arc| pattern(learned).contains(arc)), "{}", pattern(learned));
    assert!(learned.notes().contains("imputed") && gdn.notes().contains("imputed"));
}

#[test]
fn a_dependency_network_gives_categories_a_logistic_conditional() {
    let learned = study().last(&format!("{DATA}learn gdn from D"));
    assert_eq!(learned.texts("conditionals", "family"), ["logistic", "logistic", "linear", "linear", "linear"]);
    assert!(["G>H", "H>G", "G>Y", "Y>G"].iter().all(|arc| pattern(&learned).contains(arc)));
}

#[test]
fn many_mixed_columns_are_searched_by_orders() {
    let header: Vec<String> = (0..3).map(|k| format!("G{k},H{k},X{k},Y{k},W{k}")).collect();
    let gbn = Gbn::new().file("d.csv", simulate(&header.join(","), 1000, 3, |z| (0..3).flat_map(|_| row(z)).collect()));
    let found =
        pattern(&gbn.last("data D = \"d.csv\" categorical=[G0, H0, G1, H1, G2, H2]; learn gbn from D restarts=3"));
    assert!((0..3).all(|k| found.contains(&format!("X{k}>Y{k}")) && found.contains(&format!("G{k}>Y{k}"))), "{found}");
}
