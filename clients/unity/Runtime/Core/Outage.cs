using System;

namespace Sightgrid
{
    internal enum OutageStage { Dialing, LoggingIn, Joining }

    /// <summary>
    /// The time from giving up one link, by a drop or a transfer, until the next takes requests. In seconds.
    /// </summary>
    internal sealed class Outage
    {
        // A cluster frees a dead node's players within seconds, and long waits at each address would add up.
        private const double FirstWait = 0.1, MaxWait = 4, MaxWaitInCluster = 1;

        // Mono's own seed is the time, which clients that drop together would share.
        private readonly Random jitter = new(Guid.NewGuid().GetHashCode());
        private double wait = FirstWait;

        internal Outage(double deadline, string origin, uint? lastSentId)
        {
            Deadline = deadline;
            Origin = origin;
            LastSentId = lastSentId;
        }

        internal double Deadline { get; }

        /// <summary>The address of the link that was given up.</summary>
        internal string Origin { get; }

        /// <summary>Null if no unanswered request can have taken effect, as after a transfer.</summary>
        internal uint? LastSentId { get; }

        internal double NextAttemptAt { get; private set; }

        /// <summary>Null while nothing has failed, and the game has been told nothing.</summary>
        internal DisconnectedException Cause { get; private set; }

        internal OutageStage Stage { get; set; }
        internal bool EventsLost { get; set; }

        /// <summary>The session's node has died, so nothing in the view is to be kept.</summary>
        internal bool IsFresh { get; set; }

        /// <summary>The game's request that a transfer answered.</summary>
        internal Protocol.ClientMessage Join { get; set; }

        /// <summary>Transfers followed since the last failure.</summary>
        internal int Hops { get; set; }

        internal void BackOff(DisconnectedException cause, double now, bool isCluster)
        {
            Cause = cause;
            Hops = 0;
            NextAttemptAt = now + wait * (1 + jitter.NextDouble()) / 2;
            wait = Math.Min(wait * 2, isCluster ? MaxWaitInCluster : MaxWait);
        }
    }
}
