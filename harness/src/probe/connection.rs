//! Tells from a connection's counters whether its owner waits for an answer.
//!
//! Whoever sent last usually waits. But TLS 1.3 and HTTP/2 servers send on their own before they answer, and HTTP/2
//! clients acknowledge after the answer, and have several requests open. Where the counters fit both waiting and
//! being idle, the verdict is [`Waits::Perhaps`], which expires after [`DOUBT`].

use std::time::Duration;

use crate::settle::Ages;
use crate::settle::timing::DOUBT;

/// Two sends that are this close may be a protocol's own. The kernel's clock ticks every 1 to 10 ms.
const REACTION: Duration = Duration::from_millis(20);
/// No acknowledgement comes this late, even on a busy machine.
const LONG_AFTER: Duration = Duration::from_secs(1);
/// Control frames of HTTP/2 and WebSockets are no larger, with TLS around them.
const CONTROL_BYTES: u64 = 64;
/// Every handshake of TLS or HTTP/2 has sent this many segments with its first request, and within this time.
const HANDSHAKE: (u32, Duration) = (3, Duration::from_millis(500));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Waits {
    No,
    Perhaps,
    Yes,
}

/// The kernel's view of a TCP connection. Each time is how long ago it was.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tcp {
    /// It is connecting, or has sent what the peer has not acknowledged.
    pub(super) is_sending: bool,
    pub(super) has_unread: bool,
    pub(super) sent: Duration,
    pub(super) received: Option<Duration>,
    pub(super) acknowledged: Duration,
    pub(super) bytes_sent: u64,
    pub(super) segments_sent: u32,
    pub(super) segments_received: u32,
}

/// What else is known at a reading.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Circumstances {
    /// Since the connection was first seen. `None` if it was open when the controller had started.
    pub(super) age: Option<Duration>,
    pub(super) since_last_reading: Duration,
    pub(super) ages: Ages,
    /// An event loop or a thread of its own reads from it, so no thread shows whether an answer is awaited.
    pub(super) may_be_multiplexed: bool,
    /// A thread is blocked reading from it, and that is not its only job.
    pub(super) blocks_a_caller: bool,
}

impl Circumstances {
    fn is_new(&self) -> bool {
        self.age.is_some_and(|age| age <= DOUBT)
    }
}

/// One TCP connection, from reading to reading.
#[derive(Debug, Default)]
pub(super) struct TcpHistory {
    bytes_sent: Option<u64>,
    /// How long ago it last sent more than an acknowledgement, and whether that was surely a request.
    asked: Option<(Duration, bool)>,
    /// A slow answer came, and more was sent at once.
    is_chained: bool,
    was_waiting: bool,
    /// The segments that it had sent at the last reading, and when it last waited for nothing.
    segments_sent: u32,
    segments_when_idle: u32,
    /// The segments that it had received at the last reading, and at the last one before it sent.
    segments_received: u32,
    received_before_send: Option<u32>,
    /// It had sent by the end of start-up, and has never been answered: a stream of logs.
    is_one_way: bool,
    /// It began like HTTP/2, where an answer that has come says nothing of other requests.
    had_handshake: bool,
}

impl TcpHistory {
    /// What is open when the controller has started, such as a long poll, is no scenario's work.
    pub(super) fn at_start(tcp: &Tcp) -> Self {
        let is_one_way = tcp.bytes_sent > 0 && tcp.received.is_none();
        Self {
            bytes_sent: Some(tcp.bytes_sent),
            is_one_way,
            had_handshake: tcp.segments_sent >= HANDSHAKE.0,
            segments_sent: tcp.segments_sent,
            segments_when_idle: tcp.segments_sent,
            segments_received: tcp.segments_received,
            ..Self::default()
        }
    }

