//! Every key of a scenario file.

use crate::yaml::Shape::{Any, Bool, Choice, Duration, Either, Integer, List, Named, Null, Object, Record, Text};
use crate::yaml::{Key, Shape, key, required};

pub(super) const POD_STATES: &[&str] = &["ready", "unready", "failed"];
pub(super) const PROPAGATIONS: &[&str] = &["Background", "Foreground", "Orphan", "background", "foreground", "orphan"];
pub(super) const CONTROLLER_ACTIONS: &[&str] = &["stop", "start", "restart", "switch"];
pub(super) const VERBS: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
pub(super) const RESPONSES: &[&str] = &["lost", "crash", "missed", "late", "stale"];
pub(super) const WHEN: &[&str] = &["try", "catch", "finally", "cleanup"];
pub(super) const ALWAYS: &str = "always";
pub(super) const OPERATIONS: &[&str] = &["add", "remove", "replace", "move", "copy", "test"];

pub(super) const SCENARIO: &[Key] = &[
    key("description", Text, "What the scenario shows."),
    key("behaviour", Text, "The behaviour that it tests, matched against the target's claims."),
    key("tags", List(&Text), "Labels for --tag and --skip-tag."),
    key("namespaces", List(&Text), "Aliases of more namespaces, beside the scenario's own."),
    key("settings", Named(&Text), "The target's settings that this scenario changes."),
    key("serial", Bool, "Run it alone. Default: only if it reaches outside its namespaces or runs a program."),
    key("allowFinalizers", List(&Text), "Finalizers that may stay. Clean-up takes them off."),
    key("unwatched", Bool, "The controller is not meant to see its writes, so negative checks do not wait for that."),
    key("timeout", Duration, "The default for each waiting step."),
    key("clockStep", Duration, "The steps in which advance and for move a virtual clock."),
    key("retryWindow", Duration, "With a virtual clock: how far it is advanced for a check that does not hold."),
    key("cases", Named(&Named(&Any)), "Rows of values by name. Each row is a test of its own."),
    required("steps", List(&STEP), "What to do and check, in order."),
];

/// A file that `include` names.
pub(super) const SHARED: &[Key] = &[
    key("description", Text, "What the steps do."),
    key("params", Named(&Any), "The parameters, with their defaults. One with no default must be given."),
    required("steps", List(&STEP), "What to do and check, in order."),
];

/// Each action's keys. The first is the action itself.
pub(super) const ACTIONS: [&[Key]; 19] = [
    APPLY, CREATE, PATCH, DELETE, EXPECT, ABSENT, SNAPSHOT, CAPTURE, EXEC, CONTROLLER, FAULT, SETTLE, ADVANCE,
    SIMULATE, STUB, CLEAR, INCLUDE, UNCHANGED, CHAINSAW,
];

pub(super) const STEP: Shape = Either(&{
    let mut shapes = [Any; ACTIONS.len()];
    let mut index = 0;
    while index < shapes.len() {
        shapes[index] = Record(ACTIONS[index]);
        index += 1;
    }
    shapes
});

const SELECTS: Shape = Either(&[Text, Record(SELECTOR)]);
const SUBJECT: Shape = Either(&[Text, Record(SELECTOR), Record(PAST_CALLS), Record(LOG), Record(METRIC)]);
const RECORDED: Shape = Either(&[Text, Record(SELECTOR), Record(PAST_CALLS)]);
const ONE_REPLY: Shape = Either(&[Integer, Choice(&["lost"]), Record(REPLY)]);
const OBJECTS: Shape = Either(&[Text, Object, List(&Either(&[Text, Object]))]);
const TEXTS: Shape = Either(&[Text, List(&Text)]);
const TEXT_PATTERN: Shape = Either(&[Text, Object]);

