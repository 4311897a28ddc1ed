using System;
using System.Linq;
using System.Threading;
using Sightgrid;
using StandIn;
using UnityEngine;

/// <summary>The components in the stand-in's player loop, against the real server.</summary>
internal static class ConnectionTests
{
    private static SightgridConnection Drop(string address)
    {
        var connection = new GameObject("Sightgrid").AddComponent<SightgridConnection>();
        connection.address = address;
        return connection;
    }

    public static void OneComponentShowsTheOthersAsSpheresAndStopsWithPlay(string scheme)
    {
        using var server = new Server("resume_grace = 600\n" + Server.Field);
        using var players = new Players();
        Client ann = players.Enter(server.Address(scheme), "ann");
        using (var engine = new Engine())
        {
            Camera camera = new GameObject("Camera").AddComponent<Camera>();
            SightgridConnection connection = Drop(server.Address(scheme));
            Thread heardOn = null;
            connection.Client.EntityMoved += _ => heardOn = Thread.CurrentThread;
            void Until(Func<bool> condition) => Waiting.Until(condition, (Action)engine.Frame + players.Poll);

            Until(() => connection.Client.Others.Count == 1 && ann.Others.Count == 1);
            GameObject sphere = Engine.Objects.Single(each => each.name == "player ann");
            Check.That(sphere.activeInHierarchy
                && !sphere.GetComponent<SphereCollider>().enabled, "a sphere shows, and blocks nobody");
            Check.Equal(new Vector3(1.5f, 30, -27.5f), camera.transform.position);
            ann.MoveTo(new(3, 0, 4, 90));
            Until(() => sphere.transform.position == new Vector3(3, 0, 4));
            Check.Equal((90f, Thread.CurrentThread, true),
                (sphere.transform.rotation.eulerAngles.y, heardOn, Application.runInBackground));
        }
        players.Until(() => ann.Others.Count == 0);
        Check.That(SightgridConnection.Main is null, "nothing is left for the next Play");
        Check.Sequence("", Engine.Console);
    }

    public static void APlayThatReloadsNothingKeepsNoHandlerFromTheLast()
    {
        using var server = new Server();
        using var engine = new Engine();
        SightgridConnection connection = Drop(server.Address("tcp"));
        int joins = 0;
        connection.Client.Joined += _ => joins++;
        Waiting.Until(() => connection.Client.IsInZone, engine.Frame);
        engine.PlayAgain();
        Waiting.Until(() => connection.Client.IsInZone, engine.Frame);
        Check.Equal((1, connection), (joins, SightgridConnection.Main));
        Check.Sequence("", Engine.Console);
    }

    public static void PingsGoOnWhileTheZonesSceneLoads()
    {
        using var server = new Server("idle_timeout = 2.5\n" + Server.Field);
        using var engine = new Engine();
        Engine.ScenesInBuild.Add("field");
        SightgridConnection connection = Drop(server.Address("tcp"));
        Waiting.Until(() => Engine.IsLoading, engine.Frame);
        // Outside a zone, the server allows four times the idle timeout.
        DateTime loadedAt = DateTime.UtcNow.AddSeconds(11.5);
        Waiting.Until(() => DateTime.UtcNow > loadedAt, engine.Frame);
        Check.That(connection.Client.IsConnected && !connection.Client.IsInZone, "it waits for the scene");

        (SightgridConnection twin, LocalPlayer player) = (null, null);
        engine.FinishLoad(() => (twin, player) =
            (Drop(server.Address("tcp")), new GameObject("Player").AddComponent<LocalPlayer>()));
        player.connection = twin;
        Waiting.Until(() => player.transform.position == new Vector3(1.5f, 0, 2.5f), engine.Frame);
        Check.That(twin == null && SightgridConnection.Main == connection, "the scene's own connection gave way");
        Check.Sequence("", Engine.Console);
    }

