using System;

namespace Sightgrid
{
    /// <summary>Predicts one slot's next move from its last, as the server does. A row holds only the error.</summary>
    internal sealed class Predictor
    {
        private const int Axes = 6, FirstAngle = 3;

        // After a pause of more than this many intervals, the last step says nothing about the next.
        private const long MaxStretch = 4;

        // A turn of more than this share of a circle in one step is a flick, which is not expected to go on.
        private const uint FlickShare = 16;

        // A move is expected this much before its interval is over, since ticks and clocks round to milliseconds.
        private const uint EarlyMs = 2;

        // It is expected later by as much as the last one was old when it was sent, up to this.
        private const uint MaxLagMs = 6;

        private readonly int[] last = new int[Axes];

        // The interval's level is the first, and those of the axes follow it.
        private readonly NumberLevel[] levels = new NumberLevel[1 + Axes];
        private int intervalMs;

        // The next interval is expected to be this long.
        private int usualMs;
        private uint lagMs;

        /// <summary>The lowest 32 bits of the zone time at which the slot's pose was true.</summary>
        internal uint TimeMs { get; private set; }

        internal void Reset(uint timeMs)
        {
            Array.Clear(last, 0, last.Length);
            Array.Clear(levels, 0, levels.Length);
            intervalMs = 0;
            usualMs = 0;
            lagMs = 0;
            TimeMs = timeMs;
        }

        internal bool ExpectsMove(uint nowMs) =>
            usualMs > 0 && unchecked(nowMs - (TimeMs + (uint)usualMs + lagMs - EarlyMs)) < usualMs;

        internal WireStep ReadRow(ref BitReader reader, uint nowMs, uint stepsPerTurn)
        {
            bool hasAll = reader.ReadBits(1) == 1;
            int newIntervalMs = unchecked(usualMs + ReadResidual(ref reader, 0, hasAll));
            bool goesOn = intervalMs > 0 && newIntervalMs >= 0 && newIntervalMs <= MaxStretch * intervalMs;
            long ratio = goesOn ? ((long)newIntervalMs << 16) / intervalMs : 0;
            for (int axis = 0; axis < Axes; axis++)
            {
                bool isFlick = axis >= FirstAngle && Math.Abs((long)last[axis]) > stepsPerTurn / FlickShare;
                long predicted = isFlick ? 0 : (last[axis] * ratio + (1 << 15)) >> 16;
                last[axis] = unchecked((int)predicted + ReadResidual(ref reader, 1 + axis, hasAll));
            }
            TimeMs = unchecked(TimeMs + (uint)newIntervalMs);
            bool isSteady = 2 * Math.Abs((long)newIntervalMs - intervalMs) < intervalMs;
            usualMs = isSteady ? (int)(((long)newIntervalMs + intervalMs) / 2) : newIntervalMs;
            intervalMs = newIntervalMs;
            lagMs = Math.Min(unchecked(nowMs - TimeMs), MaxLagMs);
            return new WireStep(last[0], last[1], last[2], last[3], last[4], last[5]);
        }

        private int ReadResidual(ref BitReader reader, int field, bool hasAll) =>
            hasAll || !levels[field].IsIdle ? BitReader.Unzigzag(levels[field].Read(ref reader)) : 0;
    }
}
