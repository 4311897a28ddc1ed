using System;

namespace Sightgrid
{
    /// <summary>
    /// Tells a pause from a slow sender, since the server sends nothing in either. After a long gap, an entity was
    /// moving all along if it has gone too far for one step, or if the gap before was long too. Times are in seconds.
    /// </summary>
    internal sealed class Cadence
    {
        // An overloaded zone puts a move off for up to 2 s, and its ticks run late.
        internal const double MaxGap = 2.5;
        private const double MinLongStepMetres = 1;

        private readonly Playback playback;
        private readonly double maxGap;
        private double usualGap, longStep = MinLongStepMetres;
        private bool wasLate;

        internal Cadence(Playback playback, bool isOwn)
        {
            this.playback = playback;
            usualGap = playback.Stride;
            // The server never puts off the player's own moves.
            maxGap = isOwn ? 0 : MaxGap;
        }

        /// <summary>Takes each move in turn, and gives how much of the gap before it the entity spent moving.</summary>
        internal double Measure(double gap, double metres)
        {
            bool isLate = gap > playback.PromptGap;
            bool isLong = metres > longStep;
            bool isPace = !isLate || gap <= maxGap && (isLong || wasLate || gap <= 2 * usualGap);
            wasLate = isLate;
            if (!isLate) longStep = Math.Max(longStep, 2 * metres);
            if (isPace) usualGap = gap;
            return isPace || isLong ? usualGap : playback.Stride;
        }
    }
}