    public static void APortalLoadsTheNextSceneAndJoins()
    {
        using var server = new Server(Server.Arenas);
        using var engine = new Engine();
        Engine.ScenesInBuild.Add("cave");
        Client client = Drop(server.Address("tcp")).Client;
        Waiting.Until(() => client.IsInZone && client.Others.Count == 1, engine.Frame);
        client.Emit(new Arena.V1.Travel());
        Waiting.Until(() => Engine.IsLoading, engine.Frame);
        Check.That(!Engine.Objects.Single(each => each.name == "portal cave").activeInHierarchy,
            "the old zone's portal is hidden");
        Transform player = null;
        engine.FinishLoad(() => player = new GameObject("Player").AddComponent<LocalPlayer>().transform);
        Waiting.Until(() => player.position == new Vector3(7, 0, 7), engine.Frame);
        Check.Equal(("cave", "cave"), (Engine.Scene, client.Zone.Name));
    }

    public static void ADropDuringASceneLoadOrAWalkRespawnsNothing()
    {
        using var server = new Server();
        using var proxy = new Proxy(server.Address("tcp"));
        using var players = new Players();
        Client ann = players.Enter(server.Address("tcp"), "ann");
        using var engine = new Engine();
        Engine.ScenesInBuild.Add("field");
        Client client = Drop(proxy.Address).Client;
        void Until(Func<bool> condition) => Waiting.Until(condition, (Action)engine.Frame + players.Poll);
        Until(() => Engine.IsLoading);
        proxy.Cut();
        Until(() => client.IsReconnecting);
        Transform player = null;
        engine.FinishLoad(() => player = new GameObject("Player").AddComponent<LocalPlayer>().transform);
        Until(() => client.Others.Count == 1 && player.position.x == 1.5f);

        EntityView sphere = Engine.Objects.Single(each => each.name == "player ann").GetComponent<EntityView>();
        Entity shown = sphere.Entity;
        proxy.Cut();
        Until(() => client.IsReconnecting);
        player.position = new Vector3(3, 0, 3);
        ann.MoveTo(new(2, 0, 4));
        Until(() => ann.Find(client.Avatar.Id)?.LatestPose.X == 3 && sphere.transform.position.z == 4);
        Check.Equal((shown, new Vector3(3, 0, 3)), (sphere.Entity, player.position));
        Check.Sequence("", Engine.Console);
    }

    public static void AFailureToEnterIsLoggedOnce()
    {
        using var engine = new Engine();
        Engine.Platform = RuntimePlatform.WebGLPlayer;
        Drop("unused:1").webAddress = "nowhere";
        engine.Frame();
        Check.Contains("error: Sightgrid: \"nowhere\" is not an address", Engine.Console.Single());
    }

    public static void AGameHearsThatItsNameIsTakenAndEntersAgain()
    {
        using var server = new Server();
        using var players = new Players();
        players.Enter(server.Address("tcp"), "ann");
        using var engine = new Engine();
        SightgridConnection connection = Drop(server.Address("tcp"));
        connection.playerName = "ann";
        connection.Failed += error =>
        {
            if (error is RefusedException { Code: ErrorCode.NameTaken }) connection.Enter("bob");
        };
        Waiting.Until(() => connection.Client.IsInZone, (Action)engine.Frame + players.Poll);
        Check.Equal("bob", connection.Client.Avatar.Name);
    }

    public static void TheSampleLogsInJoinsAndWalks()
    {
        using var server = new Server();
        using var players = new Players();
        Client bob = players.Enter(server.Address("tcp"), "bob");
        using var engine = new Engine();
        var connection = new GameObject("Sample").AddComponent<WalkSample>().GetComponent<SightgridConnection>();
        connection.address = server.Address("tcp");
        Engine.Clicked = "Ann";
        engine.Frame();
        Engine.Typed = "ie";
        engine.Frame();
        Engine.Clicked = "Enter";
        Waiting.Until(() => connection.Client.Others.Count == 1, engine.Frame);
        Engine.HeldKey = "W";
        Waiting.Until(() => bob.Others.Any(other => other.Name == "Annie" && other.LatestPose.Z > 3),
            (Action)engine.Frame + players.Poll);
        Check.Contains("field: 1 in sight", Engine.Label);
        foreach (string shape in new[] { "Capsule", "player bob" })
        {
            var renderer = Engine.Objects.Single(each => each.name == shape).GetComponent<MeshRenderer>();
            Check.Equal("SightgridPlaceholder", renderer.sharedMaterial?.shader.name);
        }
    }
}
