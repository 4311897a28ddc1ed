// What the client's events carry. Each is a class, so that it can gain members without breaking a handler.
namespace Sightgrid
{
    /// <summary>The server has taken the player out of its zone. Load the new scene, then join.</summary>
    public sealed class Transfer
    {
        internal Transfer(Zone zone) => Zone = zone;

        public Zone Zone { get; }
    }

    /// <summary>A newer server may send values that are not listed.</summary>
    public enum DepartureCause
    {
        /// <summary>Nobody sent the player away: it asked, was transferred, or lost its connection.</summary>
        Unspecified,
        /// <summary>By the room's owner or the rules.</summary>
        Dismissed,
        /// <summary>The room has closed.</summary>
        Closed,
    }

    /// <summary>The player is out of its zone.</summary>
    public sealed class Departure
    {
        internal Departure(Zone zone, Protocol.Left notice)
        {
            Zone = zone;
            Cause = (DepartureCause)notice.Cause;
            Detail = notice.Detail;
        }

        /// <summary>The one that it was in.</summary>
        public Zone Zone { get; }

        /// <summary>If there is one, the player is still logged in, and has been sent to no other zone.</summary>
        public DepartureCause Cause { get; }

        /// <summary>For the player, from whoever sent it away. It may be empty.</summary>
        public string Detail { get; }
    }

    /// <summary>A newer server may send values that are not listed.</summary>
    public enum CorrectionCause { Unspecified, TooFast, OutOfBounds, Blocked, Teleported }

    /// <summary>The server has placed the player.</summary>
    public sealed class Correction
    {
        internal Correction(WorldPose pose, CorrectionCause cause)
        {
            Pose = pose;
            Cause = cause;
        }

        public WorldPose Pose { get; }
        public CorrectionCause Cause { get; }
    }

    /// <summary>The session goes on over a new link.</summary>
    public sealed class Resumption
    {
        internal Resumption(bool eventsLost) => EventsLost = eventsLost;

        /// <summary>Some events may never come: the server kept too few, or the player left its zone.</summary>
        public bool EventsLost { get; }
    }
}
