using System;

namespace Sightgrid
{
    /// <summary>A zone's facts, with lengths in metres.</summary>
    public sealed class Zone
    {
        private readonly Protocol.ZoneInfo info;
        private readonly double stepsPerMetre;
        private readonly long stepsPerTurn;

        internal Zone(Protocol.ZoneInfo source)
        {
            info = source?.Clone() ?? new();
            stepsPerMetre = Math.Max(1, info.StepsPerMetre);
            stepsPerTurn = Math.Max(1, info.StepsPerTurn);
        }

        /// <summary>Unique: what <see cref="Client.Join"/> takes.</summary>
        public string Id => info.Id;

        /// <summary>Which scene to load. Instances share it.</summary>
        public string Name => info.Name;

        public int TickRate => (int)Math.Min(Math.Max(1, info.TickRate), int.MaxValue);
        public float ViewRadius => Metres(info.ViewRadius);
        public float ViewMargin => Metres(info.ViewMargin);
        public float MinX => Metres(info.MinX);
        public float MinZ => Metres(info.MinZ);
        public float MaxX => Metres(info.MaxX);
        public float MaxZ => Metres(info.MaxZ);

        internal uint StepsPerTurn => (uint)stepsPerTurn;
        internal Components Components { get; } = new();

        /// <summary>The zone's own component of this type, or a spectator's own, or null.</summary>
        public T Get<T>() where T : class, IServiceProvider, new() => Components.Get<T>();

        internal WorldPose FromWire(in WirePose pose) =>
            new(Metres(pose.X), Metres(pose.Y), Metres(pose.Z), Degrees(pose.Yaw), Degrees(pose.Pitch),
                Degrees(pose.Roll));

        internal WirePose ToWire(in WorldPose pose)
        {
            double sum = (double)pose.X + pose.Y + pose.Z + pose.Yaw + pose.Pitch + pose.Roll;
            if (double.IsNaN(sum) || double.IsInfinity(sum))
                throw new ArgumentException($"The pose {pose} is not finite.", nameof(pose));
            return new WirePose
            {
                X = Steps(pose.X),
                Y = Steps(pose.Y),
                Z = Steps(pose.Z),
                Yaw = Angle(pose.Yaw),
                Pitch = Angle(pose.Pitch),
                Roll = Angle(pose.Roll),
            };
        }

        internal WirePose Moved(in WirePose from, in WireStep step) => new()
        {
            X = unchecked(from.X + step.X),
            Y = unchecked(from.Y + step.Y),
            Z = unchecked(from.Z + step.Z),
            Yaw = Turned(from.Yaw, step.Yaw),
            Pitch = Turned(from.Pitch, step.Pitch),
            Roll = Turned(from.Roll, step.Roll),
        };

        private uint Turned(uint angle, int by) => by == 0 ? angle : WithinTurn((long)angle + by);

        // Nearly every angle is within a turn already, and a division is dear.
        private uint WithinTurn(long steps) =>
            (uint)(steps >= 0 && steps < stepsPerTurn ? steps : (steps % stepsPerTurn + stepsPerTurn) % stepsPerTurn);

        private float Metres(double steps) => (float)(steps / stepsPerMetre);

        private float Degrees(uint steps) => (float)(WithinTurn(steps) * 360.0 / stepsPerTurn);

        private int Steps(float metres) =>
            (int)Math.Max(int.MinValue, Math.Min(int.MaxValue, Math.Round(metres * stepsPerMetre)));

        private uint Angle(float degrees) => WithinTurn((long)Math.Round(degrees % 360.0 / 360 * stepsPerTurn));
    }
}