const NAME: Key = key("name", Text, "What reports call this step.");
const TIMEOUT: Key = key("timeout", Duration, "How long this step may wait.");
const MANAGER: Key = key("manager", Text, "The field manager.");
const SUBRESOURCE: Key = key("subresource", Text, "Write through this subresource, such as status or scale.");
const REJECTED: Key = key("rejected", Record(REJECTION), "The server must refuse the write.");
const WARNS: Key = key("warns", TEXT_PATTERN, "A warning that the server must send.");
const ANSWER: Key = key("answer", Object, "A pattern for what the server answers.");
const AS: Key = key("as", Either(&[Text, Record(USER)]), "Write as this user.");
const FOR: Key = key("for", Duration, "Once it holds, it must keep holding for this long.");
const KEEP: Key = key("keep", TEXTS, "Record only these field paths.");
const DROP: Key = key("drop", TEXTS, "Leave out these field paths.");
const MASK: Key = key("mask", TEXTS, "Record that these fields are there and their shape, but not their values.");
const RESPOND: Key =
    key("respond", Either(&[Integer, Choice(RESPONSES)]), "A status code, lost, crash, missed, late or stale.");
const TIMES: Key = key(
    "times",
    Either(&[Integer, Choice(&[ALWAYS])]),
    "How many requests to fail, or always until a clear step. Default: 1.",
);
const SKIP: Key = key("skip", Integer, "How many matching requests to let through first. Default: 0.");
const FAULT_SUBRESOURCE: Key = key("subresource", Text, "The request's subresource.");
const MAX_WRITES: Key = key("maxWrites", Integer, "The most writes that the controller may make.");

const APPLY: &[Key] = &[
    required("apply", OBJECTS, "Server-side apply a file, an object or a list of them."),
    MANAGER,
    key("force", Bool, "Take fields from other managers. Default: true, unless there is a manager."),
    SUBRESOURCE,
    REJECTED,
    WARNS,
    ANSWER,
    AS,
    NAME,
    TIMEOUT,
];

const CREATE: &[Key] = &[
    required("create", OBJECTS, "Create a file, an object or a list of them."),
    SUBRESOURCE,
    REJECTED,
    WARNS,
    ANSWER,
    AS,
    NAME,
    TIMEOUT,
];

const PATCH: &[Key] = &[
    required("patch", SELECTS, "Change exactly one object."),
    key("merge", Object, "A JSON merge patch."),
    key("json", List(&Record(OPERATION)), "A JSON patch."),
    SUBRESOURCE,
    MANAGER,
    REJECTED,
    WARNS,
    ANSWER,
    AS,
    NAME,
    TIMEOUT,
];

const DELETE: &[Key] = &[
    required("delete", SELECTS, "Delete objects, and wait until they are gone."),
    key("propagation", Choice(PROPAGATIONS), "What becomes of their dependants."),
    key("wait", Bool, "Wait until they are gone. Default: true."),
    REJECTED,
    WARNS,
    ANSWER,
    AS,
    NAME,
    TIMEOUT,
];

const EXPECT: &[Key] = &[
    required("expect", SUBJECT, "Wait until an object or a collection is as described, and settled."),
    key("match", Object, "A pattern for the named object."),
    key("count", Integer, "How many objects there are."),
    key("names", List(&Text), "The exact set of names."),
    key("all", Object, "A pattern for every object. There must be at least one."),
    key("any", Object, "A pattern for at least one object."),
    key("cel", TEXTS, "CEL expressions over object or objects, vars, case and namespaces."),
    FOR,
    key("settle", Bool, "Require a settled controller. Default: true."),
    NAME,
    TIMEOUT,
];

const ABSENT: &[Key] = &[required("absent", SUBJECT, "Wait for a settled moment without it."), FOR, NAME, TIMEOUT];

const SNAPSHOT: &[Key] = &[
    required("snapshot", Text, "Settle, and compare objects with the snapshot of this name."),
    required("of", Either(&[RECORDED, List(&RECORDED)]), "The objects or calls to record."),
    KEEP,
    DROP,
    MASK,
    key("view", Either(&[Text, Named(&Either(&[List(&Text), Record(FIELDS)]))]), "Fields by kind, or a file of them."),
    key("generated", TEXTS, "Regular expressions for name suffixes that the controller draws itself."),
    NAME,
    TIMEOUT,
];

