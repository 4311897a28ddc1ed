using System;

namespace Sightgrid
{
    /// <summary>What the tracks of one zone share. Times are in seconds.</summary>
    internal sealed class Playback
    {
        internal readonly ZoneClock Clock;
        internal readonly double ShortestDelay, Stride, Silence;

        internal Playback(ZoneClock clock, int tickRate, double shortestDelay)
        {
            (Clock, ShortestDelay) = (clock, shortestDelay);
            Stride = Math.Max(0.05, 1.0 / tickRate);
            // At the edge of sight a move comes every fourth tick. After a longer gap, the entity was standing still.
            Silence = Math.Max(0.4, 5.0 / tickRate);
        }
    }

    /// <summary>
    /// An entity's recent poses, played back late enough that the next one has come. Each entity has its own delay,
    /// because far ones are sent less often and near ones should not wait for them.
    /// </summary>
    internal sealed class Track
    {
        internal const double LongestDelay = 1;
        private const int Capacity = 32;
        private const double JitterMargin = 0.02;

        // Playback runs at most this much fast or slow while the delay changes.
        private const double Slew = 0.2;

        private readonly (double time, WorldPose pose)[] ring = new (double, WorldPose)[Capacity];
        private readonly Playback playback;
        private int newest, count = 1;
        private double delay, wantedDelay, delaySetAt;

        internal Track(Playback playback, double time, WorldPose pose)
        {
            this.playback = playback;
            delay = wantedDelay = playback.ShortestDelay;
            ring[0] = (time, pose);
        }

        internal WorldPose Latest => ring[newest].pose;

        internal void SkipToLatest() => count = 1;

        internal void Place(WorldPose pose) => (ring[newest].pose, count) = (pose, 1);

        internal void Add(double time, WorldPose pose)
        {
            double now = playback.Clock.Time, start = ring[newest].time;
            if (time <= start)
            {
                ring[newest].pose = pose;
                return;
            }
            if (time - start > playback.Silence) Push(start = time - playback.Stride, Latest);
            Push(time, pose);

            delay = DelayAt(now);
            // Playback that has run dry shows the pose at `start`, so it can go back there unseen.
            if (now - delay > start) delay = Math.Min(now - start, LongestDelay);
            double needed = Math.Min(Math.Max(now - start + JitterMargin, playback.ShortestDelay), LongestDelay);
            wantedDelay = needed + Math.Max(0, wantedDelay - needed) * Math.Exp(Math.Min(0, delaySetAt - now));
            delaySetAt = now;
        }

        internal WorldPose Shown()
        {
            double now = playback.Clock.Time, time = now - DelayAt(now);
            int later = newest;
            if (time >= ring[later].time) return Latest;
            for (int left = count - 1; left > 0; left--)
            {
                int earlier = (later + Capacity - 1) % Capacity;
                double since = time - ring[earlier].time;
                if (since >= 0)
                    return WorldPose.Between(ring[earlier].pose, ring[later].pose,
                        (float)(since / (ring[later].time - ring[earlier].time)));
                later = earlier;
            }
            return ring[later].pose;
        }

        private double DelayAt(double now) => ZoneClock.Approach(delay, wantedDelay, Slew, now - delaySetAt);

        private void Push(double time, WorldPose pose)
        {
            newest = (newest + 1) % Capacity;
            ring[newest] = (time, pose);
            count = Math.Min(count + 1, Capacity);
        }
    }
}
