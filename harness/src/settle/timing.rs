//! Every length of time that settling depends on.

use std::time::Duration;

/// How often the controller is sampled.
pub(crate) const TICK: Duration = Duration::from_millis(10);
/// If the harness itself was starved, a request may be waiting unread. So a late tick counts for no more than this.
pub(super) const LONGEST_TICK: Duration = Duration::from_millis(15);

/// How long the controller must be idle. A timer that is shorter than this cannot cause a false pass.
pub(super) const WINDOW: Duration = Duration::from_millis(150);
/// How long it must have been idle, in all, since it opened a new watch. client-go looks every 100 ms whether a cache
/// has been filled, and controller-runtime starts its workers only after two such waits.
pub(super) const CACHE_SYNC: Duration = Duration::from_millis(400);
/// With only watches to go by, a controller's reads are silence too.
pub(crate) const UNTAPPED_WINDOW: Duration = Duration::from_millis(500);
/// The idle time after an inspection. A request that was sent just before it arrives within this.
pub(super) const CONFIRMATION: Duration = Duration::from_millis(15);
/// A longer pause is a timer, not a gap within a burst.
pub(super) const LONGEST_GAP: Duration = Duration::from_secs(1);
/// How long a gap stretches the window.
pub(super) const GAP_MEMORY: Duration = Duration::from_secs(20);

/// How long a scenario waits before other scenarios' writes are held back for it. Until then they share its window.
pub(super) const FAIR_WAIT: Duration = Duration::from_millis(400);
/// Work that belongs to no scenario may be on behalf of any. It costs them time once none has made progress for this long.
pub(super) const SHARED_WORK: Duration = Duration::from_secs(1);
/// A controller at work gets this long to make progress, however short the step's timeout: on a busy machine a verdict
/// comes late rather than wrong.
pub(crate) const LEAST_PATIENCE: Duration = Duration::from_secs(10);
/// Progress starts a timeout again, so work that never ends is cut off after this many of them.
pub(super) const MOST_TIMEOUTS: u32 = 6;

/// How long something is waited for that may be work, and may be idle.
pub(crate) const DOUBT: Duration = Duration::from_secs(3);
/// The controller's retry timer is invisible. After a fault, or in a suspected loop, its next write is awaited this long.
pub(crate) const RETRY_WAIT: Duration = Duration::from_millis(1200);
/// The retry of a request that failed for a long time is awaited this long in real time.
pub(crate) const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(30);
/// A write that has been refused for this long is retried by a timer, if not too often.
pub(crate) const BACK_OFF: Duration = Duration::from_secs(2);

/// The harness's own watches lag now and then. If one stops for this long, it costs the scenarios time.
pub(crate) const WATCH_STALL: Duration = Duration::from_secs(2);
/// A watch that the controller has closed, and does not reopen within this although it is owed events, was given up.
pub(crate) const WATCH_GIVEN_UP: Duration = Duration::from_secs(2);
/// How long an event may take to be delivered, and a controller to open any watch again.
pub(crate) const DELIVERY: Duration = Duration::from_secs(10);

/// How far a virtual clock looks ahead, unless the target says. Many operators retry after 5 s.
pub(crate) const LOOK_AHEAD: Duration = Duration::from_secs(6);
/// A look-ahead goes from timer to timer for this long, and then in steps that double.
pub(crate) const FIRST_LOOK: Duration = Duration::from_millis(100);
/// No step is shorter.
pub(super) const LEAST_STEP: Duration = Duration::from_millis(5);
/// An advance goes from timer to timer so many times.
pub(super) const EXACT_STEPS: u32 = 64;
/// A later step is at most this part of the time that has been advanced, and that part of the whole.
pub(super) const PART_OF_ELAPSED: u32 = 3;
pub(super) const PART_OF_WHOLE: u32 = 24;
/// After progress, steps begin again at this part of their length, until there have been so many shorter ones.
pub(super) const FIRST_STEP_PART: u32 = 16;
pub(super) const SHORTER_STEPS: u32 = 16;
