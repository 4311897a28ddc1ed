using System;
using System.Collections.Generic;
using System.Linq;
using Proto = Sightgrid.Protocol;

/// <summary>The client, on the packed codec's vectors with some of their messages spoilt.</summary>
internal static class PackedFuzzTests
{
    public static void ASpoiltUpdateIsAppliedOrEndsTheConnection()
    {
        byte[][][] streams = Vectors.All().Where(vector => !vector.steps.Last().ContainsKey("refused"))
            .Select(vector => vector.steps.Take(12).Select(Vectors.Message).ToArray()).ToArray();
        Fuzzer.Run(5000, "ended, lived", (random, trail) =>
        {
            var script = new Script();
            foreach (byte[] sound in random.Pick(streams))
            {
                byte[] bytes = script.Client.IsInZone && random.Next(5) == 0 ? Spoil(random, sound) : sound;
                trail.Add(bytes);
                script.Queue(bytes);
                script.Now += 0.05;
                long allocated = AllocationTests.BytesAllocatedBy(script.Client.Poll);
                Check.That(allocated < (1 << 20) + 1024 * bytes.Length, $"{allocated} bytes are few enough");
                Check.That(script.Client.Others.All(entity => !float.IsNaN(entity.Pose.X + entity.Pose.Yaw)),
                    "poses are numbers");
                if (script.Client.IsConnected) continue;
                // Spoilt bytes may by chance be a Disconnect.
                if (!script.Log.Last().Contains("BrokenProtocol"))
                    Check.That(Proto.ServerMessage.Parse(bytes).Disconnect != null, script.Log.Last());
                return "ended";
            }
            return "lived";
        });
    }

    /// <summary>Updates have a reader of their own, which must agree with the generated one.</summary>
    public static void AnUpdateMeansTheSameAfterTheGeneratedCodeHasRewrittenIt()
    {
        byte[][][] streams = Vectors.All().Select(vector => vector.steps.Take(8).Select(Vectors.Message).ToArray())
            .ToArray();
        Fuzzer.Run(3000, "compared, unparsed", (random, trail) =>
        {
            byte[][] stream = random.Pick(streams);
            int last = random.Next(1, stream.Length);
            byte[] update = Proto.ServerMessage.Parse(stream[last]).Update.ToByteArray();
            byte[] spoilt = Fuzzer.Nest(random.Mutate(update, update), 1, 2), rewritten;
            trail.Add(spoilt);
            try { rewritten = Proto.ServerMessage.Parse(spoilt).ToByteArray(); }
            catch (FormatException) { return "unparsed"; }
            Check.Equal(Outcome(stream.Take(last).Append(rewritten)), Outcome(stream.Take(last).Append(spoilt)));
            return "compared";
        });
    }

    private static string Outcome(IEnumerable<byte[]> messages)
    {
        var script = new Script();
        foreach (byte[] message in messages) script.Queue(message);
        script.Client.Poll();
        return string.Join(", ", script.Log.Concat(script.Client.Others.Select(Vectors.ExactPose)));
    }

    // Most changes to a whole message only break its protobuf, so most of these go inside the packed fields.
    private static byte[] Spoil(Random random, byte[] sound)
    {
        if (random.Next(4) == 0) return random.Mutate(sound, sound);
        var message = Proto.ServerMessage.Parse(sound);
        Proto.Update update = message.Update;
        if (random.Next(2) == 0) update.Packed = SpoilField(random, update.Packed);
        foreach (Proto.ComponentChange change in update.Changes)
            if (random.Next(3) == 0) change.Patch = SpoilField(random, change.Patch);
        for (int block = 0; block < update.Crowd?.Samples.Count; block++)
            update.Crowd.Samples[block] = SpoilField(random, update.Crowd.Samples[block]);
        return message.ToByteArray();
    }

    private static byte[] SpoilField(Random random, byte[] sound)
    {
        var noise = new byte[random.Next(40)];
        random.NextBytes(noise);
        return random.Next(4) == 0 ? noise : random.Mutate(sound, noise);
    }
}
