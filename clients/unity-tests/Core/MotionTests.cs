using System;
using System.Collections.Generic;
using System.Linq;
using Sightgrid;
using Proto = Sightgrid.Protocol;

internal static class MotionTests
{
    public static void MovesGoAtAFixedRateWhateverTheFrameRate()
    {
        foreach (int framesPerSecond in new[] { 25, 30, 60, 144, 1000 })
        {
            var script = Script.InZone();
            for (int frame = 0; frame < 10 * framesPerSecond; frame++, script.Now += 1.0 / framesPerSecond)
            {
                script.Client.Poll();
                script.Client.MoveTo(new(frame, 0, 0));
            }
            Check.Near(200, script.Moves.Length, 1);
        }
    }

    public static void TheLastPoseIsSentOnceWithItsOwnTime()
    {
        var script = Script.InZone();
        script.Client.MoveTo(new(2, 0, 0));
        script.Pass(0.02);
        script.Client.MoveTo(new(-1.234f, 0.5f, 0, -90));
        script.Pass(5, () => { if (script.Now > 1) script.Client.MoveTo(new(-1.234f, 0.5f, 0, 270)); });
        Proto.Move last = script.Moves.Last();
        Check.Equal((2, -123, 50, 270u, 20u),
            (script.Moves.Length, last.Pose.X, last.Pose.Y, last.Pose.Yaw, last.ClientTimeMs));
    }

    public static void ACorrectionVoidsTheUnsentMove()
    {
        var script = Script.InZone();
        script.Client.Corrected += placed => script.Log.Add($"{placed.Cause} {placed.Pose.X}");
        script.Client.MoveTo(new(50, 0, 0));
        script.Client.MoveTo(new(60, 0, 0));
        script.Say(new Proto.ServerMessage { Correction =
            new() { Pose = new() { X = 300 }, Epoch = 4, Cause = Proto.Correction.Types.Cause.TooFast } });
        script.Pass(1);
        script.Client.MoveTo(new(4, 0, 0));
        Check.Sequence("TooFast 3", script.Log);
        Check.Sequence("(5000, 0), (400, 4)", script.Moves.Select(move => (move.Pose.X, move.Epoch)));
    }

    public static void ALeaveSendsTheLastPoseAndHoldsLaterOnesUntilItIsRefused()
    {
        var script = Script.InZone();
        script.Client.MoveTo(new(2, 0, 0));
        script.Client.MoveTo(new(3, 0, 0));
        script.Client.Leave();
        script.Client.MoveTo(new(4, 0, 0));
        script.Pass(1);
        Check.Sequence("200, 300", script.Moves.Select(move => move.Pose.X));
        script.Reply(new() { Error = new() });
        Check.Equal(400, script.Moves.Last().Pose.X);
    }

    public static void SlotZeroCountsFromTheServersLastWord()
    {
        var script = Script.InZone();
        script.Client.MoveTo(new(9, 0, 0));
        script.Pass(0.1);
        script.Say(new Proto.Moves { Dslot = { 0 }, Dx = { 50 } });
        script.Pass(1);
        Check.Equal((1.5f, 1), (script.Client.Avatar.Pose.X, script.Moves.Length));
    }

    public static void ASteadyWalkLooksSteadyThroughJitterAndAtTheEdgeOfSight()
    {
        foreach (int framesBetweenMoves in new[] { 5, 20 })
        {
            var (script, random, shown) = (Script.InZone(), new Random(2), new List<float>());
            Entity ann = script.Admit();
            for (int move = 0, late = 0; move < 100; move++)
            {
                int wasLate = late;
                late = random.Next(3);
                script.Pass((framesBetweenMoves + late - wasLate) / 100.0, () => shown.Add(ann.Pose.X));
                script.Say(new Proto.Moves { Dslot = { 1 }, Dx = { framesBetweenMoves * 5 },
                    AgeMs = { (uint)late * 10 } });
            }
            for (int frame = 300; frame < shown.Count; frame++)
                Check.Near(0.05, shown[frame] - shown[frame - 1], 0.004);
            Check.Near(ann.LatestPose.X, ann.Pose.X, framesBetweenMoves * 0.05 + 0.5);
        }
    }

    public static void AStepAfterALongSilenceNeitherCreepsNorJumps()
    {
        var script = Script.InZone();
        Entity ann = script.Admit();
        script.Pass(30);
        script.Say(new Proto.Moves { Dslot = { 1 }, Dx = { 100 }, AgeMs = { 80 } });
        var shown = new List<float> { ann.Pose.X };
        script.Pass(0.2, () => shown.Add(ann.Pose.X));
        Check.Near(0, shown[0]);
        Check.That(shown.Count(x => x is > 0.01f and < 0.99f) >= 3, "it glides");
        script.Pass(30, () => Check.Equal(1f, ann.Pose.X));
    }

