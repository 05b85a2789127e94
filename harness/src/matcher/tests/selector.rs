use rstest::rstest;

use super::yaml;
use crate::matcher::{FieldSelector, LabelSelector};

const OBJECT: &str = "{metadata: {name: 'a,b', labels: {app: web, a.b/n: '2', blank: ''}}, spec: {replicas: 2}}";

#[rstest]
#[case("", true)]
#[case("app=web", true)]
#[case(" app == web , a.b/n=2 ", true)]
#[case("app=web,a.b/n=3", false)]
#[case("app!=web", false)]
#[case("other!=web", true)]
#[case("app in (db, web),blank", true)]
#[case("app in(db)", false)]
#[case("app notin (db,web)", false)]
#[case("other notin (db)", true)]
#[case("other", false)]
#[case("!other", true)]
#[case("! app", false)]
#[case("blank=", true)]
#[case("other=", false)]
#[case("a.b/n>1,a.b/n<3", true)]
#[case("a.b/n>2", false)]
#[case("a.b/n<2", false)]
#[case("app>1", false)]
fn labels(#[case] selector: &str, #[case] matches: bool) {
    assert_eq!(LabelSelector::parse(selector).unwrap().matches(&yaml(OBJECT)), matches);
}

#[rstest]
#[case("app=web,", "a label key is missing")]
#[case("app: web", "`app:` is not a valid label key")]
#[case("A.b/c", "`A.b/c` is not a valid label key")]
#[case("!app=web", "`app=web` is not a valid label key")]
#[case("app=web tier=db", "`web tier=db` is not a valid label value")]
#[case("app web", "expected `=`, `!=`, `in` or `notin` after `app`")]
#[case("app in (a,b", "the values of `in` and `notin` go in parentheses")]
#[case("app>=1", "`=1` is not an integer")]
fn refuses_labels(#[case] selector: &str, #[case] cause: &str) {
    assert_eq!(
        LabelSelector::parse(selector).unwrap_err().to_string(),
        format!("`{selector}` is not a label selector: {cause}")
    );
}

#[rstest]
#[case("", true)]
#[case(r"metadata.name=a\,b,spec.replicas==2", true)]
#[case("metadata.name=a", false)]
#[case("spec.replicas!=2", false)]
#[case("spec.nodeName=", true)]
#[case("status.phase!=Failed", true)]
fn fields(#[case] selector: &str, #[case] matches: bool) {
    assert_eq!(FieldSelector::parse(selector).unwrap().matches(&yaml(OBJECT)), matches);
}

#[rstest]
#[case("a", "`a` has no `=` or `!=`")]
#[case("=a", "a field name is missing")]
#[case("a=b=c", "an `=` in a value must be escaped")]
#[case(r"a=\b", r"`\` escapes only `\`, `,` and `=`")]
fn refuses_fields(#[case] selector: &str, #[case] cause: &str) {
    assert_eq!(
        FieldSelector::parse(selector).unwrap_err().to_string(),
        format!("`{selector}` is not a field selector: {cause}")
    );
}
