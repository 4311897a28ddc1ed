using System;

namespace Sightgrid
{
    /// <summary>
    /// Turns a pose for each frame into moves at a fixed rate, and into none while it stays the same.
    /// </summary>
    internal sealed class MovePacer
    {
        private readonly Protocol.ClientMessage message = new() { Move = new() { Pose = new() } };
        private readonly double interval;

        // More than are sent into a dead link before it is noticed.
        private readonly WirePose[] recent = new WirePose[512];
        private long recorded;
        private WirePose wanted, sent;
        private double wantedAt, dueAt = double.NegativeInfinity;

        internal MovePacer(double rate) => interval = 1 / rate;

        /// <summary>The server has placed the player, which voids a move that is not yet sent.</summary>
        internal void Restart(WirePose pose, uint epoch)
        {
            wanted = sent = pose;
            message.Move.Epoch = epoch;
            recent[0] = pose;
            recorded = 1;
        }

        /// <summary>False if the server's pose is not one that was sent: then it has placed the player.</summary>
        internal bool TryResume(WirePose pose, uint epoch)
        {
            message.Move.Epoch = epoch;
            if (Array.FindIndex(recent, 0, (int)Math.Min(recorded, recent.Length), each => each.Is(pose)) < 0)
                return false;
            Record(pose);
            return true;
        }

        /// <summary>The server has moved the player without a new epoch.</summary>
        internal void Follow(WirePose pose)
        {
            if (wanted.Is(sent)) wanted = pose;
            Record(pose);
        }

        internal void Want(WirePose pose, double now)
        {
            wanted = pose;
            wantedAt = now;
        }

        /// <summary>The move to send now, or null. An urgent one does not wait its turn.</summary>
        internal Protocol.ClientMessage Take(double now, bool isUrgent = false)
        {
            if (wanted.Is(sent) || now < dueAt && !isUrgent) return null;
            // Counted from when it was due, so that the rate holds when frames do not divide it. One that
            // goes early takes no turn, or a run of them would hold up the moves after it.
            if (now >= dueAt) dueAt = (now - dueAt < interval ? dueAt : now) + interval;
            Record(wanted);
            sent.CopyTo(message.Move.Pose);
            message.Move.ClientTimeMs = Math.Max(1, unchecked((uint)(long)(wantedAt * 1000)));
            return message;
        }

        private void Record(WirePose pose) => sent = recent[recorded++ % recent.Length] = pose;
    }
}
