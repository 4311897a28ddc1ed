using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Game;
using Sightgrid;

/// <summary>The real server, through a proxy that cuts each link after a seeded number of bytes.</summary>
internal static class CutLinkTests
{
    private const int Links = 24;

    public static void TheViewIsExactAndEveryEventComesOnce(string scheme) =>
        Endure(scheme, null, seed: 1, handshakeBytes: scheme == "ws" ? 160 : 0);

    public static void TheSameHoldsOverTls()
    {
        using var certificate = new Certificate();
        Endure("tls", certificate, seed: 2, handshakeBytes: 800);
    }

    private static void Endure(string scheme, Certificate certificate, int seed, int handshakeBytes)
    {
        using var server = new Server("resume_grace = 600\n" + Server.Field + certificate?.Settings);
        using var proxy = new Proxy(server.Address(scheme));
        using var players = new Players();
        var options = new ClientOptions { TrustedCertificate = certificate?.Pem };
        Client Enter(string address, string name) => players.Enter(address, name, options: options);
        Client ann = Enter(proxy.Address, "ann"), bob = Enter(server.Address(scheme), "bob"),
            cy = Enter(server.Address(scheme), "cy");
        players.Until(() => ann.Others.Count == 2 && bob.Others.Count == 2);
        var before = (ann.Avatar, ann.Find(bob.Avatar.Id), bob.Find(ann.Avatar.Id));
        List<string> annHeard = new(), bobHeard = new();
        var resumes = new List<bool>();
        ann.OnEvent<Chat>((chat, _) => annHeard.Add(chat.Text));
        bob.OnEvent<Chat>((chat, _) => bobHeard.Add(chat.Text));
        ann.Resumed += resumed => resumes.Add(resumed.EventsLost);

        var random = new Random(seed);
        proxy.Allowance = () =>
        {
            // Every other link ends in its handshake, its Login or its Join.
            int bytes = handshakeBytes + (proxy.Links % 2 == 0 ? random.Next(1, 50) : random.Next(300, 900));
            return random.Next(2) == 0 ? (bytes, int.MaxValue) : (int.MaxValue, bytes * 2);
        };
        proxy.Cut();
        var emits = new List<Task>();
        Task coming = Task.CompletedTask;
        int polls = 0;
        void Play()
        {
            players.Poll();
            if (++polls % 10 != 0) return;
            int round = emits.Count;
            emits.Add(ann.Emit(new Chat { Text = $"ann {round}" }, Audience.Zone, echo: true));
            bob.Emit(new Chat { Text = $"bob {round}" }, Audience.Zone, echo: true);
            if (round % 7 == 0) bob.RemoveComponent<Colour>();
            else bob.SetComponent(new Colour { Rgb = (uint)round });
            ann.MoveTo(new(1 + round % 64 / 64f, 0, 2));
            bob.MoveTo(new(1, 0, 2 + round % 50 / 50f));
            if (round % 9 == 0 && coming.IsCompleted) coming = cy.IsInZone ? cy.Leave() : cy.Join();
        }
        for (int links = 2; links <= Links; links++) Waiting.Until(() => proxy.Links >= links, Play);
        proxy.Allowance = null;
        proxy.Cut();
        ann.MoveTo(new(3, 0, 3));

        // A player's own pose is not rounded to the zone's steps, as others see it.
        string Place(WorldPose pose) => $"{pose.X:F2} {pose.Y:F2} {pose.Z:F2} {pose.Yaw:F0}";
        string Seen(Client viewer) => string.Join(", ", viewer.Others.Append(viewer.Avatar).OrderBy(each => each.Id)
            .Select(each => $"{each.Id} {Place(each.LatestPose)} {each.Get<Colour>()?.Rgb}"));
        players.Await(coming);
        players.Until(() => emits.All(emit => emit.IsCompleted) && !ann.IsReconnecting && Seen(ann) == Seen(bob)
            && Math.Min(annHeard.Count, bobHeard.Count) >= 2 * emits.Count);
        Check.Sequence(string.Join(", ", bobHeard), annHeard);
        foreach (string name in new[] { "ann", "bob" })
            Check.Sequence(string.Join(", ", emits.Select((_, round) => $"{name} {round}")),
                annHeard.Where(text => text.StartsWith(name, StringComparison.Ordinal)));
        Check.That(emits.All(emit => emit.Exception?.InnerException is null or ReplyLostException), "no emit failed");
        Check.That(resumes.Count is > 1 and < Links && !resumes.Contains(true), "resumes were cut, and lost nothing");
        Check.Equal(before, (ann.Avatar, ann.Find(bob.Avatar.Id), bob.Find(ann.Avatar.Id)));
        Check.Equal(new WorldPose(3, 0, 3), ann.Avatar.Pose);
    }

    public static void ARestartedGameCarriesOnFromItsResumePoint(string scheme)
    {
        using var server = new Server("resume_grace = 600\n" + Server.Field);
        using var players = new Players();
        Client before = players.Enter(server.Address(scheme), "ann");
        Client bob = players.Enter(server.Address(scheme), "bob");
        var heard = new List<string>();
        before.OnEvent<Chat>((chat, _) => heard.Add(chat.Text));
        bob.Emit(new Chat { Text = "seen" }, Audience.Zone);
        players.Until(() => heard.Count == 1);
        string point = before.ResumePoint;
        ulong avatar = before.Avatar.Id;
        players.Await(bob.Emit(new Chat { Text = "missed" }, Audience.Zone));

        Client after = players.Add();
        var heardAfter = new List<string>();
        after.OnEvent<Chat>((chat, _) => heardAfter.Add(chat.Text));
        players.Await(after.Connect(server.Address(scheme)));
        Session session = players.Await(after.Login("", Credentials.Resume(point)));
        players.Await(after.Join());
        players.Await(after.Emit(new Chat { Text = "back" }, Audience.Zone, echo: true));
        players.Until(() => heardAfter.Contains("back"));
        Check.Equal(("ann", true, avatar), (session.Name, session.WasInZone, after.Avatar.Id));
        Check.Sequence("missed, back", heardAfter);
    }

    public static void JoinsLeavesAndTransfersSurviveLostReplies()
    {
        using var server = new Server(Server.Arenas);
        using var players = new Players();
        Client ann = players.Add(), bob = players.Enter(server.Address("tcp"), "bob");
        var wire = default(Deaf);
        players.Await(ann.Connect(() => wire = new Deaf(server.Address("tcp"))));
        players.Await(ann.Login("ann"));
        Task Unanswered(Func<Task> ask, bool isThenSeen)
        {
            wire.IsDeaf = true;
            Task task = ask();
            players.Until(() => bob.Others.Any(other => other.Name == "ann") == isThenSeen);
            wire.IsCut = true;
            players.Until(() => task.IsCompleted && !ann.IsReconnecting);
            return task;
        }
        Unanswered(() => ann.Join(), isThenSeen: true).Ended();
        Check.Equal("ann", bob.Find(ann.Avatar.Id).Name);
        Unanswered(ann.Leave, isThenSeen: false).Ended();
        players.Await(ann.Join());
        players.Until(() => bob.Find(ann.Avatar.Id) != null);
        string sentTo = null;
        ann.Transferred += transfer => sentTo = transfer.Zone.Name;
        Unanswered(() => ann.Emit(new Arena.V1.Travel()), isThenSeen: false).Ended();
        Check.Equal(("cave", "cave"), (sentTo, players.Await(ann.Join()).Name));
    }
}
