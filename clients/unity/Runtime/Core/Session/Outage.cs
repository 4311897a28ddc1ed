using System;

namespace Sightgrid
{
    /// <summary>
    /// The time during which no link takes requests: at first, after a drop, and on the way to another node.
    /// </summary>
    internal sealed class Outage
    {
        internal Outage(double deadline, string origin)
        {
            Deadline = deadline;
            Origin = origin;
        }

        /// <summary>The session ends if the outage lasts until this time.</summary>
        internal double Deadline { get; }

        /// <summary>The address of the link that was given up.</summary>
        internal string Origin { get; }

        internal double NextDialAt { get; set; }

        /// <summary>
        /// The latest failure. It is null while nothing has failed, and the game has been told nothing.
        /// </summary>
        internal DisconnectedException Cause { get; set; }

        /// <summary>The first view that the player had during the outage. If that goes, its events are lost.</summary>
        internal View ViewToKeep { get; set; }

        internal bool EventsLost { get; set; }
    }

    /// <summary>Gives the waits between attempts, which double up to a limit. Times are in seconds.</summary>
    internal sealed class Backoff
    {
        // A cluster frees a dead node's players within seconds, and long waits at each address would add up.
        private const double FirstWait = 0.1, MaxWait = 4, MaxWaitInCluster = 1;

        // Mono's own seed is the time, which clients that drop together would share.
        private readonly Random jitter = new(Guid.NewGuid().GetHashCode());
        private double wait = FirstWait;

        internal void Reset() => wait = FirstWait;

        internal double Next(bool isCluster)
        {
            double jittered = wait * (1 + jitter.NextDouble()) / 2;
            wait = Math.Min(wait * 2, isCluster ? MaxWaitInCluster : MaxWait);
            return jittered;
        }
    }
}
