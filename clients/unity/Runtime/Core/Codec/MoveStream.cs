using System;
using System.Collections.Generic;
using static Sightgrid.DisconnectedException;

namespace Sightgrid
{
    /// <summary>
    /// Decodes <c>Update.packed</c>, from one Joined on. For each update, call <see cref="Begin"/>, report its leaves
    /// and enters, and then read its rows. Most entities move at a steady rate, so the bits name only the surprises:
    /// slots that were expected to move and have not, or the other way round.
    /// </summary>
    internal sealed class MoveStream
    {
        private readonly List<Predictor> predictors = new() { new Predictor() };
        private readonly uint stepsPerTurn;
        private int elapsedMs;
        private NumberLevel gapLevel;

        // These say how far the current update has been read.
        private BitReader reader;
        private int nextSlot;
        private long surprise;

        internal MoveStream(uint stepsPerTurn) => this.stepsPerTurn = stepsPerTurn;

        internal ulong Tick { get; private set; }
        internal ulong ZoneTimeMs { get; private set; }

        private uint NowMs => unchecked((uint)ZoneTimeMs);

        /// <summary>Takes the clock from the update's plain fields, or else from its first bits.</summary>
        internal void Begin(ulong tick, ulong zoneTimeMs, ArraySegment<byte> packed)
        {
            reader = new BitReader(packed);
            nextSlot = 0;
            if (tick != 0 || packed.Count == 0)
            {
                Tick = tick;
                ZoneTimeMs = zoneTimeMs;
                return;
            }
            if (Tick == 0) throw Broken("the first packed update has no tick");
            Tick = unchecked(Tick + reader.ReadNumber(0) + 1);
            elapsedMs = unchecked(elapsedMs + reader.ReadSigned(0));
            if (elapsedMs < 0) throw Broken("a packed update's time runs backwards");
            ZoneTimeMs = unchecked(ZoneTimeMs + (ulong)elapsedMs);
        }

        internal void Leave(uint slot) => predictors[(int)slot].Reset(0);

        internal void Enter(uint slot, uint ageMs)
        {
            while (predictors.Count <= slot) predictors.Add(new Predictor());
            predictors[(int)slot].Reset(unchecked(NowMs - ageMs));
        }

        /// <summary>Returns false after the update's last row.</summary>
        internal bool TryReadRow(out MoveRow row)
        {
            if (nextSlot == 0) surprise = gapLevel.Read(ref reader);
            while (nextSlot < predictors.Count)
            {
                int slot = nextSlot++;
                Predictor predictor = predictors[slot];
                bool hasMoved = predictor.ExpectsMove(NowMs);
                if (slot == surprise)
                {
                    hasMoved = !hasMoved;
                    surprise += 1L + gapLevel.Read(ref reader);
                }
                if (!hasMoved) continue;
                WireStep step = predictor.ReadRow(ref reader, NowMs, stepsPerTurn);
                row = new MoveRow((uint)slot, step, unchecked(NowMs - predictor.TimeMs));
                return true;
            }
            if (surprise != predictors.Count) throw Broken("a packed gap leads past the last slot");
            row = default;
            return false;
        }
    }
}
