using UnityEngine;

namespace Sightgrid
{
    /// <summary>Which plane of the scene is the zone's ground.</summary>
    public enum Axes
    {
        /// <summary>3D: the scene's axes are the server's.</summary>
        [InspectorName("3D (ground is X and Z)")] XZ,
        /// <summary>2D: the scene's Y is the server's Z, and a turn about the scene's Z is yaw.</summary>
        [InspectorName("2D (ground is X and Y)")] XY,
    }

    public static class AxesExtensions
    {
        // In 2D the camera looks along +Z, so what is higher is nearer to it, and a clockwise turn is negative.

        public static Vector3 ToPosition(this Axes axes, WorldPose pose) =>
            axes == Axes.XZ ? new Vector3(pose.X, pose.Y, pose.Z) : new Vector3(pose.X, pose.Z, -pose.Y);

        public static Quaternion ToRotation(this Axes axes, WorldPose pose) =>
            axes == Axes.XZ ? Quaternion.Euler(pose.Pitch, pose.Yaw, pose.Roll) : Quaternion.Euler(0, 0, -pose.Yaw);

        public static WorldPose ToPose(this Axes axes, Vector3 position, Quaternion rotation)
        {
            Vector3 angles = rotation.eulerAngles;
            return axes == Axes.XZ
                ? new WorldPose(position.x, position.y, position.z, angles.y, angles.x, angles.z)
                : new WorldPose(position.x, -position.z, position.y, (360 - angles.z) % 360);
        }

        internal static void Place(this Axes axes, Transform target, WorldPose pose) =>
            target.SetPositionAndRotation(axes.ToPosition(pose), axes.ToRotation(pose));
    }
}