    public static void AWalkWhoseMovesArePutOffNeverHopsAndCatchesUpAfterwards()
    {
        foreach (int slowFrames in new[] { 50, 75, 120, 200 })
        {
            var script = Script.InZone();
            Entity ann = script.Admit();
            var steps = new List<float>();
            float last = 0;
            void Walk(int moves, int frames)
            {
                steps.Clear();
                for (int move = 0; move < moves; move++)
                {
                    script.Pass(frames / 100.0, () =>
                    {
                        steps.Add(ann.Pose.X - last);
                        last = ann.Pose.X;
                    });
                    script.Say(new Proto.Moves { Dslot = { 1 }, Dx = { frames * 5 } });
                }
                Check.That(steps.All(step => step is >= 0 and < 0.11f), $"steps of {steps.Min()} to {steps.Max()} m");
            }
            Walk(40, 5);
            Walk(3, slowFrames);
            Walk(5, slowFrames);
            steps.ForEach(step => Check.Near(0.05, step, 0.005));
            Walk(140, 5);
            Check.Near(ann.LatestPose.X, ann.Pose.X, 0.7);
        }
    }

    public static void ACreepWhoseMovesArePutOffGlidesToo()
    {
        var script = Script.InZone();
        Entity ann = script.Admit();
        var shown = new List<float>();
        for (int move = 0; move < 8; move++)
        {
            script.Pass(2, () => shown.Add(ann.Pose.X));
            script.Say(new Proto.Moves { Dslot = { 1 }, Dx = { 40 } });
        }
        for (int frame = 600; frame < shown.Count; frame++) Check.Near(0.002, shown[frame] - shown[frame - 1], 0.0003);
    }

    public static void APauseOrATeleportIsNotTakenForASlowPace()
    {
        var script = Script.InZone();
        Entity ann = script.Admit();
        foreach (bool isTeleport in new[] { false, true, false })
        {
            script.Pass(1.5);
            if (isTeleport) script.Say(new Proto.Moves { Dslot = { 1 }, Dx = { 900 }, Snapped = { 1 } });
            for (int move = 0; move < 6; move++)
            {
                script.Pass(0.05);
                script.Say(new Proto.Moves { Dslot = { 1 }, Dx = { 25 } });
            }
            Check.Near(ann.LatestPose.X, ann.Pose.X, 0.7);
        }
    }

    public static void TurnsGoTheShortWayAndTeleportsDoNotGlide()
    {
        var (script, yaws) = (Script.InZone(), new List<float>());
        Entity ann = script.Admit();
        script.Pass(0.05);
        script.Say(new Proto.Moves { Dslot = { 1 }, Dyaw = { -20 } });
        script.Pass(0.3, () => yaws.Add(ann.Pose.Yaw));
        Check.That(yaws.All(yaw => yaw is < 0.01f or >= 340)
            && yaws.Any(yaw => yaw is > 341 and < 359), "it turns through 350");
        script.Say(new Proto.Moves { Dslot = { 1 }, Dx = { 900 }, Snapped = { 1 } });
        Check.Equal((9f, true), (ann.Pose.X, ann.Snapped));
    }

    public static void TheClockAllowsForTheRoundTripAndNeverRunsBackward()
    {
        var script = new Script { AnswersPings = false };
        script.Client.Close();
        script.TryReceive(out _);
        script.Client.Connect(() => script);
        script.Pass(0.5);
        script.Join();
        double last = 0;
        int answered = script.Sent.Count - 1;
        script.Pass(30, () =>
        {
            // The Joined came at once, but each pong takes 100 ms each way, from a clock that is 50 ms behind.
            if (answered < script.Sent.Count && script.Sent[answered].Ping.ClientTimeMs is var sent
                && script.Now * 1000 >= sent + 200)
            {
                answered++;
                script.Say(new Proto.ServerMessage { Pong =
                    new() { ClientTimeMs = sent, ZoneTimeMs = script.ZoneMs - 150 } });
            }
            Check.That(script.Client.ZoneTime > last, "time goes forward");
            last = script.Client.ZoneTime;
        });
        Check.Near(0.2, script.Client.RoundTripTime, 0.011);
        Check.Near(script.Now + 99.95, script.Client.ZoneTime, 0.011);
    }
}
