using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Sightgrid;
using Proto = Sightgrid.Protocol;

/// <summary>The wait for a quick match, against a scripted server.</summary>
internal static class MatchTests
{
    private static void Match(this Script script, string id) =>
        script.Say(new Proto.ServerMessage { Matched = new() { Zone = Script.Zone(id), Room = new() { Id = id } } });

    private static void Done(this Script script) => script.Reply(new() { Done = new() });

    private static string Seat(this Task<Reservation> match)
    {
        match.Ended();
        return match.Result.Zone.Id;
    }

    private static (Script, Task<Reservation>) Queued(CancellationToken cancellation = default)
    {
        var script = Script.Resumable();
        Task<Reservation> match =
            script.Client.QuickMatch(new() { Template = "duel", Map = "ice", Size = 2 }, cancellation);
        script.Done();
        return (script, match);
    }

    public static void TheWaitOutlastsTheTimeoutAndAResume()
    {
        var (script, match) = Queued();
        Proto.QuickMatch asked = script.Sent.Last().QuickMatch;
        Check.Equal(("duel", "ice", 2u), (asked.Template, asked.Map, asked.Size));
        script.Pass(100);
        script.Cut();
        script.Welcome(lastRequestId: 2);
        script.Pass(100);
        script.Match("a");
        script.Match("a");
        Check.Equal("a", match.Seat());
        Check.Sequence("Login 0", script.Asked);
    }

    public static void AMatchThatCrossesACancelIsNotTheNextWaits()
    {
        var (script, first) = Queued();
        Task<Reservation> second = script.Client.QuickMatch(new() { Map = "lava" });
        script.Match("ice");
        script.Done();
        Check.That(first.IsCanceled && !second.IsCompleted, "the second has taken the first's place");
        script.Match("lava");
        Check.Equal("lava", second.Seat());
        Check.Sequence("Login 1, QuickMatch 2, CancelMatch 3, QuickMatch 4", script.Asked);
    }

    public static void ATokenFromAnotherThreadCancelsInsideThePoll()
    {
        using var source = new CancellationTokenSource();
        var (script, match) = Queued(source.Token);
        Check.That(Task.Run(source.Cancel).Wait(Waiting.Patience) && !match.IsCompleted, "nothing ends outside a poll");
        script.Match("too late");
        Check.Equal(source.Token, Check.Throws<TaskCanceledException>(match.Ended).CancellationToken);
        Check.That(script.Client.QuickMatch(cancellation: source.Token).IsCanceled, "a spent token asks nothing");
        Check.Sequence("Login 1, QuickMatch 2, CancelMatch 3", script.Asked);
    }

    public static void ATokenDoesNotGiveUpASeatThatWasHandedOver()
    {
        using var source = new CancellationTokenSource();
        var (script, match) = Queued(source.Token);
        script.Match("a");
        source.Cancel();
        script.Pass(1);
        Check.Equal(("a", "QuickMatch 2"), (match.Seat(), script.Asked.Last()));
    }

    public static void TheWaitFailsWithTheSession()
    {
        var (script, match) = Queued();
        script.Say(new Proto.ServerMessage { Disconnect = new() { Reason = Proto.Disconnect.Types.Reason.Kicked } });
        Check.Equal(DisconnectReason.Kicked, Check.Throws<DisconnectedException>(match.Ended).Reason);
        Check.Throws<DisconnectedException>(script.Client.QuickMatch().Ended, "Kicked");
    }

    public static void AnUnansweredRequestTimesOutAndIsWithdrawn()
    {
        var script = Script.Resumable();
        Task match = script.Client.QuickMatch();
        script.Pass(16);
        Check.Throws<TimedOutException>(match.Ended, "QuickMatch");
        Check.Sequence("Login 1, QuickMatch 2, CancelMatch 3", script.Asked);
    }

    public static void AMatchThatOvertakesTheRejoinIsTaken()
    {
        var script = Script.Resumable().Join();
        Task<Reservation> match = script.Client.QuickMatch();
        script.Cut();
        script.Welcome(lastRequestId: 2, replies: new Proto.ServerMessage { RequestId = 2, Done = new() });
        script.Match("a");
        script.Seat();
        Check.Equal("a", match.Seat());
        Check.Sequence("Login 0, Join 0", script.Asked);
    }

    public static void AfterALostReplyARefusalIsFoundByAskingAgain()
    {
        var script = Script.Resumable();
        Task match = script.Client.QuickMatch(new() { Template = "nowhere" });
        script.Cut();
        script.Welcome(lastRequestId: 2);
        Check.Sequence("Login 0, QuickMatch 3", script.Asked);
        Check.Equal("nowhere", script.Sent.Last().QuickMatch.Template);
        script.Reply(new() { Error = new() { Code = Proto.Error.Types.Code.NotFound } });
        Check.Equal(ErrorCode.NotFound, Check.Throws<RefusedException>(match.Ended).Code);
    }

    public static void ALostCancelSucceedsAndALostListIsRepeatedButNoRoomIsMadeTwice()
    {
        var (script, match) = Queued();
        Task cancel = script.Client.CancelMatch(), list = script.Client.ListRooms(), made = script.Client.CreateRoom();
        script.Cut();
        script.Welcome(lastRequestId: 5);
        script.Reply(new() { RoomList = new() });
        cancel.Ended();
        list.Ended();
        Check.Throws<TaskCanceledException>(match.Ended);
        Check.Throws<ReplyLostException>(made.Ended);
        Check.Sequence("Login 0, ListRooms 4", script.Asked);
    }
}
