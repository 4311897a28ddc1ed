using System;
using System.Diagnostics;
using System.Threading.Tasks;

namespace Sightgrid
{
    /// <summary>
    /// One player's connection to a server or a cluster. Call <see cref="Poll"/> every frame: events are raised and
    /// tasks end inside it, on its thread. Use a client from one thread at a time.
    /// </summary>
    public sealed partial class Client : IDisposable
    {
        private const double PingInterval = 2, SettlingPingInterval = 0.25;

        private readonly ClientOptions options;
        private readonly Func<double> readClock;
        private readonly double createdAt;
        private readonly Callbacks callbacks = new();
        private readonly PendingRequests requests;
        private readonly ZoneClock clock = new();
        private readonly Protocol.ClientMessage ping = new() { Ping = new() };
        private Protocol.ServerMessage incoming = new();
        private byte[] outgoing = new byte[256];

        private ITransport transport;
        private TaskCompletionSource<bool> connecting;
        private DisconnectedException ended = new(DisconnectReason.Closed, "not connected: await Connect first");
        private double nextPingAt, giveUpAt;
        private long bytesReceived;

        public Client(ClientOptions options = null)
        {
            this.options = (options ?? new ClientOptions()).Checked();
            readClock = this.options.Clock ?? (() => (double)Stopwatch.GetTimestamp() / Stopwatch.Frequency);
            createdAt = readClock();
            requests = new PendingRequests(callbacks);
            Others = new EntityCollection(others);
            events = new(callbacks, Warn);
            components = new(callbacks, Warn);
            zoneComponents = new(callbacks, Warn);
        }

        /// <summary>A connection that was open has ended for good, for any reason.</summary>
        public event Action<DisconnectedException> Disconnected;

        /// <summary>
        /// Something went wrong that no task reports: a <see cref="RefusedException"/>, as for a transfer that failed,
        /// or a <see cref="FormatException"/> for a game message that does not parse.
        /// </summary>
        public event Action<Exception> Warned;

        /// <summary>Stays true while the client is reconnecting.</summary>
        public bool IsConnected => connecting == null && (transport != null || outage != null);

        /// <summary>Smoothed, in seconds. Zero until the first ping is answered.</summary>
        public double RoundTripTime => clock.RoundTripTime;

        private double Now => readClock() - createdAt;

        /// <summary>
        /// Logs out without waiting, ends the connection and fails what awaits it. The client can connect again.
        /// </summary>
        public void Close()
        {
            End(new DisconnectedException(DisconnectReason.Closed, "the client was closed"));
            if (callbacks.IsRunning) return;
            callbacks.Run();
            callbacks.ThrowFaults();
        }

        void IDisposable.Dispose() => Close();

        /// <summary>
        /// Does all that is due, and never blocks. What a handler throws is thrown from here at the end.
        /// </summary>
        public void Poll()
        {
            if (callbacks.IsRunning)
                throw new InvalidOperationException("Poll was called from inside one of the client's own callbacks.");
            callbacks.Run();
            try
            {
                if (transport != null) Exchange(transport);
                else clock.Advance(Now);
                Redial();
            }
            catch (DisconnectedException error)
            {
                Drop(error);
            }
            TendMatch();
            callbacks.Run();
            callbacks.ThrowFaults();
        }

        // Reads before it judges any deadline, so that a long frame does not time out what has already arrived.
        private void Exchange(ITransport polled)
        {
            polled.Poll();
            double now = Now;
            clock.Advance(now);
            if (connecting != null || outage?.Stage == OutageStage.Dialing)
            {
                if (polled.IsOpen) Open(now);
                else if (now < giveUpAt) return;
                else throw new DisconnectedException(DisconnectReason.Unreachable,
                    "the server did not accept the connection in time");
            }
            if (polled is ICountsBytes counter && counter.BytesReceived != bytesReceived)
            {
                bytesReceived = counter.BytesReceived;
                giveUpAt = double.PositiveInfinity;
            }
            // A callback may close this transport, or put another in its place.
            while (transport == polled && polled.TryReceive(out ArraySegment<byte> bytes))
            {
                giveUpAt = double.PositiveInfinity;
                try { incoming.ReadFrom(bytes.Array, bytes.Offset, bytes.Count); }
                catch (FormatException error) { throw DisconnectedException.Broken(error.Message); }
                Handle(incoming, now);
                callbacks.Run();
            }
            if (transport != polled) return;
            if (now >= giveUpAt)
                throw new DisconnectedException(DisconnectReason.Lost, "the server has stopped answering");
            requests.Expire(now);
            SendDueMove(now);
            SendDueRepeat(now);
            if (now >= nextPingAt) Send(NextPing(now));
        }

        private Protocol.ClientMessage NextPing(double now)
        {
            // In a still world, only a pong tells a resumed view that nothing more is coming.
            nextPingAt = now + (view?.IsSettling == true ? SettlingPingInterval : PingInterval);
            giveUpAt = Math.Min(giveUpAt, now + SilenceAllowed);
            ping.Ping.ClientTimeMs = (ulong)(now * 1000);
            return ping;
        }

        private void Send(Protocol.ClientMessage message)
        {
            if (TrySend(message) is { } error) Drop(error);
        }

        private DisconnectedException TrySend(Protocol.ClientMessage message)
        {
            if (message == null || transport == null) return null;
            int size = message.CalculateSize();
            if (size > outgoing.Length) outgoing = new byte[size];
            try { transport.Send(new ArraySegment<byte>(outgoing, 0, message.WriteTo(outgoing, 0))); }
            catch (DisconnectedException error) { return error; }
            return null;
        }

        private void End(DisconnectedException error)
        {
            if (transport == null && outage == null) return;
            // An end of this side's choosing must not leave the player standing there, with its name taken.
            if (mayLinger && error.Reason < 0 && transport != null && outage?.Stage != OutageStage.Dialing)
            {
                if (leaving.IsCompleted && outage == null) TrySend(pacer?.Take(Now, isUrgent: true));
                TrySend(new() { Logout = new() });
            }
            transport?.Dispose();
            TaskCompletionSource<bool> unopened = connecting;
            (transport, connecting, ended, Session, Zone) = (null, null, error, null, null);
            (token, outage, repeat, repeatUntil, mayLinger, isInTransit) = (null, null, null, 0, false, false);
            // Its lists have grown to fit the largest message so far.
            incoming = new();
            LeaveZone();
            requests.FailAll(error);
            FailMatch(error);
            if (unopened != null) callbacks.Add(() => unopened.SetException(error));
            else callbacks.Add(() => Disconnected?.Invoke(error));
        }

        private void Warn(Exception problem) => callbacks.Add(() => Warned?.Invoke(problem));
    }
}
