using System;
using System.Linq;
using Game;
using Sightgrid;
using Proto = Sightgrid.Protocol;

internal static class AllocationTests
{
    private static object kept;

    public static void TheMeterSeesOneSmallObject() =>
        Check.That(BytesAllocatedBy(() => kept = new object()) > 0 && kept != null, "it is counted");

    /// <summary>
    /// On a real socket: 50 s of 100 entities moving at every tick, with the player's own moves and the pings.
    /// </summary>
    public static void ASteadyStreamOfMovesAllocatesNothing(string scheme)
    {
        const int Crowd = 100;
        double now = 0, sum = 0;
        using var server = new FakeServer(scheme, new() { Clock = () => now });
        Client client = server.Client;
        var update = new Proto.Update { Tick = 1 };
        for (uint slot = 1; slot <= Crowd; slot++)
            update.EnterSight.Add(new() { Id = slot, Slot = slot,
                Components = { Script.Typed(new() { Text = "hi" }) } });
        server.Socket.Send(
            server.Frame(new() { Joined = new() { Zone = Script.Zone(), Avatar = Script.Entity(0, "me") } }));
        server.Socket.Send(server.Frame(new() { Update = update }));
        update = new() { Moves = new() };
        foreach (var column in new[] { update.Moves.Dslot, update.Moves.Dx, update.Moves.Dyaw, update.Moves.Droll })
            column.AddRange(Enumerable.Repeat(1, Crowd));
        update.Moves.AgeMs.AddRange(Enumerable.Repeat(7u, Crowd));
        long moves = 0, allocated = 0;
        client.EntityMoved += _ => moves++;
        void Frame()
        {
            client.Poll();
            client.MoveTo(new((float)now, 0, 0));
            foreach (Entity entity in client.Others)
                sum += entity.Pose.X + entity.Get<Chat>().Text.Length + (entity.Get<Colour>()?.Rgb ?? 0);
        }
        for (uint tick = 1; tick <= 1100; tick++)
        {
            (now, update.Tick, update.ZoneTimeMs) = (tick * 0.05, tick + 1, tick * 50);
            if (tick % 40 == 1)
                server.Socket.Send(
                    server.Frame(new() { Pong = new() { ClientTimeMs = tick * 50, ZoneTimeMs = tick * 50 } }));
            server.Socket.Send(server.Frame(new() { Update = update }));
            if (tick == 100) allocated = 0;
            allocated += BytesAllocatedBy(Frame);
            Waiting.Until(() => moves == tick * Crowd, () => allocated += BytesAllocatedBy(Frame));
        }
        Check.That(sum > 0 && server.Read().Length > 10_000, "poses were read and moves were sent");
        Check.Equal(0, allocated);
    }

    internal static long BytesAllocatedBy(Action action)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        action();
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }
}
