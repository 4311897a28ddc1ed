using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Arena.V1;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;

/// <summary>The packed codec against the real server.</summary>
internal static class PackedServerTests
{
    private const int Wolves = 700;

    private static readonly string Pack = $@"
        [[zone]]
        name = 'meadow'
        rules = 'arena'
        min = [-40, -40]
        max = [40, 40]
        spawn_points = [[0, 0, 0]]
        view_radius = 150
        settings = {{ wolves = {Wolves} }}";

    public static void APackedAndAPlainClientEndWithTheSameView(string scheme)
    {
        using var server = new Server();
        using var players = new Players();
        var tap = new Tap(players, server.Address(scheme), "packed", new());
        var plain = new Tap(players, server.Address(scheme), "plain", new() { Packed = false });
        Client ann = players.Enter(server.Address(scheme), "ann");
        string padding = new('-', 100);
        var random = new Random(1);
        for (int step = 0; step < 20; step++)
        {
            var pose = new WorldPose(1.5f + step / 4f, random.Next(2) / 4f, 2.5f, 45 * random.Next(8), 45 * (step % 2));
            string text = padding + step;
            ann.MoveTo(pose);
            players.Await(ann.SetComponent(new Chat { Text = text }));
            bool HasIt(Client client) => client.Find(ann.Avatar.Id) is { } seen && seen.LatestPose.Equals(pose)
                && seen.Get<Chat>()?.Text == text;
            players.Until(() => HasIt(tap.Client) && HasIt(plain.Client) && ann.Avatar.Get<Chat>()?.Text == text);
            Check.Equal(Vectors.ExactPose(plain.Client.Find(ann.Avatar.Id)),
                Vectors.ExactPose(tap.Client.Find(ann.Avatar.Id)));
        }
        Check.That(tap.Updates.All(update => update.Packed.Length > 0), "every update is packed");
        Check.That(tap.Updates.SelectMany(update => update.Changes).Any(change => change.Patch.Length > 0),
            "patches came");
        Check.That(plain.Updates.All(update => update.Packed.Length == 0), "the plain client got none of it");
    }

    public static void ACrowdMovesAndKeepsItsObjectsThroughAResume()
    {
        using var server = new Server("resume_grace = 600\n" + Pack);
        using var players = new Players();
        using var proxy = new Proxy(server.Address("tcp"));
        var tap = new Tap(players, proxy.Address, "ann", new() { Timeout = 60, ResumeTimeout = 60 });
        Client ann = tap.Client;
        players.Until(() => tap.CompleteViews > 0 && ann.Others.Count == Wolves
            && tap.Updates.Any(update => update.Crowd?.Samples.Count > 0));
        HashSet<Entity> wolves = ann.Others.ToHashSet(), moved = new();
        var strays = new List<string>();
        ann.EntityEntered += entity => strays.Add($"+{entity.Id}");
        ann.EntityLeft += entity => strays.Add($"-{entity.Id}");
        ann.EntityMoved += entity => moved.Add(entity);

        int views = tap.CompleteViews;
        proxy.Cut();
        players.Until(() => proxy.Links > 1 && tap.CompleteViews > views);
        moved.Clear();
        players.Until(() => moved.Count > Wolves / 2);
        Check.Sequence("", strays);
        Check.That(wolves.SetEquals(ann.Others), "the objects are the same");
        Check.That(wolves.All(wolf => wolf.Kind == "wolf" && wolf.Get<Health>().Points > 0), "each has its health");
    }

    /// <summary>A client in the zone, on one of the package's own transports, and all that it has received.</summary>
    private sealed class Tap : ITransport
    {
        private ITransport inner;

        internal Tap(Players players, string address, string name, ClientOptions options)
        {
            Client = players.Add(options);
            players.Await(Client.Connect(() =>
            {
                inner = (ITransport)typeof(Client).Assembly.GetType("Sightgrid.Transports")
                    .GetMethod("Open", BindingFlags.NonPublic | BindingFlags.Static)
                    .Invoke(null, new object[] { address, options });
                return this;
            }));
            players.Await(Client.Login(name));
            players.Await(Client.Join());
        }

        internal Client Client { get; }
        internal List<Proto.Update> Updates { get; } = new();
        internal int CompleteViews { get; private set; }

        public bool IsOpen => inner.IsOpen;

        public void Poll() => inner.Poll();
        public void Send(ArraySegment<byte> message) => inner.Send(message);
        public void Dispose() => inner.Dispose();

        public bool TryReceive(out ArraySegment<byte> bytes)
        {
            if (!inner.TryReceive(out bytes)) return false;
            var message = Proto.ServerMessage.Parse(bytes.Array, bytes.Offset, bytes.Count);
            if (message.Update != null) Updates.Add(message.Update);
            if (message.ViewComplete != null) CompleteViews++;
            return true;
        }
    }
}
