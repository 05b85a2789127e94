use crate::support::TempSuite;

#[test]
fn shards_partition_the_suite() {
    let suite = TempSuite::empty();
    for name in ["a", "b/c", "b/d", "e"] {
        suite.steps(name, &["absent: configmaps"]);
    }
    suite.scenario("rows", "cases: {x: {n: 1}, y: {n: 2}, z: {n: 3}}\nsteps: [{absent: configmaps}]");
    let list = |arguments: &[&str]| Vec::from_iter(suite.towtank(arguments).exits(0).stdout.lines().map(str::to_owned));
    let all = list(&["list"]);
    assert_eq!(all.len(), 7);
    for count in [1, 2, 3, 7] {
        let shards: Vec<_> = (1..=count).map(|index| list(&["list", "--shard", &format!("{index}/{count}")])).collect();
        assert!(shards.iter().all(|shard| shard.len().abs_diff(all.len() / count) <= 1), "{shards:?}");
        let mut together = shards.concat();
        together.sort();
        assert_eq!(together, all);
    }
    suite.towtank(&["run", "--shard", "8/8"]).exits(2).says("7 tests cannot fill so many shards");
}
