use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Scenario, suffix};

const SIZE: usize = 8;

/// An object with a generated name. There is little to choose from, so that many are twins.
#[derive(Clone, Debug)]
struct Part {
    /// Its name starts with that of this earlier part.
    parent: Option<usize>,
    /// What it refers to: in a value, in a key, and as an owner.
    links: [Option<usize>; 3],
    /// Its content in each of three snapshots, or `None` where it is left out.
    content: Vec<Option<u8>>,
}

fn within_half(link: Option<usize>, offset: usize) -> Option<usize> {
    link.map(|target| target % (SIZE / 2) + offset)
}

fn parts() -> impl Strategy<Value = Vec<Part>> {
    let link = || prop::option::weighted(0.2, 0..SIZE);
    let content = vec(prop::option::weighted(0.8, prop_oneof![4 => Just(0), 1 => Just(1)]), 3);
    let part = (link(), [link(), link(), link()], content).prop_map(|(parent, links, content)| Part {
        parent,
        links,
        content,
    });
    // Two copies of one half make twins with structure, which chance alone rarely does.
    (vec(part, SIZE), any::<bool>()).prop_map(|(mut parts, mirrored)| {
        for index in (0..SIZE).filter(|_| mirrored) {
            let (model, offset) = (parts[index % (SIZE / 2)].clone(), index / (SIZE / 2) * (SIZE / 2));
            parts[index].parent = within_half(model.parent, offset);
            parts[index].links = model.links.map(|link| within_half(link, offset));
            parts[index].content[0] = model.content[0];
        }
        parts
    })
}

fn shuffled() -> impl Strategy<Value = Vec<usize>> {
    Just((0..SIZE).collect::<Vec<_>>()).prop_shuffle()
}

/// The three snapshots of a run that draws these suffixes and lists its objects in this order.
fn run(parts: &[Part], drawn: &[usize], order: &[usize]) -> Vec<String> {
    let (mut prefixes, mut names) = (Vec::new(), Vec::<String>::new());
    for (index, part) in parts.iter().enumerate() {
        prefixes.push(format!("{}-", part.parent.and_then(|parent| names.get(parent)).map_or("part", String::as_str)));
        let cut: String = prefixes[index].chars().take(58).collect();
        names.push(cut + &suffix(drawn[index]));
    }
    let object = |index: usize, content: u8| -> Value {
        let [value, key, owner] = parts[index].links.map(|link| link.map_or("none", |target| &names[target]));
        let mut owners = [owner, value].map(|name| json!({"kind": "Part", "name": name, "uid": "live"}));
        owners.sort_by_key(Value::to_string);
        json!({
            "kind": "Part",
            "metadata": {"name": names[index], "generateName": prefixes[index], "ownerReferences": owners},
            "spec": {"content": content, "url": format!("http://{value}.svc"), "byName": {key: 1, value: 1}},
        })
    };
    let mut scenario = Scenario { context: order.iter().map(|&index| object(index, 0)).collect(), ..Scenario::new() };
    let snapshot = |step: usize| {
        let objects = order.iter().filter_map(|&index| Some(object(index, parts[index].content[step]?)));
        scenario.render(&objects.collect::<Vec<_>>())
    };
    (0..3).map(snapshot).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(100) })]

    #[test]
    fn drawn_names_and_order_change_nothing(parts in parts(), drawn in shuffled(), order in shuffled()) {
        let plain: Vec<_> = (0..SIZE).collect();
        let snapshots = run(&parts, &plain, &plain);
        prop_assert_eq!(&snapshots, &run(&parts, &drawn, &order));
        prop_assert!(!snapshots.concat().contains("<?>"));
    }

    #[test]
    fn an_unchanged_state_gives_the_same_snapshot_again(mut parts in parts(), order in shuffled()) {
        parts.iter_mut().for_each(|part| part.content[2] = part.content[1]);
        let snapshots = run(&parts, &order, &order);
        prop_assert_eq!(&snapshots[1], &snapshots[2]);
    }

    #[test]
    fn a_changed_value_changes_the_snapshot(parts in parts(), order in shuffled(), step in 0..3_usize, index in 0..SIZE) {
        let mut changed = parts.clone();
        changed[index].content[step] = Some(parts[index].content[step].map_or(0, |content| 1 - content));
        prop_assert_ne!(&run(&parts, &order, &order)[step], &run(&changed, &order, &order)[step]);
    }

    /// Once content tells the parts apart, no two targets of a reference are interchangeable.
    #[test]
    fn a_moved_reference_changes_the_snapshot(mut parts in parts(), order in shuffled(), index in 0..SIZE, shift in 1..SIZE) {
        (0..).zip(&mut parts).for_each(|(content, part)| part.content[0] = Some(content));
        let mut changed = parts.clone();
        changed[index].links[0] = Some((parts[index].links[0].unwrap_or(0) + shift) % SIZE);
        prop_assert_ne!(&run(&parts, &order, &order)[0], &run(&changed, &order, &order)[0]);
    }
}
