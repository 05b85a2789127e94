//! Why a scenario is not settled.

use std::fmt;

use crate::api::Key;

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux gives evidence"))]
pub(crate) enum Reason {
    /// A request to the API server, as text.
    Request(String),
    /// A call to a stub, as text.
    Call(String),
    WebhookCall(Key),
    StepWrite,

    /// An event about the object has not yet been passed to the controller.
    Undelivered(Key),
    /// The harness's own watch has not caught up with a write.
    WatchLags {
        resource: String,
        is_stalled: bool,
        error: Option<String>,
    },
    Restarting,
    /// The controller has closed its last watch.
    NotWatching,

    Running {
        thread: String,
        pid: i32,
    },
    Stopped {
        thread: String,
        pid: i32,
    },
    Child {
        command: String,
        name: String,
        pid: i32,
    },
    /// `request` tells one request on a connection from the next.
    Socket {
        peer: String,
        request: u64,
    },
    Unread {
        bytes: u32,
    },
    Queue {
        name: String,
        depth: u64,
        workers: u64,
    },
    MetricsUnanswered,
    /// Time cannot be skipped while the tap has a request in hand, even one that is no work.
    TapAtWork,
    Unstoppable,

    Deletion(Key),
    Collector(Key),
    Workload(Key),
    RetryAfterFault,
    WithheldEvents,
    PausedLoop,
    /// Nothing but the quiet window.
    Window,
}

impl Reason {
    /// Whether a scenario that waits for this uses up its timeout. What a fault causes is the scenario's own wish.
    pub(super) fn costs_time(&self) -> bool {
        !matches!(self, Self::RetryAfterFault | Self::WithheldEvents)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(request) => write!(f, "the API server has not answered `{request}`"),
            Self::Call(call) => write!(f, "the stub's `delay` for `{call}` is not over"),
            Self::WebhookCall(key) => write!(f, "the controller's webhook has not answered about {key}"),
            Self::StepWrite => f.write_str("a step's write has not been answered"),
            Self::Undelivered(key) => write!(f, "the event about {key} has not reached the controller"),
            Self::WatchLags { resource, error, .. } => {
                write!(f, "towtank's own watch of {resource} has not caught up")?;
                error.iter().try_for_each(|error| write!(f, " ({error})"))
            }
            Self::Restarting => f.write_str("the controller is being restarted"),
            Self::NotWatching => f.write_str("the controller has closed all of its watches"),
            Self::Running { thread, pid } => write!(f, "the thread `{thread}` of process {pid} is running"),
            Self::Stopped { thread, pid } => write!(f, "the thread `{thread}` of process {pid} is stopped"),
            Self::Child { command, name, pid } => write!(
                f,
                "its child `{command}` (process {pid}) is alive; if that is meant to stay, list \
                 `{{process: {name}}}` under `controller.ignore`"
            ),
            Self::Socket { peer, .. } => write!(
                f,
                "its request to {peer} has no answer; if none is expected, list `{{address: \"{peer}\"}}` under \
                 `controller.ignore`"
            ),
            Self::Unread { bytes } => write!(f, "it has not read {bytes} bytes that the API server sent it"),
            Self::Queue { name, depth, workers } => {
                write!(f, "its metrics show work in the queue `{name}` ({workers} being reconciled, {depth} waiting)")
            }
            Self::MetricsUnanswered => f.write_str("its metrics endpoint does not answer"),
            Self::TapAtWork => f.write_str("its clock cannot be moved, as it always has a request in flight"),
            Self::Unstoppable => f.write_str("its clock cannot be moved, as one of its threads cannot be stopped"),
            Self::Deletion(key) => write!(f, "{key} was deleted but is still there"),
            Self::Collector(key) => write!(f, "the garbage collector has not finished with {key}"),
            Self::Workload(key) => write!(f, "the simulated workload {key} is not ready yet"),
            Self::RetryAfterFault => {
                f.write_str("the controller has not yet retried the request that the fault failed")
            }
            Self::WithheldEvents => f.write_str("a fault is withholding events"),
            Self::PausedLoop => {
                f.write_str("the controller has written one object repeatedly, and may be about to do so again")
            }
            Self::Window => f.write_str("the controller has not been idle for long enough"),
        }
    }
}
