use super::*;
use crate::config::Mode;
use crate::journal::Cause;

fn chain() -> Vec<Node> {
    vec![node("a", &[]), node("b", &["a"]), node("c", &["b"])]
}

fn passed() -> Event {
    Event::Audited { refusals: vec![] }
}

#[test]
fn everything_with_contracts_drafts_at_once() {
    assert_eq!(Run::new(chain(), policy(|_| {})).labels(), ["drafting"; 3]);
    let mut without_contract = chain();
    without_contract[1].has_contract = false;
    assert_eq!(Run::new(without_contract, policy(|_| {})).labels(), ["drafting", "drafting", "pending"]);
}

#[test]
fn cost_first_waits_for_upstream_to_land() {
    let mut run = Run::new(chain(), policy(|r| r.mode = Mode::CostFirst));
    run.make_green("a", "1");
    assert_eq!(run.labels(), ["auditing", "pending", "pending"]);
    run.tell("a", passed());
    assert_eq!(run.labels(), ["done", "drafting", "pending"]);
}

#[test]
fn the_longest_path_goes_first_and_a_waiting_draft_holds_no_slot() {
    let modules = [vec![node("short", &[])], chain()].concat();
    let mut run = Run::new(modules, policy(|r| r.max_parallel = 2.try_into().unwrap()));
    assert_eq!(run.labels(), ["pending", "drafting", "drafting", "pending"]);
    run.tell("b", written("1"));
    assert_eq!(run.labels(), ["drafting", "drafting", "waiting", "pending"]);
}

#[test]
fn audits_overlap_but_landing_follows_the_graph() {
    let mut run = Run::new(chain(), policy(|_| {}));
    ["a", "b", "c"].iter().for_each(|id| run.make_green(id, "1"));
    assert_eq!(run.labels(), ["auditing"; 3]);
    run.tell("b", passed());
    assert_eq!(run.labels(), ["auditing", "waiting", "auditing"]);
    run.tell("a", passed());
    assert_eq!(run.labels(), ["done", "done", "auditing"]);
}

#[test]
fn a_repair_upstream_sends_dependants_back_to_the_checks_but_not_to_a_model() {
    let mut run = Run::new(chain()[..2].to_vec(), policy(|_| {}));
    ["a", "b"].iter().for_each(|id| run.make_green(id, "1"));
    run.tell("b", passed());
    run.tell("a", Event::Audited { refusals: vec![Cause::Delivery.because("weak")] });
    run.make_green("a", "2");
    run.tell("a", passed());
    assert_eq!(run.labels(), ["done", "checking"]);
    run.tell("b", checked(&[], 2));
    assert_eq!(run.labels(), ["done", "done"]);
}

#[test]
fn a_back_off_halves_the_agents_and_each_answer_gives_one_back() {
    let modules = (0..20).map(|index| node(&format!("m{index}"), &[])).collect();
    let mut run = Run::new(modules, policy(|_| {}));
    run.tell("m0", Event::BackedOff { delay_ms: 1, until: 0, reason: String::new() });
    let agents = [0, 1, 2, 3].map(|index| {
        run.tell(&format!("m{index}"), written("1"));
        run.state.running(Job::needs_agent)
    });
    assert_eq!(agents, [7, 6, 7, 8]);
}

#[test]
fn an_edited_module_is_reworked_and_its_dependants_are_checked_again() {
    let mut run = Run::new(chain(), policy(|_| {}));
    for id in ["a", "b", "c"] {
        run.make_green(id, "1");
        run.tell(id, passed());
    }
    let mut edited = chain();
    edited[1].fingerprint = "new".into();
    run.state.apply(None, &adopted(edited));
    run.advance();
    assert_eq!(run.labels(), ["done", "drafting", "waiting"]);
}
