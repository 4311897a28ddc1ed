namespace Sightgrid
{
    /// <summary>The difference between two poses, in a zone's whole steps.</summary>
    internal readonly struct WireStep
    {
        internal readonly int X, Y, Z, Yaw, Pitch, Roll;

        internal WireStep(int x, int y, int z, int yaw, int pitch, int roll)
        {
            X = x;
            Y = y;
            Z = z;
            Yaw = yaw;
            Pitch = pitch;
            Roll = roll;
        }
    }

    /// <summary>One move. A slot's step counts from that slot's last pose, and a crowd slot's from zero.</summary>
    internal readonly struct MoveRow
    {
        internal readonly uint Slot, AgeMs;
        internal readonly WireStep Step;

        internal MoveRow(uint slot, in WireStep step, uint ageMs)
        {
            Slot = slot;
            Step = step;
            AgeMs = ageMs;
        }
    }
}
