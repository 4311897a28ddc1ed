using System;
using System.Collections.Generic;
using System.Linq;
using Sightgrid;
using Proto = Sightgrid.Protocol;

/// <summary>How an entity is drawn when a crowd's samples come promptly or in turn, and as that changes.</summary>
internal static class CrowdMotionTests
{
    public static void AWalkerSampledEveryTwoSecondsGlides()
    {
        foreach (double speed in new[] { 0.3, 1.5, 5 })
        {
            var scene = new Scene(startMetres: 20);
            scene.Walk(speed, seconds: 2, ticksBetween: 20);
            scene.Walk(speed, seconds: 20, ticksBetween: 20).ForEach(drawn => Check.Near(speed, drawn, speed * 0.1));
        }
    }

    public static void AWalkerWhoLeavesTheNearTierNeitherFreezesNorHops()
    {
        foreach (double speed in new[] { 0.5, 1.5, 5 })
        foreach (int ticksToFirstTurn in new[] { 3, 8, 14, 20 })
        {
            var scene = new Scene(startMetres: Scene.NearMetres - 3 * speed);
            scene.Walk(speed, seconds: 3, ticksBetween: 1);
            List<double> drawn = scene.Walk(speed, ticksToFirstTurn / 10.0, ticksToFirstTurn);
            drawn.AddRange(scene.Walk(speed, seconds: 8, ticksBetween: 20));
            CheckGoesOn(speed, drawn);
            Check.Near(speed, drawn.Last(), speed * 0.1);
        }
    }

    public static void AWalkerWhoJoinsTheNearTierCatchesUpWithoutAHop()
    {
        foreach (double speed in new[] { 0.5, 1.5 })
        foreach (int ticksSinceLastTurn in new[] { 1, 8, 19 })
        {
            var scene = new Scene(startMetres: -Scene.NearMetres - (8 + ticksSinceLastTurn / 10.0) * speed);
            scene.Walk(speed, seconds: 8, ticksBetween: 20);
            List<double> drawn = scene.Walk(speed, ticksSinceLastTurn / 10.0, ticksSinceLastTurn);
            drawn.AddRange(scene.Walk(speed, seconds: 6, ticksBetween: 1));
            CheckGoesOn(speed, drawn);
            Check.Near(scene.Walker.LatestPose.X, scene.Walker.Pose.X, speed * 0.25);
        }
    }

    public static void AWalkerWhoCrossesTheNearTierKeepsGoing()
    {
        const double Speed = 5;
        var scene = new Scene(startMetres: -Scene.NearMetres - 6 * Speed);
        scene.Walk(Speed, seconds: 6, ticksBetween: 20);
        List<double> drawn = scene.Walk(Speed, seconds: 2, ticksBetween: 1);
        drawn.AddRange(scene.Walk(Speed, seconds: 8, ticksBetween: 20));
        CheckGoesOn(Speed, drawn);
    }

    public static void AWalkerWhoStopsWellInsideEitherTierIsNotDrawnPastThatPlace()
    {
        foreach (var (startMetres, ticksBetween) in new[] { (-4, 1), (20, 20) })
        {
            var scene = new Scene(startMetres);
            scene.Walk(1.5, seconds: 4, ticksBetween);
            Check.That(scene.Walk(0, seconds: 6, ticksBetween).All(drawn => drawn >= 0), "it never turns back");
            Check.Equal(scene.Walker.LatestPose, scene.Walker.Pose);
        }
    }

    public static void AWalkerWhoStopsAtTheEdgeOfTheNearTierGlidesBackToThatPlace()
    {
        var scene = new Scene(startMetres: 0);
        scene.Walk(5, seconds: 1, ticksBetween: 1);
        List<double> drawn = scene.Walk(0, seconds: 5, ticksBetween: 1);
        Check.That(drawn.All(speed => Math.Abs(speed) < 6), "it does not hop");
        double metresBack = -drawn.Where(speed => speed < 0).Sum() * Scene.FrameSeconds;
        Check.That(metresBack is > 0 and < 2.01, $"{metresBack} m is a short way back");
        Check.Equal(scene.Walker.LatestPose, scene.Walker.Pose);
    }

    private static void CheckGoesOn(double speed, List<double> drawn)
    {
        Check.That(drawn.All(each => each >= 0 && each < 2.2 * speed),
            $"{drawn.Min()} to {drawn.Max()} for {speed} m/s");
        double frozen = drawn.Count(each => each < 0.1 * speed) * Scene.FrameSeconds;
        Check.That(frozen <= 0.25, $"{frozen} s frozen at {speed} m/s is short");
    }

    /// <summary>
    /// A crowd at ten ticks a second, along X from the player. Its near entities are sampled in every tick, and its far
    /// ones every two seconds. The test moves one more, and says when that is sampled.
    /// </summary>
    private sealed class Scene
    {
        internal const double NearMetres = 5, FrameSeconds = 0.01;
        private const int NearCount = 32, FarPerTick = 50, FarTicks = 20, PlayerX = 100;
        private const uint WalkerSlot = NearCount + FarPerTick * FarTicks;

        private readonly Script script = Script.InZone();
        private double metres;
        private int tick;

        internal Scene(double startMetres)
        {
            metres = startMetres;
            var crowd = new Proto.Crowd();
            for (uint slot = 0; slot < WalkerSlot; slot++)
                crowd.EnterSight.Add(new() { Id = 5000 + slot, Slot = slot, Pose = new() { X = X(slot) } });
            script.Say(new Proto.Update { Crowd = crowd });
            while (tick < 2 * FarTicks) Tick(samplesWalker: false, null);
            Proto.Entity walker = Script.Entity(WalkerSlot, "ann", X(WalkerSlot));
            script.Say(new Proto.Update { Crowd = new() { EnterSight = { walker } } });
            Walker = script.Client.Find(walker.Id);
        }

        internal Entity Walker { get; }

        /// <summary>Returns the speed at which the walker was drawn in each frame. At rest it is not sampled.</summary>
        internal List<double> Walk(double speed, double seconds, int ticksBetween)
        {
            var drawn = new List<double>();
            float last = Walker.Pose.X;
            for (int done = 1; done <= Math.Round(seconds * 10); done++)
            {
                metres += speed / 10;
                Tick(speed != 0 && done % ticksBetween == 0, () =>
                {
                    drawn.Add((Walker.Pose.X - last) / FrameSeconds);
                    last = Walker.Pose.X;
                });
            }
            return drawn;
        }

        private void Tick(bool samplesWalker, Action eachFrame)
        {
            script.Pass(0.1, eachFrame);
            tick++;
            IEnumerable<int> slots = Enumerable.Range(0, NearCount)
                .Concat(Enumerable.Range(NearCount + tick % FarTicks * FarPerTick, FarPerTick));
            if (samplesWalker) slots = slots.Append((int)WalkerSlot);
            byte[] block = Bits.Samples(slots.Select(slot => ((uint)slot, X((uint)slot), 0u)).ToArray());
            script.Say(new Proto.Update { Crowd = new() { Samples = { block } } });
        }

        private int X(uint slot)
        {
            if (slot == WalkerSlot) return PlayerX + (int)Math.Round(metres * 100);
            // The near ones have the distances that they would have in a disc.
            double distance = slot < NearCount ? NearMetres * Math.Sqrt(slot * 13 % NearCount / (double)NearCount) : 30;
            return PlayerX + (int)(distance * 100) + tick % 3;
        }
    }
}
