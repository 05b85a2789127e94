use rstest::rstest;

use super::yaml;
use crate::matcher::{Cel, CelError};

fn evaluate(source: &str) -> Result<bool, CelError> {
    let object = yaml(
        "{big: 16Gi, small: 2Gi, same: 2048Mi, ten: '10', nine: '9', old: 1.9.0, new: v1.10.0, hour: 1h, second: 5s,
          at: '2026-01-01T00:00:00Z', zoned: '2026-01-01T00:30:00+01:00', encoded: eyJhIjogWzFdfQ==, a: a, b: b}",
    );
    Cel::parse(source)?.evaluate(&[("object", &object)])
}

#[rstest]
#[case("quantity(object.big).isGreaterThan(quantity(object.small)) && quantity(object.same) == quantity('2Gi')")]
#[case(
    "quantity('1k').add(quantity('500m')).sub(1).compareTo(quantity('999.5')) == 0 && quantity('1e3').asInteger() == 1000"
)]
#[case("isQuantity('1.5Gi') && !isQuantity('1GB') && !quantity('100m').isInteger() && quantity('-1').sign() == -1")]
#[case("semver(object.old).isLessThan(semver(object.new, true)) && semver('1.2.3').minor() == 2 && !isSemver('v1')")]
#[case("semver('1.0.0-rc.1').isLessThan(semver('1.0.0'))")]
#[case(
    "url('https://u@a.test:8/b c?k=1&k=2').getHost() == 'a.test:8' && url('/a?k=1&k=2').getQuery()['k'] == ['1', '2']"
)]
#[case(
    "url('https://[::1]/b c').getHostname() == '::1' && url('https://a/b c').getEscapedPath() == '/b%20c' && !isURL('a')"
)]
#[case("cidr('10.0.0.0/8').containsIP('10.1.2.3') && !cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8')")]
#[case(
    "ip('::1').isLoopback() && ip('1.2.3.4').family() == 4 && !isIP('01.2.3.4') && string(cidr('1.2.3.4/8').masked()) == '1.0.0.0/8'"
)]
#[case(
    "timestamp(object.zoned) < timestamp(object.at) && timestamp(object.at) + duration(object.hour) > timestamp(object.at)"
)]
#[case("duration(object.second) < duration(object.hour) && duration(object.hour).getMinutes() == 60")]
#[case(
    "[1, 2].isSorted() && [1, 3].sum() == 4 && [2, 1].min() == 1 && [1, 2, 1].lastIndexOf(1) == 2 && 'ab'.indexOf('b') == 1"
)]
#[case("'a1b22'.findAll('[0-9]+') == ['1', '22'] && 'a1'.find('x') == '' && sets.equivalent([1, 2], [2, 1, 1])")]
#[case(
    "json.decode(base64.decode(object.encoded)).a == [1] && yaml.decode('a: b').a == 'b' && base64.encode(b'a') == 'YQ=='"
)]
#[case("object.a < object.b && object.at < '2027-01-01T00:00:00Z' && object.big != object.small")]
fn holds_and_its_negation_does_not(#[case] source: &str) {
    assert!(evaluate(source).unwrap());
    assert!(!evaluate(&format!("!({source})")).unwrap());
}

#[rstest]
#[case("object.big <= '2Gi'", "quantity(a).compareTo")]
#[case("object.big <= object.small || true", "quantity(a).compareTo")]
#[case("[object.big, object.small].isSorted()", "quantity(a).compareTo")]
#[case("[object.big, object.small].sort()[0] == object.big", "quantity(a).compareTo")]
#[case("!(object.small in ['2048Mi'])", "quantity(a) == quantity(b)")]
#[case("object.a + ':1.10' < 'a:1.9'", "a number inside them")]
#[case("object.ten + '%' < '25%'", "int(a) < int(b)")]
#[case("object.ten < object.nine", "int(a) < int(b)")]
#[case("object.old > object.new", "semver(a, true)")]
#[case("object.hour < object.second", "duration(a) < duration(b)")]
#[case("object.zoned > object.at", "timestamp(a) < timestamp(b)")]
#[case("object.small != object.same", "quantity(a) == quantity(b)")]
#[case("quantity(object.big) > quantity(object.small)", "a.compareTo(b)")]
fn a_comparison_that_misleads_is_refused(#[case] source: &str, #[case] advice: &str) {
    let error = evaluate(source).unwrap_err().to_string();
    assert!(error.contains(advice), "{error}");
}
