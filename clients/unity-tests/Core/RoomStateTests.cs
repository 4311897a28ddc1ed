using System;
using System.Linq;
using System.Threading.Tasks;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;
using Cause = Sightgrid.Protocol.Left.Types.Cause;

/// <summary>The room as the client holds it, and being sent out of it, against a scripted server.</summary>
internal static class RoomStateTests
{
    private static Proto.Room Room(string title = "den", ulong startedAtMs = 0) => new()
    {
        Info = new() { Id = "field", Title = title, Playing = startedAtMs > 0 },
        Members = { new() { Number = 2, Name = "ann" }, new() { Number = 5, Name = "me" } },
        Owner = 2,
        OwnNumber = 5,
        StartedAtMs = startedAtMs,
    };

    private static Proto.ServerMessage Joined(Script script, Proto.Room room) => new() { Joined = new()
        { Zone = Script.Zone(), Avatar = Script.Entity(0, "me"), ZoneTimeMs = script.ZoneMs, Room = room } };

    private static Proto.Left Kick => new() { Cause = Cause.Dismissed, Detail = "rude" };

    private static Script InRoom()
    {
        var script = Script.Resumable();
        script.Client.RoomChanged += room => script.Log.Add($"room {room.Title}");
        script.Client.LogDismissals(script.Log);
        script.Client.Transferred += _ => script.Log.Add("transferred");
        script.Say(Joined(script, Room()));
        Check.Sequence("joined field, room den", script.Log);
        script.Log.Clear();
        return script;
    }

    private static void WelcomeWith(this Script script, Proto.Left left) =>
        script.Say(new Proto.ServerMessage
            { LoggedIn = new() { Zone = Script.Zone("town"), Resumed = true, LastRequestId = 1, Left = left } });

    public static void TheRoomChangesAfterTheEntitiesAndBeforeTheEvents()
    {
        var script = InRoom();
        Room room = script.Client.Room;
        Check.Equal(("ann", "me", false, (double?)null), (room.Owner.Name, room.Own.Name, room.IsOwner, room.PlayTime));
        script.Client.OnEvent<Chat>((_, context) => script.Log.Add($"{room.Title} at {context.PlayTime * 1000 ?? -1}"));
        Proto.Typed chat = Script.Typed(new());
        script.Say(new Proto.Update
        {
            EnterSight = { Script.Entity(1, "ann") },
            Room = Room("pit", script.ZoneMs),
            Events = { new() { Message = chat }, new() { Message = chat, PlayTimeMs = 0 },
                new() { Message = chat, PlayTimeMs = 250 } },
        });
        Check.Sequence("+ann, room pit, pit at -1, pit at 0, pit at 250", script.Log);
        script.Pass(3);
        Check.Near(3, room.PlayTime.Value, 0.05);
        script.Say(new Proto.ServerMessage { Left = new() });
        Check.That(script.Client.Room == null && room.PlayTime == null, "the room and its clock are gone");
        Check.Equal("left", script.Log.Last());
    }

    public static void AReservationOutlivesTheNextMessage()
    {
        var script = Script.Resumable();
        Task<Reservation> Create(string title)
        {
            Task<Reservation> made = script.Client.CreateRoom();
            script.Reply(new() { RoomCreated = new() { Zone = Script.Zone(title),
                Room = new() { Title = title, Message = Script.Typed(new() { Text = title }) } } });
            return made;
        }
        Check.Sequence("one one one, two two two", new[] { Create("one"), Create("two") }.Select(made => made.Result)
            .Select(seat => $"{seat.Zone.Id} {seat.Room.Title} {seat.Room.Message.As<Chat>().Text}"));
    }

    public static void AJoinCarriesItsPasswordAndMessageAndBadArgumentsSendNothing()
    {
        var script = Script.Resumable();
        script.Client.Join("den", password: "sesame", message: Typed.Pack(new Chat { Text = "red" }));
        Check.Throws<ArgumentOutOfRangeException>(() => script.Client.CreateRoom(new() { Size = -1 }), "Size");
        Check.Throws<ArgumentOutOfRangeException>(() => script.Client.ListRooms(new() { Limit = -1 }), "Limit");
        Check.Throws<ArgumentException>(() => script.Client.EditRoom(new() { Template = "duel" }), "Template");
        Check.Throws<ArgumentOutOfRangeException>(() => script.Client.QuickMatch(new() { Size = -1 }), "Size");
        Check.Throws<ArgumentNullException>(() => script.Client.EditRoom(null), "changes");
        Proto.Join join = script.Sent.Last().Join;
        Check.Equal(("den", "sesame", Chat.TypeHash, "red"),
            (join.ZoneId, join.Password, join.Message.Type, Chat.Parse(join.Message.Payload).Text));
    }

