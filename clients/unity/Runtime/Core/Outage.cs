using System;

namespace Sightgrid
{
    internal enum OutageStage { Dialing, LoggingIn, Joining }

    /// <summary>The attempts to resume, from a drop until one succeeds. Times are in seconds.</summary>
    internal sealed class Outage
    {
        private const double FirstWait = 0.1, LongestWait = 4;

        // Mono's own seed is the time, which clients that drop together would share.
        private readonly Random jitter = new(Guid.NewGuid().GetHashCode());
        private double wait = FirstWait;

        internal Outage(double deadline) => Deadline = deadline;

        internal double Deadline { get; }
        internal double NextAttemptAt { get; private set; }
        internal DisconnectedException Cause { get; private set; }
        internal OutageStage Stage { get; set; }
        internal bool EventsLost { get; set; }

        internal void BackOff(DisconnectedException cause, double now)
        {
            (Cause, NextAttemptAt) = (cause, now + wait * (1 + jitter.NextDouble()) / 2);
            wait = Math.Min(wait * 2, LongestWait);
        }
    }
}