    pub(super) fn judge(&mut self, tcp: &Tcp, circumstances: &Circumstances) -> Waits {
        self.asked = self.asked.map(|(ago, is_request)| (ago + circumstances.since_last_reading, is_request));
        self.is_one_way &= tcp.received.is_none();
        self.had_handshake |=
            tcp.segments_sent >= HANDSHAKE.0 && circumstances.age.is_some_and(|age| age <= HANDSHAKE.1);
        let before = self.bytes_sent.replace(tcp.bytes_sent);
        if before != Some(tcp.bytes_sent) {
            self.received_before_send = Some(self.segments_received);
            self.note_send(tcp, before);
        }
        let waits = match self.asked.filter(|_| !self.is_one_way) {
            None => Waits::No,
            Some((ago, is_request)) => match self.order(tcp, is_request, circumstances) {
                Waits::Perhaps if circumstances.blocks_a_caller => Waits::Yes,
                Waits::Perhaps if ago > DOUBT => Waits::No,
                waits => waits,
            },
        };
        (self.segments_sent, self.segments_received) = (tcp.segments_sent, tcp.segments_received);
        if waits == Waits::No {
            (self.is_chained, self.segments_when_idle) = (false, tcp.segments_sent);
        }
        self.was_waiting = waits == Waits::Yes && !tcp.is_sending;
        // A request from long before this work is not for it, and has not held it up.
        if tcp.sent > circumstances.ages.reach() + REACTION { Waits::No } else { waits }
    }

    fn note_send(&mut self, tcp: &Tcp, before: Option<u64>) {
        let is_large = tcp.bytes_sent - before.unwrap_or(0) > CONTROL_BYTES;
        let after_receipt = tcp.received.map_or(Duration::MAX, |received| received.saturating_sub(tcp.sent));
        // An acknowledgement is one segment, and follows no request.
        let follows_another = self.was_waiting || tcp.segments_sent > self.segments_sent + 1;
        if is_large || after_receipt > REACTION || before.is_none() || follows_another {
            self.is_chained |= self.was_waiting;
            // At the first reading, the size says nothing of the last send.
            let is_deliberate = is_large && before.is_some() && after_receipt > REACTION;
            let is_request = after_receipt > LONG_AFTER || is_deliberate;
            // Nothing is asked by a connection on which the server is to speak first.
            self.asked = Some((tcp.sent, is_request && tcp.bytes_sent > 0));
        }
    }

    fn order(&self, tcp: &Tcp, is_request: bool, circumstances: &Circumstances) -> Waits {
        // The times may be equal. A server that answers acknowledges with the answer, and one that does not, later.
        let sent_last = self.received_before_send == Some(tcp.segments_received)
            || tcp
                .received
                .is_none_or(|received| received > tcp.sent || (received == tcp.sent && tcp.acknowledged < received));
        // After two sends, an answer within the same tick may be to the first.
        let is_tied = tcp.received == Some(tcp.sent) && tcp.segments_sent > self.segments_when_idle + 1;
        let was_answered_at_once = tcp.received.is_some_and(|received| tcp.sent <= received + REACTION);
        let may_be_handshake = circumstances.is_new() || circumstances.blocks_a_caller;
        // Bounded by the silence, so that a heartbeat does not renew the doubt for ever.
        let may_have_more_open = self.had_handshake
            && circumstances.may_be_multiplexed
            && circumstances.ages.silence <= DOUBT
            && tcp.sent <= circumstances.ages.work + REACTION;
        if tcp.is_sending || (sent_last && is_request) {
            Waits::Yes
        } else if sent_last
            || is_tied
            || tcp.has_unread
            || may_have_more_open
            || (was_answered_at_once && (self.is_chained || (may_be_handshake && tcp.segments_sent > 1)))
            || circumstances.blocks_a_caller
        {
            Waits::Perhaps
        } else {
            Waits::No
        }
    }
}

/// What can be seen of a Unix socket: the kernel keeps no times for one.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Unix {
    /// The peer has not read all that it was sent.
    pub(super) is_sending: bool,
    /// Whether the last `read` or `write` that was seen on it was a write, and how long ago that was.
    pub(super) last_call: Option<(bool, Duration)>,
    /// How long ago the process at the other end ran, where nothing better shows that it was asked.
    pub(super) peer_ran: Option<Duration>,
    /// For how long a thread has been blocked reading from it.
    pub(super) blocked: Option<Duration>,
}

pub(super) fn judge_unix(unix: &Unix, circumstances: &Circumstances) -> Waits {
    let is_this_work = |ago: Duration| ago <= circumstances.ages.reach() + REACTION;
    let may_have_been_asked =
        circumstances.ages.silence <= DOUBT && unix.peer_ran.is_some_and(|ago| ago <= circumstances.ages.work);
    match (unix.blocked, unix.last_call) {
        _ if unix.is_sending => Waits::Yes,
        (Some(blocked), _) if circumstances.blocks_a_caller && is_this_work(blocked) => Waits::Yes,
        (Some(blocked), _) if blocked <= DOUBT => Waits::Perhaps,
        (_, Some((true, ago))) if ago <= DOUBT => Waits::Perhaps,
        (_, None) if circumstances.is_new() || may_have_been_asked => Waits::Perhaps,
        _ => Waits::No,
    }
}

