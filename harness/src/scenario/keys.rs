//! Every key of a scenario file.

use crate::yaml::Shape::{Any, Bool, Choice, Duration, Either, Integer, List, Named, Null, Object, Record, Text};
use crate::yaml::{Key, Shape, key, required};

pub(super) const POD_STATES: &[&str] = &["ready", "unready", "failed"];
pub(super) const PROPAGATIONS: &[&str] = &["Background", "Foreground", "Orphan", "background", "foreground", "orphan"];
pub(super) const CONTROLLER_ACTIONS: &[&str] = &["stop", "start", "restart", "switch"];
pub(crate) const VERBS: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
pub(super) const RESPONSES: &[&str] = &["lost", "crash", "missed", "late", "stale"];
pub(super) const WHEN: &[&str] = &["try", "catch", "finally", "cleanup"];
pub(super) const ALWAYS: &str = "always";
pub(super) const OPERATIONS: &[&str] = &["add", "remove", "replace", "move", "copy", "test"];

pub(super) const SCENARIO: &[Key] = &[
    key("description", Text, "What the scenario shows."),
    key(
        "behaviour",
        Text,
        "The feature that it tests. The scenario is left out if the target's claims lack this name.",
    ),
    key("tags", List(&Text), "Labels for --tag and --skip-tag."),
    key(
        "namespaces",
        List(&Text),
        "More namespaces to create for this scenario. Each name is an alias for a generated one.",
    ),
    key("settings", Named(&Text), "The target's settings that this scenario changes."),
    key("serial", Bool, "Run it while no other scenario runs. By default towtank decides from its steps."),
    key("allowFinalizers", List(&Text), "Finalizers that the controller need not remove during clean-up."),
    key(
        "unwatched",
        Bool,
        "The controller is not meant to see what the steps write, so checks such as absent do not require it.",
    ),
    key("timeout", Duration, "How long each step may wait without progress."),
    key("clockStep", Duration, "How far the virtual clock moves at a time during advance and for."),
    key(
        "retryWindow",
        Duration,
        "When a check does not hold, move the virtual clock by up to this much so that retries happen.",
    ),
    key(
        "cases",
        Named(&Named(&Any)),
        "A table of values, with a name for each row. The scenario runs once for each row.",
    ),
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

const NAME: Key = key("name", Text, "A name for reports, and for later steps to refer to.");
const TIMEOUT: Key = key("timeout", Duration, "How long this step may wait without progress.");
const MANAGER: Key = key("manager", Text, "The field manager.");
const SUBRESOURCE: Key = key("subresource", Text, "Write through this subresource, such as status or scale.");
const REJECTED: Key = key("rejected", Record(REJECTION), "The server must refuse the write.");
const WARNS: Key = key("warns", TEXT_PATTERN, "A warning that the server must send.");
const ANSWER: Key = key("answer", Object, "Fields that the object returned by the API server must have.");
const AS: Key = key("as", Either(&[Text, Record(USER)]), "Write as this user.");
const FOR: Key = key("for", Duration, "Once the check is true, it must stay true for this long.");
const KEEP: Key = key("keep", TEXTS, "Record only these field paths.");
const DROP: Key = key("drop", TEXTS, "Leave out these field paths.");
const MASK: Key = key("mask", TEXTS, "Record that these fields are there and their shape, but not their values.");
const RESPOND: Key = key(
    "respond",
    Either(&[Integer, Choice(RESPONSES)]),
    "A status code to refuse with; lost drops the answer; crash kills the controller; missed, late and stale make its cache lag.",
);
const TIMES: Key = key(
    "times",
    Either(&[Integer, Choice(&[ALWAYS])]),
    "How many requests to fail, or always until a clear step. Default: 1.",
);
const SKIP: Key = key("skip", Integer, "How many matching requests to let through first. Default: 0.");
const FAULT_SUBRESOURCE: Key = key("subresource", Text, "The request's subresource.");
const MAX_WRITES: Key =
    key("maxWrites", Integer, "The most writes that the controller may have made since the last settle step.");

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
    key("propagation", Choice(PROPAGATIONS), "How the objects that they own are deleted. Default: Background."),
    key("wait", Bool, "Wait until they are gone. Default: true."),
    REJECTED,
    WARNS,
    ANSWER,
    AS,
    NAME,
    TIMEOUT,
];

const EXPECT: &[Key] = &[
    required("expect", SUBJECT, "Wait until the controller has finished and these objects are as described."),
    key("match", Object, "Fields that the named object must have."),
    key("count", Integer, "How many objects there are."),
    key("names", List(&Text), "The exact set of names."),
    key("all", Object, "Fields that every object must have. There must be at least one object."),
    key("any", Object, "Fields that at least one object must have."),
    key("cel", TEXTS, "CEL expressions over object or objects, vars, case and namespaces."),
    FOR,
    key(
        "settle",
        Bool,
        "With false, do not wait for the controller to finish, and accept a passing state. Default: true.",
    ),
    NAME,
    TIMEOUT,
];

const ABSENT: &[Key] = &[
    required("absent", SUBJECT, "Wait until the controller has finished and this selector finds nothing."),
    FOR,
    NAME,
    TIMEOUT,
];

const SNAPSHOT: &[Key] = &[
    required(
        "snapshot",
        Text,
        "Wait until the controller has finished, and compare objects with the stored snapshot of this name.",
    ),
    required("of", Either(&[RECORDED, List(&RECORDED)]), "The objects or calls to record."),
    KEEP,
    DROP,
    MASK,
    key(
        "view",
        Either(&[Text, Named(&Either(&[List(&Text), Record(FIELDS)]))]),
        "keep, drop and mask for each kind, or the path of a file that holds them.",
    ),
    key("generated", TEXTS, "Regular expressions for the random suffixes that the controller adds to names."),
    key("anyOrder", Bool, "Record every list sorted, so that the order of its items does not count."),
    NAME,
    TIMEOUT,
];

const UNCHANGED: &[Key] = &[
    required(
        "unchanged",
        Either(&[SELECTS, List(&SELECTS)]),
        "Objects that must not have changed since an earlier step, or * for all.",
    ),
    required("since", Text, "The name of an earlier step. The objects must be as they were when it began."),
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
    required("as", Text, "The name by which later steps refer to the value, after vars and a dot."),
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

const SETTLE: &[Key] = &[
    required(
        "settle",
        Either(&[Record(SETTLING), Null]),
        "Wait until the controller has finished reacting to the earlier steps.",
    ),
    MAX_WRITES,
    NAME,
    TIMEOUT,
];

const ADVANCE: &[Key] =
    &[required("advance", Duration, "Move the controller's virtual clock by this much."), NAME, TIMEOUT];

const SIMULATE: &[Key] = &[
    required(
        "simulate",
        SELECTS,
        "Set the state of the simulated Pods that this selects, including ones created later.",
    ),
    required("state", Choice(POD_STATES), "The state to give the Pods."),
    NAME,
    TIMEOUT,
];

const STUB: &[Key] =
    &[required("stub", Record(CALLS), "Answer these calls from now on."), REPLIES, AFTER, NAME, TIMEOUT];

const CLEAR: &[Key] =
    &[required("clear", Text, "End the fault with times: always whose step has this name."), NAME, TIMEOUT];

const CHAINSAW: &[Key] = &[
    required("chainsaw", Object, "One of Chainsaw's operations, as towtank convert writes it."),
    key("when", Choice(WHEN), "Which list of the Chainsaw step the operation was in. Default: try."),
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
    key("namePrefix", Text, "Only objects whose names start with this."),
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
