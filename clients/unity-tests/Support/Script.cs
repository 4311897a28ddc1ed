using System;
using System.Collections.Generic;
using System.Linq;
using Sightgrid;
using Proto = Sightgrid.Protocol;

/// <summary>A client on a virtual clock, whose server is the test. The zone's clock is 100 s ahead.</summary>
internal sealed class Script : ITransport
{
    private readonly Queue<byte[]> inbox = new();
    private ulong tick;

    internal readonly List<Proto.ClientMessage> Sent = new();
    internal readonly List<string> Log = new();
    internal readonly Client Client;
    internal double Now;
    internal bool IsDisposed, AnswersPings = true, IsDown;

    /// <summary>Each address that was dialled. Nodes are named by one letter, so a string can list them.</summary>
    internal readonly List<string> Dialed = new();
    internal string Dead = "", Frozen = "";

    internal Script(ClientOptions options = null, Func<Client> create = null, string nodes = "a")
    {
        (options ??= new()).Clock = () => Now;
        Client = create?.Invoke() ?? new Client(options);
        Client.Joined += zone => Log.Add($"joined {zone.Name}");
        Client.Left += _ => Log.Add("left");
        Client.EntityEntered += entity => Log.Add($"+{entity.Name}");
        Client.EntityLeft += entity => Log.Add($"{(entity.Destroyed ? "x" : "-")}{entity.Name}");
        Client.Disconnected += error => Log.Add(error.Message);
        Client.Warned += problem => Log.Add(problem.Message);
        Client.Reconnecting += cause => Log.Add($"reconnecting {cause.Reason}");
        Client.Resumed += resumed => Log.Add(resumed.EventsLost ? "resumed with loss" : "resumed");
        Client.Connect(nodes.Select(node => $"{node}"), Dial);
        Client.Poll();
    }

    public bool IsOpen => true;
    internal int Dials => Dialed.Count;
    internal ulong ZoneMs => (ulong)Math.Round((Now + 100) * 1000);
    internal Proto.Move[] Moves => Sent.Select(message => message.Move).Where(move => move != null).ToArray();

    internal static Proto.ZoneInfo Zone(string name = "field") => new()
    {
        Id = name,
        Name = name,
        TickRate = 20,
        StepsPerMetre = 100,
        StepsPerTurn = 360,
        MaxX = 1250,
    };

    internal static Proto.Entity Entity(uint slot, string name, int x = 0, string kind = "player") =>
        new() { Id = 1000u + name[0], Slot = slot, Name = name, Kind = kind, Pose = new() { X = x } };

    internal static Proto.Typed Typed(Game.Chat chat) =>
        new() { Type = Game.Chat.TypeHash, Payload = chat.ToByteArray() };

    internal static Script InZone(ClientOptions options = null) => new Script(options).Join();

    /// <summary>Logged in, with the token 1.</summary>
    internal static Script Resumable(ClientOptions options = null, string nodes = "a")
    {
        var script = new Script(options, nodes: nodes);
        script.Client.Login("me");
        script.Reply(new() { LoggedIn = new() { Zone = Zone(), Token = new byte[] { 1 } } });
        return script;
    }

    /// <summary>What was sent but for pings, each with its id.</summary>
    internal IEnumerable<string> Asked =>
        Sent.Where(message => message.Ping == null).Select(message => $"{message.BodyCase} {message.RequestId}");

    /// <summary>What was sent but for pings, with each move as its yaw.</summary>
    internal IEnumerable<string> Deeds => Sent.Where(message => message.Ping == null)
        .Select(message => message.Move == null ? $"{message.BodyCase}" : $"{message.Move.Pose.Yaw}");

    internal ITransport Dial(string address)
    {
        Dialed.Add(address);
        IsDisposed = false;
        return this;
    }

    /// <summary>Breaks the link, and waits for the client's next one.</summary>
    internal void Cut()
    {
        IsDown = true;
        Client.Poll();
        IsDown = false;
        Sent.Clear();
        for (int frame = 0; frame < 500 && Sent.Count == 0; frame++) Pass(0.01);
    }

    /// <summary>Answers a resume's login. The player's entity is there if the client has a view of that zone.</summary>
    internal void Welcome(uint lastRequestId = 1, string zone = "field", byte token = 2,
        params Proto.ServerMessage[] replies)
    {
        var loggedIn = new Proto.LoggedIn
        {
            Zone = Zone(zone),
            Resumed = true,
            InZone = Client.IsInZone && Client.Zone.Id == zone,
            Token = new[] { token },
            LastRequestId = lastRequestId,
        };
        loggedIn.Replies.AddRange(replies);
        Say(new Proto.ServerMessage { LoggedIn = loggedIn });
    }

    internal void Seat(Proto.Entity avatar = null, bool eventsLost = false) =>
        Say(new Proto.ServerMessage { Joined = new()
            { Zone = Zone(), Avatar = avatar ?? Entity(0, "me", 100), ZoneTimeMs = ZoneMs, EventsLost = eventsLost } });

    internal Script Join(bool asSpectator = false)
    {
        Say(new Proto.ServerMessage { Joined =
            new() { Zone = Zone(), Avatar = asSpectator ? null : Entity(0, "me", 100), ZoneTimeMs = ZoneMs } });
        Log.Clear();
        return this;
    }

    internal Entity Admit(string name = "ann")
    {
        Say(new Proto.Update { EnterSight = { Entity(1, name) } });
        return Client.Others.Single();
    }

    internal void Queue(byte[] bytes) => inbox.Enqueue(bytes);

    internal void Say(Proto.ServerMessage message)
    {
        Queue(message.ToByteArray());
        Client.Poll();
    }

    internal void Say(Proto.Update update)
    {
        (update.Tick, update.ZoneTimeMs) = (++tick, ZoneMs);
        Say(new Proto.ServerMessage { Update = update });
    }

    internal void Say(Proto.Moves moves) => Say(new Proto.Update { Moves = moves });

    internal void Reply(Proto.ServerMessage message)
    {
        message.RequestId = Sent.Last(request => request.RequestId != 0).RequestId;
        Say(message);
    }

    /// <summary>Polls every 10 ms.</summary>
    internal void Pass(double seconds, Action eachFrame = null)
    {
        for (int frame = 0; frame < Math.Round(seconds * 100); frame++)
        {
            Now += 0.01;
            Client.Poll();
            eachFrame?.Invoke();
        }
    }

    public void Poll()
    {
        if (IsDown || Dead.Contains(Dialed.Last())) throw new DisconnectedException(DisconnectReason.Lost, "cut");
    }

    public void Send(ArraySegment<byte> bytes)
    {
        var message = Proto.ClientMessage.Parse(bytes.Array, bytes.Offset, bytes.Count);
        Sent.Add(message);
        if (message.Ping == null || !AnswersPings || Frozen.Contains(Dialed.Last())) return;
        Queue(new Proto.ServerMessage { Pong = new() { ClientTimeMs = message.Ping.ClientTimeMs,
            ZoneTimeMs = Client.IsInZone ? ZoneMs : 0 } }.ToByteArray());
    }

    public bool TryReceive(out ArraySegment<byte> message)
    {
        message = inbox.Count > 0 ? new ArraySegment<byte>(inbox.Dequeue()) : default;
        return message.Array != null;
    }

    public void Dispose() => IsDisposed = true;
}