const UNCHANGED: &[Key] = &[
    required("unchanged", Either(&[SELECTS, List(&SELECTS)]), "Objects that must be as they were, or * for all."),
    required("since", Text, "The name of the earlier step at whose start they are read."),
    key("keep", TEXTS, "Compare only these field paths."),
    DROP,
    NAME,
    TIMEOUT,
];

const CAPTURE: &[Key] = &[
    required(
        "capture",
        SUBJECT,
        "Wait for a field of exactly one object, and remember it. $answer is the last write's answer.",
    ),
    required("path", Text, "The field's path."),
    required("as", Text, "The name under vars."),
    key("each", Bool, "Remember the field of every object, in a map by name."),
    NAME,
    TIMEOUT,
];

const EXEC: &[Key] = &[
    required("exec", List(&Text), "Run a program, with KUBECONFIG and NAMESPACE set. No shell is involved."),
    key("exitCode", Integer, "The code that it must exit with. Default: 0."),
    key("stdout", TEXT_PATTERN, "What it must print."),
    key("retry", Bool, "Run it again until it passes, within the timeout."),
    NAME,
    TIMEOUT,
];

const CONTROLLER: &[Key] = &[
    required(
        "controller",
        Choice(CONTROLLER_ACTIONS),
        "Stop, start or restart the operator, or switch to another build.",
    ),
    key("to", Text, "With switch: the target file of the other build. Default: back to the target's own."),
    key("of", Text, "Which of the target's controllers. Default: all."),
    key("exits", Record(EXITS), "The start must fail."),
    NAME,
    TIMEOUT,
];

const FAULT: &[Key] = &[
    required(
        "fault",
        Either(&[Record(REQUEST), Record(FAULTY_CALLS)]),
        "Fail the controller's next matching requests or calls.",
    ),
    RESPOND,
    TIMES,
    SKIP,
    FAULT_SUBRESOURCE,
    NAME,
    TIMEOUT,
];

const SETTLE: &[Key] =
    &[required("settle", Either(&[Record(SETTLING), Null]), "Wait until settled."), MAX_WRITES, NAME, TIMEOUT];

const ADVANCE: &[Key] =
    &[required("advance", Duration, "Move the controller's virtual clock by this much."), NAME, TIMEOUT];

const SIMULATE: &[Key] = &[
    required("simulate", SELECTS, "Say how these simulated Pods behave from now on, also those that are yet to come."),
    required("state", Choice(POD_STATES), "What becomes of them."),
    NAME,
    TIMEOUT,
];

const STUB: &[Key] =
    &[required("stub", Record(CALLS), "Answer these calls from now on."), REPLIES, AFTER, NAME, TIMEOUT];

const CLEAR: &[Key] = &[required("clear", Text, "End the standing fault of this name."), NAME, TIMEOUT];

const CHAINSAW: &[Key] = &[
    required("chainsaw", Object, "One of Chainsaw's operations, as towtank convert writes it."),
    key("when", Choice(WHEN), "The list of Chainsaw's step that it is in. Default: try."),
    NAME,
    TIMEOUT,
];

const INCLUDE: &[Key] =
    &[required("include", Text, "Run the steps of this file."), key("with", Named(&Any), "Values for its params.")];

pub(super) const SETTLING: &[Key] = &[MAX_WRITES];
pub(super) const FIELDS: &[Key] = &[KEEP, DROP, MASK];
pub(super) const EXITS: &[Key] = &[required("log", TEXT_PATTERN, "What its log must say.")];

pub(super) const SELECTOR: &[Key] = &[
    required("kind", Text, "The kind, in any way that kubectl takes it."),
    key("name", Text, "The object's name."),
    key("labels", Either(&[Text, Named(&Text)]), "Labels, or a label selector."),
    key("namespace", Text, "A namespace or its alias, or * for all. Default: the scenario's own."),
];

pub(super) const REJECTION: &[Key] =
    &[key("code", Integer, "The HTTP status code."), key("message", TEXT_PATTERN, "What the refusal must say.")];

