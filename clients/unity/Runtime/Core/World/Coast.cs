using System;

namespace Sightgrid
{
    /// <summary>
    /// An entity that leaves a crowd's near tier is drawn too little in the past to last until its next sample. So that
    /// it does not freeze, it coasts on slowly. If no sample comes, it had stopped, and it glides back.
    /// </summary>
    internal readonly struct Coast
    {
        // Half of the wait is lost while coasting and half after it, so the speed is even.
        private const double SpeedShare = 0.5;

        // A coast is a guess, which may lead through a wall.
        private const double MaxMetres = 2;

        // The sample may be a little late, so the entity waits this long before it turns back.
        private const double GraceSeconds = 0.5;

        private readonly float xPerSecond, yPerSecond, zPerSecond;
        private readonly double length;

        /// <summary>Goes on for so many seconds after a step that took the given time.</summary>
        internal Coast(in WorldPose from, in WorldPose to, double stepSeconds, double seconds)
        {
            length = seconds;
            double scale = Math.Min(SpeedShare / stepSeconds, MaxMetres / (WorldPose.Distance(from, to) * seconds));
            xPerSecond = (float)((to.X - from.X) * scale);
            yPerSecond = (float)((to.Y - from.Y) * scale);
            zPerSecond = (float)((to.Z - from.Z) * scale);
        }

        /// <summary>How many seconds of coasting show, this long after playback has run dry.</summary>
        internal double Progress(double drySeconds) =>
            Math.Max(0, Math.Min(Math.Min(drySeconds, length), 2 * length + GraceSeconds - drySeconds));

        internal WorldPose Apply(WorldPose pose, double drySeconds)
        {
            float seconds = (float)Progress(drySeconds);
            pose.X += xPerSecond * seconds;
            pose.Y += yPerSecond * seconds;
            pose.Z += zPerSecond * seconds;
            return pose;
        }
    }
}