#[cfg(test)]
mod tests {
    use super::Waits::{No, Perhaps, Yes};
    use super::*;

    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    /// When it sent and how much, when it received, and when it was last acknowledged, in milliseconds from its start.
    type Traffic = (&'static [(u64, u64)], &'static [u64], u64);

    /// The verdict at `now`, after a reading every 10 ms from `first`.
    fn judged((sends, receipts, acknowledged): Traffic, first: u64, now: u64) -> Waits {
        let (mut history, mut waits) = (TcpHistory::default(), No);
        for time in (first..=now).step_by(10) {
            let sends: Vec<_> = sends.iter().filter(|(at, _)| *at <= time).collect();
            let received = receipts.iter().rfind(|at| **at <= time);
            let sent = sends.last().map_or(0, |(at, _)| *at);
            let tcp = Tcp {
                sent: ms(time - sent),
                received: received.map(|at| ms(time - at)),
                acknowledged: ms(time - if acknowledged <= time { acknowledged.max(sent) } else { sent }),
                bytes_sent: sends.iter().map(|(_, bytes)| bytes).sum(),
                segments_sent: sends.len().try_into().unwrap(),
                segments_received: receipts.iter().filter(|at| **at <= time).count().try_into().unwrap(),
                ..Tcp::default()
            };
            let (age, since_last_reading) = (Some(ms(time - first)), ms(10));
            waits = history.judge(
                &tcp,
                &Circumstances {
                    age,
                    since_last_reading,
                    ages: Ages { work: ms(time), ..Ages::default() },
                    ..Default::default()
                },
            );
        }
        waits
    }

    #[rstest::rstest]
    #[case::unanswered((&[(0, 90)][..], &[][..], 0), 9000, Yes)]
    #[case::answered_late((&[(0, 90)][..], &[400][..], 400), 410, No)]
    #[case::answered_at_once((&[(0, 90)][..], &[0][..], 0), 20, No)]
    #[case::a_quick_call_on_an_old_connection((&[(0, 90), (5000, 90)][..], &[0, 5000][..], 5000), 5020, No)]
    #[case::a_slow_call_on_an_old_connection((&[(0, 90), (5000, 9)][..], &[0][..], 5040), 9900, Yes)]
    #[case::a_slow_call_right_after_a_quick_one((&[(0, 90), (5000, 90), (5000, 90)][..], &[0, 5000][..], 5040), 5200, Perhaps)]
    #[case::a_slow_call_right_after_a_slow_one((&[(0, 90), (5000, 90)][..], &[5000][..], 5000), 5200, Perhaps)]
    #[case::and_its_answer((&[(0, 90), (5000, 90)][..], &[5000, 5400][..], 5400), 5410, No)]
    #[case::a_slow_call_after_one_that_was_only_doubted((&[(0, 90), (5000, 90), (5000, 90), (5100, 90)][..], &[0, 5000, 5100][..], 5100), 5300, Perhaps)]
    #[case::two_calls_between_readings((&[(0, 90), (5001, 9), (5005, 9)][..], &[0, 5005][..], 5005), 5200, Perhaps)]
    #[case::a_small_call_right_after_a_slow_one((&[(0, 90), (5000, 9)][..], &[5000][..], 5000), 5200, Perhaps)]
    #[case::a_tls_ticket_before_the_answer((&[(0, 500), (4, 200)][..], &[4, 8][..], 8), 2000, Perhaps)]
    #[case::or_it_was_the_answer((&[(0, 500), (4, 200)][..], &[4, 8][..], 8), 3100, No)]
    #[case::pongs((&[(0, 90), (5004, 30), (6004, 30)][..], &[0, 5000, 6000][..], 6044), 6100, No)]
    #[case::the_server_speaks_first((&[][..], &[][..], 0), 400, Perhaps)]
    #[case::a_pool_that_never_used_it((&[][..], &[][..], 0), 3100, No)]
    fn a_tcp_connection(#[case] traffic: Traffic, #[case] now: u64, #[case] waits: Waits) {
        assert_eq!(judged(traffic, 10, now), waits);
    }

