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

    /// <summary>Each tick has packed rows, samples, patches, changes, and an entity that changes tier.</summary>
    public static void ASteadyPackedStreamAllocatesNothing()
    {
        const uint Count = 100;
        var script = Script.InZone();
        Proto.Entity Enter(ulong id, uint slot) =>
            new() { Id = id, Slot = slot, Kind = "wolf", Components = { Script.Typed(new() { Text = "a" }) } };
        var first = new Proto.Update { Crowd = new() };
        for (uint slot = 1; slot <= Count; slot++)
        {
            first.EnterSight.Add(Enter(slot, slot));
            first.Crowd.EnterSight.Add(Enter(Count + slot, slot));
        }
        script.Say(first);

        int[][] levels = Enumerable.Range(0, (int)Count + 1).Select(_ => new int[7]).ToArray();
        int gapLevel = 0;
        long moves = 0, allocated = 0;
        script.Client.EntityMoved += _ => moves++;
        for (uint tick = 1; tick <= 300; tick++)
        {
            // The clock goes on by 50 ms. Every row is a surprise in the first tick, and none is after that.
            var bits = new Bits().Number(0, 0).Number(tick == 1 ? 100u : 0, 0);
            bits.Number(tick == 1 ? 1 : Count + 1, ref gapLevel);
            var update = new Proto.Update { Crowd = new() { Snapped = { 1 } } };
            byte[] patch = { 2, 1, 1, (byte)('a' + tick % 26) };
            for (uint slot = 1; slot <= Count; slot++)
            {
                if (tick == 1) bits.Number(0, ref gapLevel);
                bits.Row(levels[slot], tick == 1 ? 50 : 0, tick % 2 == 0 ? -3 : 5);
                update.Changes.Add(new() { Slot = slot, Component = new() { Type = Chat.TypeHash }, Patch = patch });
                update.Crowd.Changes.Add(new() { Slot = slot, Component = Script.Typed(new() { Text = $"{tick}" }) });
                update.Crowd.Samples.Add(Bits.Samples((slot, (int)tick, 7)));
            }
            if (tick % 2 == 1) update.Crowd.EnterSight.Add(Enter(1, 0));
            else update.Crowd.LeaveSight.Add(0);
            update.Packed = bits.ToArray();
            script.Queue(new Proto.ServerMessage { Update = update }.ToByteArray());
            // The clock stands still, because the script allocates to answer a ping.
            long bytes = BytesAllocatedBy(script.Client.Poll);
            if (tick > 10) allocated += bytes;
        }
        Check.Equal((300 * 2 * Count + 150, "o", "300"),
            (moves, script.Client.Find(2).Get<Chat>().Text, script.Client.Find(2 * Count).Get<Chat>().Text));
        Check.Equal(0, allocated);
    }

    internal static long BytesAllocatedBy(Action action)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        action();
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }
}
