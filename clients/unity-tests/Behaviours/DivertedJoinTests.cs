using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Sightgrid;
using StandIn;
using UnityEngine;
using Proto = Sightgrid.Protocol;

/// <summary>A Join without an id, which the server answers with a Transfer to another zone.</summary>
internal static class DivertedJoinTests
{
    private static void Divert(Script script, string zone) =>
        script.Reply(new() { Transfer = new() { Zone = Script.Zone(zone) } });

    private static void Seat(Script script, string zone) =>
        script.Reply(new() { Joined = new() { Zone = Script.Zone(zone) } });

    public static void ItSharesTheOutcomeOfAHandlersJoin()
    {
        var script = Nodes.LoggedIn();
        script.Client.Transferred += _ => script.Client.Join();
        Task<Zone> join = script.Client.Join();
        Divert(script, "cave");
        Divert(script, "town");
        Seat(script, "town");
        join.Ended();
        Check.Equal("town", join.Result.Id);
    }

    public static void TheGameHearsOfAZoneOnAnotherNodeBeforeItIsJoined()
    {
        var script = Nodes.LoggedIn();
        Task join = script.Client.Join();
        script.SendTo("b", "town", answering: 2);
        script.Welcome(zone: "town");
        Check.That(Check.Throws<RefusedException>(join.Ended).WasTransferred, "the failure says why");
        Check.Sequence("transferred town, Login 0", script.Log.Concat(script.Asked));
    }

    public static void TheWayOutOfAnInstanceIsNoDiversion()
    {
        var script = Nodes.LoggedIn();
        Proto.ZoneInfo room = Script.Zone("duel");
        room.Id = "duel-1";
        script.Say(new Proto.ServerMessage { Joined = new() { Zone = room } });
        script.Say(new Proto.ServerMessage { Left = new() });
        Task join = script.Client.Join();
        script.SendTo("b", "field", answering: 2);
        script.Welcome();
        script.SeatIn("field", answering: 2);
        join.Ended();
        Check.Sequence("joined duel, left, joined field", script.Log);
    }

    public static void AnAccountWhoseZoneIsFullEntersTheFirst()
    {
        using var server = new Server(Server.Field + "[[zone]]\nname = 'hut'\nmax_players = 1");
        using var players = new Players();
        Client ann = players.Add(new() { Timeout = Waiting.Patience.TotalSeconds });
        players.Await(ann.Connect(server.Address("tcp")));
        players.Await(ann.Login("ann", Credentials.Password("a long password", createAccount: true)));
        players.Await(ann.Join("hut"));
        players.Await(ann.Logout());

        using var engine = new Engine();
        var connection = new GameObject("Sightgrid").AddComponent<SightgridConnection>();
        connection.address = server.Address("tcp");
        connection.enterOnStart = false;
        connection.Options.Timeout = Waiting.Patience.TotalSeconds;
        var loads = new List<string>();
        connection.LoadZone = async zone =>
        {
            loads.Add(zone.Name);
            await Task.Yield();
            if (zone.Name == "hut") players.Await(players.Login(server.Address("tcp"), "bob").Join("hut"));
        };
        Task entering = connection.Enter("ann", Credentials.Password("a long password"));
        Waiting.Until(() => entering.IsCompleted, engine.Frame);
        entering.Ended();
        Check.Sequence("hut, field", loads);
        Check.Equal("field", connection.Client.Zone.Id);
    }

    public static void TheComponentLoadsEachSceneOnceAndJoins()
    {
        foreach (bool isLoadInstant in new[] { true, false })
        foreach (string way in new[] { "same node", "other node", "lost reply" })
        {
            using var engine = new Engine();
            var connection = new GameObject("Sightgrid").AddComponent<SightgridConnection>();
            connection.enterOnStart = false;
            var script = new Script(connection.Options, () => connection.Client);
            script.Client.Login("me");
            script.Reply(new() { LoggedIn = new() { Zone = Script.Zone(), Token = new byte[] { 1 } } });
            var loads = new List<string>();
            connection.LoadZone = async zone =>
            {
                loads.Add(zone.Name);
                if (!isLoadInstant) await Task.Yield();
            };
            Task join = connection.Join(script.Client.Zone);
            engine.Frame();
            Check.Equal("", script.Sent.Last(each => each.Join != null).Join.ZoneId);

            if (way == "same node") Divert(script, "town");
            else if (way == "other node") script.SendTo("b", "town", answering: 2);
            else script.Cut();
            if (way != "same node") script.Welcome(lastRequestId: 2, zone: "town");
            engine.Frame();
            Seat(script, "town");
            Waiting.Until(() => join.IsCompleted, engine.Frame);
            join.Ended();
            Check.Sequence("field, town", loads.Concat(Engine.Console));
        }
    }
}
