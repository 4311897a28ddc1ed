using System;
using System.Collections.Generic;
using System.Linq;
using Sightgrid;
using Proto = Sightgrid.Protocol;

internal static class RotationTests
{
    public static void ATurnThroughTheVerticalStaysOnItsAxis()
    {
        List<WorldPose> shown = Turn(new() { Pitch = 80 }, new() { Yaw = 180, Pitch = 70, Roll = 180 });
        foreach (WorldPose pose in shown) Check.Near(1, Rotate(pose, 1, 0, 0)[0]);
        Check.That(shown.Any(pose => pose.Pitch > 85), "it passes the vertical");
    }

    public static void AnyTurnWithRollTakesTheShortestWay()
    {
        var random = new Random(1);
        uint Angle() => (uint)random.Next(36) * 10;
        for (int turn = 0; turn < 300; turn++)
        {
            var from = new Proto.Pose { Yaw = Angle(), Pitch = Angle(), Roll = Angle() };
            var to = new Proto.Pose { Yaw = Angle(), Pitch = Angle(), Roll = (from.Roll + 5 + Angle()) % 360 };
            List<WorldPose> shown = Turn(from, to);
            foreach (WorldPose pose in shown)
            {
                Check.Near(Apart(shown[0], shown.Last()), Apart(shown[0], pose) + Apart(pose, shown.Last()), 0.01);
                Check.That(new[] { pose.Yaw, pose.Pitch, pose.Roll }.All(angle => angle is >= 0 and < 360), $"{pose}");
            }
        }
    }

    public static void AnglesKeepTheFormThatTheyWereSentIn()
    {
        foreach (WorldPose pose in Turn(new() { Yaw = 10, Pitch = 20 }, new() { Yaw = 70, Pitch = 50 }))
        {
            Check.Near((pose.Yaw - 10) / 2, pose.Pitch - 20);
            Check.Equal(0f, pose.Roll);
        }
        foreach (WorldPose pose in Turn(new() { Pitch = 150, Roll = 10 }, new() { Pitch = 160, Roll = 20 }))
            Check.Near(155, pose.Pitch, 5.1);
    }

    /// <summary>What is drawn in each frame, from before one move until after it.</summary>
    private static List<WorldPose> Turn(Proto.Pose from, Proto.Pose to)
    {
        var script = Script.InZone();
        script.Say(new Proto.Update { EnterSight = { new() { Id = 5, Slot = 1, Pose = from } } });
        Entity entity = script.Client.Find(5);
        var shown = new List<WorldPose> { entity.Pose };
        script.Pass(0.1);
        script.Say(new Proto.Moves { Dslot = { 1 }, Dyaw = { (int)(to.Yaw - from.Yaw) },
            Dpitch = { (int)(to.Pitch - from.Pitch) }, Droll = { (int)(to.Roll - from.Roll) } });
        script.Pass(0.3, () => shown.Add(entity.Pose));
        Check.That(shown.Distinct().Count() > 5, "it glides");
        return shown;
    }

    /// <summary>The angle between two facings, in radians.</summary>
    private static double Apart(WorldPose a, WorldPose b)
    {
        double Dot(double x, double y, double z) => Rotate(a, x, y, z).Zip(Rotate(b, x, y, z), (p, q) => p * q).Sum();
        return Math.Acos(Math.Clamp((Dot(1, 0, 0) + Dot(0, 1, 0) + Dot(0, 0, 1) - 1) / 2, -1, 1));
    }

    private static double[] Rotate(WorldPose pose, params double[] vector)
    {
        void InPlane(int first, int second, double degrees)
        {
            double sine = Math.Sin(degrees * Math.PI / 180), cosine = Math.Cos(degrees * Math.PI / 180);
            double turned = vector[first] * cosine - vector[second] * sine;
            vector[second] = vector[first] * sine + vector[second] * cosine;
            vector[first] = turned;
        }
        InPlane(0, 1, pose.Roll);
        InPlane(1, 2, pose.Pitch);
        InPlane(2, 0, pose.Yaw);
        return vector;
    }
}