    public static void ASpectatorsOwnComponentsComeAsTheZones()
    {
        var script = Script.Resumable().Join(asSpectator: true);
        script.Client.OnZoneComponent<Chat>(chat => script.Log.Add(chat?.Text ?? "gone"));
        Proto.Typed hand = Script.Typed(new() { Text = "aces" });
        script.Say(new Proto.Update { Changes = { new() { OfZone = true, Component = hand } } });
        Check.Equal("aces", script.Client.Zone.Get<Chat>().Text);
        script.Say(new Proto.Update { Changes = { new() { OfZone = true, Component = hand, Removed = true } } });
        Check.Sequence("aces, gone", script.Log);
    }

    public static void AResumeKeepsTheRoomAndTellsOnlyOfAChange()
    {
        var script = InRoom();
        Room room = script.Client.Room;
        foreach (string title in new[] { "den", "pit" })
        {
            script.Cut();
            script.Welcome();
            script.Say(Joined(script, Room(title)));
        }
        Check.Sequence("reconnecting Lost, resumed, reconnecting Lost, room pit, resumed", script.Log);
        Check.Equal(room, script.Client.Room);
    }

    public static void ADismissalDuringADropIsToldOnceAndIsNoTransfer()
    {
        var script = InRoom();
        for (int drop = 0; drop < 2; drop++)
        {
            script.Cut();
            script.WelcomeWith(Kick);
            Check.Sequence("Login 0", script.Asked);
        }
        Check.Sequence("reconnecting Lost, left, Dismissed rude, resumed with loss, reconnecting Lost, resumed",
            script.Log);
        Check.That(script.Client is { IsInZone: false, Room: null, Zone: { Id: "town" } }, "it is outside");
    }

    public static void AJoinWhoseRoomWasLostWithItsReplyIsNotRepeated()
    {
        var script = Script.Resumable();
        Task join = script.Client.Join("field");
        script.Cut();
        var loggedIn = new Proto.LoggedIn
            { Zone = Script.Zone("town"), Resumed = true, LastRequestId = 2, Left = Kick };
        loggedIn.Replies.Add(new() { RequestId = 2, Joined = Joined(script, Room()).Joined });
        script.Say(new Proto.ServerMessage { LoggedIn = loggedIn });
        join.Ended();
        Check.Sequence("Login 0", script.Asked);
        Check.Sequence("reconnecting Lost, joined field, left, resumed with loss", script.Log);
    }

    public static void ADismissalMayCrossTheResumesJoin()
    {
        Script Crossed(Func<Script, Proto.ServerMessage> answer)
        {
            var script = InRoom();
            script.Cut();
            script.Welcome();
            script.Say(new Proto.ServerMessage { Left = Kick });
            script.Say(answer(script));
            return script;
        }
        const string Outcome = "reconnecting Lost, left, Dismissed rude, resumed with loss";
        Check.Sequence(Outcome, Crossed(_ => new() { Error = new() { Code = Proto.Error.Types.Code.Forbidden } }).Log);
        Check.Sequence(Outcome, Crossed(_ => new() { Transfer = new() { Zone = Script.Zone("town") } }).Log);
        Check.Sequence("Login 0, Join 0, Leave 0", Crossed(script => Joined(script, null)).Asked);
    }

    public static void ARefusalOfTheResumesJoinIsADismissalAndKeepsTheSession()
    {
        foreach (var (code, cause) in new[] { (ErrorCode.Forbidden, "Dismissed"), (ErrorCode.NotFound, "Closed") })
        {
            var script = InRoom();
            script.Cut();
            script.Welcome();
            script.Say(new Proto.ServerMessage { Error = new() { Code = (Proto.Error.Types.Code)code } });
            Check.Sequence($"reconnecting Lost, left, {cause} , resumed with loss", script.Log);
        }
    }

    public static void AJoinOfAClosedRoomIsAnsweredByATransfer()
    {
        var script = InRoom();
        script.Say(new Proto.ServerMessage { Left = new() { Cause = Cause.Closed, Detail = "over" } });
        Task join = script.Client.Join();
        script.Reply(new() { Transfer = new() { Zone = Script.Zone("town") } });
        Check.Equal((ErrorCode.NotFound, "town"),
            (Check.Throws<RefusedException>(join.Ended).Code, script.Client.Zone.Id));
        Check.Sequence("left, Closed over, transferred", script.Log);
    }
}
