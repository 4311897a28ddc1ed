using System.Linq;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;

/// <summary>What becomes of the view in a resume.</summary>
internal static class ReconcileTests
{
    private static Script Resume(Script script, Proto.Entity avatar = null)
    {
        script.Log.Clear();
        script.Cut();
        script.Welcome();
        script.Seat(avatar);
        return script;
    }

    private static Proto.Entity Saying(string text, uint slot, string name, int x = 0)
    {
        Proto.Entity entity = Script.Entity(slot, name, x);
        if (text != null) entity.Components.Add(Script.Typed(new() { Text = text }));
        return entity;
    }

    public static void EntitiesKeepTheirObjectsAndTheRestLeaveWhenTheViewIsComplete()
    {
        var script = Script.Resumable().Join();
        script.Say(new Proto.Update
            { EnterSight = { Script.Entity(1, "ann"), Script.Entity(2, "bob"), Script.Entity(3, "cy") } });
        Entity bob = script.Client.Others.Single(each => each.Name == "bob");
        // A second drop before the view is whole changes nothing.
        Resume(Resume(script));
        foreach (Proto.Entity entity in
            new[] { Script.Entity(1, "dee"), Script.Entity(2, "cy"), Script.Entity(3, "bob", 50) })
        {
            script.Pass(8);
            script.Say(new Proto.Update { EnterSight = { entity } });
        }
        script.Say(new Proto.Moves { Dslot = { 3 }, Dx = { 25 } });
        Check.Sequence("reconnecting Lost, resumed, +dee", script.Log);
        script.Say(new Proto.ServerMessage { ViewComplete = new() });
        Check.Sequence("reconnecting Lost, resumed, +dee, -ann", script.Log);
        script.Pass(3);
        Check.Equal((bob, 0.75f, 3), (script.Client.Find(bob.Id), bob.Pose.X, script.Client.Others.Count));
    }

    public static void OnlyComponentsThatDifferAreReported()
    {
        var script = Script.Resumable().Join();
        Proto.ComponentChange weather = new() { OfZone = true, Component = Script.Typed(new() { Text = "rain" }) },
            sky = new() { OfZone = true, Component = new() { Type = Colour.TypeHash } };
        script.Say(new Proto.Update
        {
            EnterSight = { Saying("a", 1, "ann"), Saying("b", 2, "bob"), Saying("c", 3, "cy") },
            Changes = { weather, sky },
        });
        script.Client.OnComponent<Chat>((chat, entity) => script.Log.Add($"{entity.Name}={chat?.Text}"));
        script.Client.OnZoneComponent<Chat>(chat => script.Log.Add($"weather={chat?.Text}"));
        script.Client.OnZoneComponent<Colour>(colour => script.Log.Add($"sky={colour?.Rgb}"));
        Resume(script, Saying("m", 0, "me", 100)).Say(new Proto.Update
        {
            EnterSight = { Saying("a", 1, "ann"), Saying("new", 2, "bob"), Saying(null, 3, "cy") },
            Changes = { weather },
        });
        script.Say(new Proto.ServerMessage { ViewComplete = new() });
        Check.Sequence("reconnecting Lost, me=m, resumed, bob=new, cy=, sky=", script.Log);
        Check.Equal("rain", script.Client.Zone.Get<Chat>().Text);
    }

    public static void ThePlayerWalksOnUnlessTheServerHasPlacedIt()
    {
        var script = Script.Resumable().Join();
        script.Client.Corrected += placed => script.Log.Add($"{placed.Cause}");
        script.Client.MoveTo(new(2, 0, 0));
        Resume(script);
        Check.Equal((2f, 200), (script.Client.Avatar.Pose.X, script.Moves.Single().Pose.X));
        script.Cut();
        script.Welcome();
        script.Say(new Proto.ServerMessage
            { Joined = new() { Zone = Script.Zone(), Avatar = Script.Entity(0, "me", 150), LastMoveTimeMs = 1 } });
        Check.Equal((2f, 200), (script.Client.Avatar.Pose.X, script.Moves.Single().Pose.X));
        Resume(script, Script.Entity(0, "me", 900));
        Check.Equal((9f, 0), (script.Client.Avatar.Pose.X, script.Moves.Length));
        Check.Sequence("reconnecting Lost, Teleported, resumed", script.Log);
    }

    public static void AnotherAvatarMeansAFreshView()
    {
        var script = Script.Resumable().Join();
        script.Admit();
        Resume(script, Script.Entity(0, "twin"));
        Check.Sequence("reconnecting Lost, -ann, left, joined field, resumed with loss", script.Log);
    }
}
