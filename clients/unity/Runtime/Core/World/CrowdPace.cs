using System;

namespace Sightgrid
{
    /// <summary>
    /// In a crowd the server samples the nearest entities promptly and the rest in turn, and does not say which is
    /// which. This learns from the samples where the near ones end, and how long a turn takes. Times are in seconds.
    /// </summary>
    internal sealed class CrowdPace
    {
        // Each running mean follows about this many samples.
        private const double NearMemory = 64, FarMemory = 256;

        // The radius of a disc is 1.5 times the mean distance in it. This is a little less, since the edge wanders.
        private const double EdgePerMeanDistance = 1.35;

        // Fewer late samples than this are only entities that set off after a rest.
        private const double MinLateShare = 0.25;

        private readonly double promptGap;
        private double meanNearDistance, meanLateGap, lateShare;

        internal CrowdPace(double promptGap) => this.promptGap = promptGap;

        /// <summary>The player's own entity. A spectator has none, and so has no entity that counts as far.</summary>
        internal Entity Viewer { get; set; }

        /// <summary>
        /// Takes each sampled move. If the entity is far, or soon will be, this returns how long its next sample may
        /// take. Otherwise it returns zero.
        /// </summary>
        internal double Measure(in WorldPose from, in WorldPose to, double gap)
        {
            if (Viewer == null) return 0;
            WorldPose centre = Viewer.LatestPose;
            double distance = WorldPose.Distance(centre, to);
            if (gap <= promptGap)
            {
                lateShare -= lateShare / FarMemory;
                meanNearDistance += (distance - meanNearDistance) / NearMemory;
                // One more such step may take it over the edge.
                distance += Math.Max(0, distance - WorldPose.Distance(centre, from));
            }
            else if (gap <= Cadence.MaxGap)
            {
                lateShare += (1 - lateShare) / FarMemory;
                meanLateGap += (gap - meanLateGap) / FarMemory;
            }
            bool isFar = lateShare > MinLateShare && distance > EdgePerMeanDistance * meanNearDistance;
            return isFar ? meanLateGap : 0;
        }
    }
}
