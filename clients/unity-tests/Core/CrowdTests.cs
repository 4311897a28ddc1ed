using System.Linq;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;

/// <summary>The packed codec and crowd slots, together with the rest of the client.</summary>
internal static class CrowdTests
{
    private static readonly byte[] ReplaceLetter = { 2, 1, 1, (byte)'b' };

    private static void Say(this Script script, Proto.Crowd crowd) => script.Say(new Proto.Update { Crowd = crowd });

    // Slot 0 is the only surprise, and its step takes 50 ms.
    private static byte[] FirstOwnMove(int dx) =>
        new Bits().Number(0, 0).Number(0, 0).Row(new int[7], 50, dx).ToArray();

    public static void EveryLoginAsksForThePackedCodecUnlessItIsTurnedOff()
    {
        foreach (ClientOptions options in new ClientOptions[] { new(), new() { Packed = false } })
        {
            var script = Script.Resumable(options);
            bool first = script.Sent.Single(message => message.Login != null).Login.Packed;
            script.Cut();
            Check.Equal((options.Packed, options.Packed),
                (first, script.Sent.Single(message => message.Login != null).Login.Packed));
        }
        Check.That(new ClientOptions().Packed, "it is the default");
    }

    public static void AResumeKeepsObjectsWhicheverKindOfSlotTheyComeBackBy()
    {
        var script = Script.Resumable().Join();
        script.Say(new Proto.Update
        {
            EnterSight = { Script.Entity(1, "ann") },
            Crowd = new() { EnterSight = { Script.Entity(0, "bob"), Script.Entity(7, "cy"), Script.Entity(8, "dee") } },
        });
        Entity[] before = script.Client.Others.ToArray();
        script.Client.EntityMoved += entity => script.Log.Add($"{entity.Name} at {entity.LatestPose.X}");
        script.Log.Clear();
        script.Cut();
        script.Welcome();
        script.Seat();

        // The old crowd slots mean nothing now.
        script.Say(new Proto.Crowd { LeaveSight = { 0 }, Samples = { Bits.Samples((8, 900, 0)) } });
        script.Say(new Proto.Update
        {
            EnterSight = { Script.Entity(1, "bob") },
            Crowd = new() { EnterSight = { Script.Entity(7, "ann"), Script.Entity(9, "cy", 200) } },
        });
        script.Say(new Proto.ServerMessage { ViewComplete = new() });
        Check.Sequence("ann, bob, cy", before.Intersect(script.Client.Others).Select(entity => entity.Name));
        script.Say(new Proto.Update { LeaveSight = { 1 }, Crowd = new() { LeaveSight = { 7 } } });
        Check.Sequence("reconnecting Lost, resumed, cy at 2, -dee, -bob, -ann", script.Log);
    }

    public static void AResumeStartsTheCodecAfresh()
    {
        var script = Script.Resumable().Join();
        for (int link = 0; link < 2; link++)
        {
            script.Say(new Proto.Update { Packed = FirstOwnMove(300) });
            Check.Equal(4f, script.Client.Avatar?.LatestPose.X);
            script.Cut();
            script.Welcome();
            script.Seat();
        }
    }

    public static void APackedRowCountsFromACorrection()
    {
        var script = Script.InZone();
        script.Client.MoveTo(new(9, 0, 0));
        script.Say(new Proto.ServerMessage { Correction = new() { Pose = new() { X = 500 }, Epoch = 1 } });
        script.Client.MoveTo(new(6, 0, 0));
        script.Say(new Proto.Update { Packed = FirstOwnMove(-25) });
        Check.Equal(4.75f, script.Client.Avatar.Pose.X);
    }

    public static void AnEventKnowsThoseWhoLeaveTheCrowdInItsUpdate()
    {
        var script = Script.InZone();
        Proto.Entity ann = Script.Entity(4, "ann"), bob = Script.Entity(5, "bob");
        script.Client.OnEvent<Chat>(
            (_, context) => script.Log.Add($"{context.Sender.Name} hit {context.Subject.Name}"));
        script.Say(new Proto.Crowd { EnterSight = { ann, bob } });
        script.Say(new Proto.Update
        {
            Crowd = new() { LeaveSight = { 4, 5 }, Destroyed = { 5 } },
            Events = { new() { Sender = ann.Id, Subject = bob.Id, Message = Script.Typed(new()) } },
        });
        Check.Sequence("+ann, +bob, -ann, xbob, ann hit bob", script.Log);
    }

    public static void ASpectatorSeesACrowd()
    {
        var script = new Script().Join(asSpectator: true);
        script.Say(new Proto.Crowd { EnterSight = { Script.Entity(0, "ann") } });
        script.Pass(2);
        script.Say(new Proto.Crowd { Samples = { Bits.Samples((0, 400, 0)) } });
        script.Pass(1);
        Check.Near(2, script.Client.Others.Single().Pose.X, 0.1);
        Check.Equal(null, script.Client.Avatar);
    }

    public static void APatchAppliesToWhatTheServerSentAndSparesTheGamesMessage()
    {
        var script = Script.InZone();
        script.Say(new Proto.Update { Changes = { new() { Component = Script.Typed(new() { Text = "all" }) } } });
        Chat first = script.Client.Avatar.Get<Chat>();
        first.Text = "edited";
        script.Client.SetComponent(first);
        script.Say(new Proto.Update
            { Changes = { new() { Component = new() { Type = Chat.TypeHash }, Patch = ReplaceLetter } } });
        Check.Equal(("bll", "edited"), (script.Client.Avatar.Get<Chat>().Text, first.Text));
    }

    public static void PatchesCannotMakeAComponentGrowForEver()
    {
        var script = Script.InZone(new() { MaxMessageBytes = 1024 });
        script.Say(new Proto.Update { Changes = { new() { Component = new() { Type = 7 } } } });
        byte[] prepend = new byte[] { 0, 0, 100 }.Concat(new byte[100]).ToArray();
        for (int round = 0; round < 11; round++)
            script.Say(new Proto.Update { Changes = { new() { Component = new() { Type = 7 }, Patch = prepend } } });
        Check.Contains("larger than 1024 bytes", script.Log.Last());
    }

    public static void ANameThatIsNotUtf8EndsTheConnection()
    {
        var script = Script.InZone();
        // This is Update.crowd, with one enter whose name is the byte ff.
        script.Queue(FakeServer.Hex("12 0b 08 01 5a 07 1a 05 08 09 22 01 ff"));
        script.Client.Poll();
        Check.Contains("BrokenProtocol", script.Log.Last());
        Check.Contains("not UTF-8", script.Log.Last());
    }

    public static void ACrowdCannotGrowForEver()
    {
        var script = Script.InZone();
        var crowd = new Proto.Crowd();
        for (uint slot = 0; slot <= 32_768; slot++) crowd.EnterSight.Add(new() { Id = 5000 + slot, Slot = slot });
        script.Say(crowd);
        Check.Contains("more than 32768 entities", script.Log.Last());
    }
}