    /// All three are within one tick of the kernel's clock, and the send is acknowledged at once.
    #[test]
    fn a_reading_may_fall_between_an_answer_and_the_next_call() {
        let answered = Tcp {
            sent: ms(100),
            received: Some(ms(0)),
            bytes_sent: 90,
            segments_sent: 1,
            segments_received: 1,
            ..Tcp::default()
        };
        let asked_again = Tcp {
            sent: ms(10),
            received: Some(ms(10)),
            acknowledged: ms(10),
            bytes_sent: 180,
            segments_sent: 2,
            ..answered
        };
        let (mut history, circumstances) = (TcpHistory::at_start(&Tcp::default()), Circumstances::default());
        assert_eq!([answered, asked_again].map(|tcp| history.judge(&tcp, &circumstances)), [No, Perhaps]);
    }

    /// The connection is from start-up. It has sent 400 ms ago, and received since.
    #[rstest::rstest]
    #[case::http_2(5, true, (500, 400), Perhaps)]
    #[case::plain_http(1, true, (500, 400), No)]
    #[case::a_blocking_client(5, false, (500, 400), No)]
    #[case::not_used_for_this_work(5, true, (100, 100), No)]
    #[case::a_heartbeat(5, true, (3100, 3100), No)]
    fn an_answer_may_be_to_another_request(
        #[case] segments_sent: u32,
        #[case] may_be_multiplexed: bool,
        #[case] (work_age, silence): (u64, u64),
        #[case] waits: Waits,
    ) {
        let before = Tcp { segments_sent, bytes_sent: 900, received: Some(ms(300)), ..Tcp::default() };
        let now =
            Tcp { segments_sent: segments_sent + 1, segments_received: 1, bytes_sent: 1800, sent: ms(400), ..before };
        let circumstances = Circumstances {
            ages: Ages { work: ms(work_age), silence: ms(silence) },
            may_be_multiplexed,
            ..Default::default()
        };
        assert_eq!(TcpHistory::at_start(&before).judge(&now, &circumstances), waits);
    }

    #[test]
    fn a_long_poll_and_a_stream_of_logs_from_start_up_are_no_work() {
        let circumstances =
            Circumstances { ages: Ages { work: ms(500), ..Ages::default() }, ..Circumstances::default() };
        let poll = Tcp { bytes_sent: 90, received: Some(ms(2000)), ..Tcp::default() };
        assert_eq!(TcpHistory::at_start(&poll).judge(&poll, &circumstances), No);
        let logs = Tcp { bytes_sent: 90, ..Tcp::default() };
        assert_eq!(TcpHistory::at_start(&logs).judge(&Tcp { bytes_sent: 900, ..logs }, &circumstances), No);
    }

    #[rstest::rstest]
    #[case::it_ran_during_this_work(300, 400, Perhaps)]
    #[case::it_ran_before(500, 400, No)]
    #[case::it_always_runs(0, 3100, No)]
    fn a_unix_peer(#[case] ran: u64, #[case] work_age: u64, #[case] waits: Waits) {
        let unix = Unix { peer_ran: Some(ms(ran)), ..Unix::default() };
        assert_eq!(
            judge_unix(
                &unix,
                &Circumstances { ages: Ages { work: ms(work_age), silence: ms(work_age) }, ..Default::default() }
            ),
            waits
        );
    }

    #[rstest::rstest]
    #[case::unread_by_the_peer(Unix { is_sending: true, ..Unix::default() }, None, false, Yes)]
    #[case::a_caller_waits(Unix { blocked: Some(ms(8000)), ..Unix::default() }, None, true, Yes)]
    #[case::perhaps_a_reader_thread(Unix { blocked: Some(ms(400)), ..Unix::default() }, None, false, Perhaps)]
    #[case::a_reader_thread(Unix { blocked: Some(ms(8000)), ..Unix::default() }, None, false, No)]
    #[case::wrote_last(Unix { last_call: Some((true, ms(400))), ..Unix::default() }, None, false, Perhaps)]
    #[case::read_last(Unix { last_call: Some((false, ms(10))), ..Unix::default() }, Some(400), false, No)]
    #[case::just_opened(Unix::default(), Some(400), false, Perhaps)]
    #[case::kept_alive(Unix::default(), Some(4000), false, No)]
    fn a_unix_socket(
        #[case] unix: Unix,
        #[case] age: Option<u64>,
        #[case] blocks_a_caller: bool,
        #[case] waits: Waits,
    ) {
        let circumstances = Circumstances {
            age: age.map(ms),
            ages: Ages { work: ms(9000), ..Ages::default() },
            blocks_a_caller,
            ..Default::default()
        };
        assert_eq!(judge_unix(&unix, &circumstances), waits);
    }
}
