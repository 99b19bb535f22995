//! The rules' ids and sources, and the examples that `--explain` prints.

use std::collections::BTreeSet;

use wavesmith::check;

use crate::{checked, pedantic};

#[test]
fn every_rule_has_an_id_of_its_own_and_a_source() {
    let mut ids = BTreeSet::new();
    for rule in check::rules() {
        assert!(ids.insert(rule.id), "{} is there twice", rule.id);
        assert!(!rule.source.is_empty(), "{}", rule.id);
    }
}

#[test]
fn each_wrong_example_draws_its_code_and_each_right_one_nothing() {
    for code in check::codes() {
        let example = check::explain(code).expect(code).example;
        let mut options = pedantic();
        options.advise = code.starts_with("advice");
        let codes_in = |source: &str| {
            let findings = checked(source, example.target.parse().unwrap(), &options).findings;
            BTreeSet::from_iter(findings.iter().map(|found| found.diagnostic.code))
        };
        assert_eq!(codes_in(&example.wrong), [code].into());
        assert_eq!(codes_in(&example.right), [].into(), "{code}");
    }
}