pub(super) const USER: &[Key] =
    &[required("user", Text, "The user's name."), key("groups", List(&Text), "The user's groups.")];

pub(super) const OPERATION: &[Key] = &[
    required("op", Choice(OPERATIONS), "The operation."),
    required("path", Text, "A JSON pointer."),
    key("value", Any, "The value to add, put in place or test for."),
    key("from", Text, "A JSON pointer to move or copy from."),
];

pub(super) const REQUEST: &[Key] = &[
    required("verb", Choice(VERBS), "The request's verb."),
    required("kind", Text, "The kind, in any way that kubectl takes it."),
    key("name", Text, "The object's name."),
    key("namePrefix", Text, "The start of a generated name."),
    FAULT_SUBRESOURCE,
    RESPOND,
    TIMES,
    SKIP,
];

const TO: Key = required("calls", Text, "A stubbed service of the target, pods/exec or pods/log.");
const METHOD: Key = key("method", TEXT_PATTERN, "The HTTP method.");
const PATH: Key = key("path", TEXT_PATTERN, "The whole path, without the query.");
const QUERY: Key = key("query", Named(&TEXT_PATTERN), "Parameters that the query has.");
const HEADERS: Key = key("headers", Named(&TEXT_PATTERN), "Headers that the call has.");
const BODY: Key = key("body", Any, "A pattern for the body: JSON, a form or text.");
const POD: Key = key("pod", TEXT_PATTERN, "The Pod's name.");
const CONTAINER: Key = key("container", TEXT_PATTERN, "The container's name.");
const COMMAND: Key = key("command", TEXT_PATTERN, "A part of the command, whose words are joined by spaces.");
const STDIN: Key = key("stdin", TEXT_PATTERN, "A part of the command's input.");
const SINCE: Key = key("since", Text, "Only from the start of the earlier step with this name.");
const OF: Key = key("of", Text, "Which of the target's controllers. Default: all.");
const REPLIES: Key =
    required("respond", Either(&[ONE_REPLY, List(&ONE_REPLY)]), "An answer, or several in turn. The last one repeats.");
const AFTER: Key = key("after", Record(CALLS), "Answer only once such a call has succeeded.");

pub(super) const CALLS: &[Key] = &[TO, METHOD, PATH, QUERY, HEADERS, BODY, POD, CONTAINER, COMMAND, STDIN];
pub(super) const FAULTY_CALLS: &[Key] =
    &[TO, METHOD, PATH, QUERY, HEADERS, BODY, POD, CONTAINER, COMMAND, STDIN, RESPOND, TIMES, SKIP];
pub(super) const PAST_CALLS: &[Key] = &[
    TO,
    METHOD,
    PATH,
    QUERY,
    HEADERS,
    BODY,
    key("status", Integer, "The status code that it was answered with."),
    POD,
    CONTAINER,
    COMMAND,
    STDIN,
    SINCE,
];
pub(crate) const SERVICE_ANSWER: &[Key] = &[METHOD, PATH, QUERY, HEADERS, BODY, REPLIES, AFTER];

pub(super) const REPLY: &[Key] = &[
    key("status", Integer, "The HTTP status code. Default: 200."),
    key("headers", Named(&Text), "The answer's headers."),
    key("body", Either(&[Text, Any]), "Text, or a map or a list that is sent as JSON."),
    key("stdout", Either(&[Text, Any]), "What the command prints, or the Pod's log."),
    key("stderr", Text, "What the command prints as errors."),
    key("exitCode", Integer, "The command's exit code. Default: 0."),
    key("delay", Duration, "How long the answer takes."),
];

pub(super) const LOG: &[Key] = &[
    required("log", TEXT_PATTERN, "The controller's log lines with this text, or its JSON lines with these fields."),
    SINCE,
    OF,
];

pub(super) const METRIC: &[Key] = &[
    required("metric", Text, "A metric of the controller. Its value is the sum of the series with the labels."),
    key("labels", Named(&Text), "Labels that the series have."),
    key("since", Text, "Take the change from the start of the earlier step with this name."),
    OF,
];
