using System;

namespace Sightgrid
{
    /// <summary>A unit quaternion, since the core has no engine to take one from.</summary>
    internal readonly struct Rotation
    {
        private const double RadiansPerDegree = Math.PI / 180;

        // A sine or a cosine below this is only rounding error.
        private const double Epsilon = 1e-6;

        private readonly double w, x, y, z;

        private Rotation(double w, double x, double y, double z)
        {
            this.w = w;
            this.x = x;
            this.y = y;
            this.z = z;
        }

        /// <summary>Unity's order: roll about Z, then pitch about X, then yaw about Y.</summary>
        internal static Rotation Of(in WorldPose pose)
        {
            const double Half = RadiansPerDegree / 2;
            double sinYaw = Math.Sin(pose.Yaw * Half), cosYaw = Math.Cos(pose.Yaw * Half);
            double sinPitch = Math.Sin(pose.Pitch * Half), cosPitch = Math.Cos(pose.Pitch * Half);
            double sinRoll = Math.Sin(pose.Roll * Half), cosRoll = Math.Cos(pose.Roll * Half);
            return new Rotation(
                cosYaw * cosPitch * cosRoll + sinYaw * sinPitch * sinRoll,
                cosYaw * sinPitch * cosRoll + sinYaw * cosPitch * sinRoll,
                sinYaw * cosPitch * cosRoll - cosYaw * sinPitch * sinRoll,
                cosYaw * cosPitch * sinRoll - sinYaw * sinPitch * cosRoll);
        }

        /// <summary>Turns the short way, at a steady rate.</summary>
        internal static Rotation Slerp(in Rotation from, in Rotation to, double part)
        {
            double dot = from.w * to.w + from.x * to.x + from.y * to.y + from.z * to.z;
            double angle = Math.Acos(Math.Min(Math.Abs(dot), 1)), sine = Math.Sin(angle);
            if (sine < Epsilon) return from;
            double fromWeight = Math.Sin((1 - part) * angle) / sine;
            double toWeight = (dot < 0 ? -1 : 1) * Math.Sin(part * angle) / sine;
            return new Rotation(
                from.w * fromWeight + to.w * toWeight, from.x * fromWeight + to.x * toWeight,
                from.y * fromWeight + to.y * toWeight, from.z * fromWeight + to.z * toWeight);
        }

        /// <summary>
        /// Each rotation has two sets of angles: one with the pitch short of the vertical, and one with it past.
        /// </summary>
        internal void WriteAngles(ref WorldPose pose, bool isPastVertical)
        {
            double forwardX = 2 * (x * z + w * y), forwardZ = 1 - 2 * (x * x + y * y);
            double level = Math.Sqrt(forwardX * forwardX + forwardZ * forwardZ);
            double side = isPastVertical ? -1 : 1;
            pose.Pitch = Degrees(2 * (w * x - y * z), side * level);
            if (level < Epsilon)
            {
                // Straight up or down, yaw and roll share an axis, so the yaw takes the whole turn.
                pose.Yaw = Degrees(2 * (w * y - x * z), 1 - 2 * (y * y + z * z));
                pose.Roll = 0;
                return;
            }
            pose.Yaw = Degrees(side * forwardX, side * forwardZ);
            pose.Roll = Degrees(side * 2 * (x * y + w * z), side * (1 - 2 * (x * x + z * z)));
        }

        private static float Degrees(double sine, double cosine) =>
            (float)(Math.Atan2(sine, cosine) / RadiansPerDegree + 360) % 360;
    }
}
