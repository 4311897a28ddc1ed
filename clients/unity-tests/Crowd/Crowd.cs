using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using Sightgrid;
using Body = Sightgrid.Protocol.ServerMessage.BodyOneofCase;

/// <summary>Times the client's polls on a captured stream, whose own zone time drives the client's clock.</summary>
internal sealed class Crowd : ITransport
{
    private readonly Client client;
    private ArraySegment<byte> pending;
    private double now;
    private long moves, enters, leaves;

    private Crowd()
    {
        client = new Client(new() { Clock = () => now, Timeout = double.MaxValue });
        client.EntityMoved += _ => moves++;
        client.EntityEntered += _ => enters++;
        client.EntityLeft += _ => leaves++;
        client.Disconnected += error => throw error;
        client.Wait(client.Connect(() => this));
    }

    public bool IsOpen => true;

    public void Poll() { }
    public void Send(ArraySegment<byte> message) { }
    public void Dispose() { }

    public bool TryReceive(out ArraySegment<byte> message)
    {
        message = pending;
        pending = default;
        return message.Array != null;
    }

    private static int Main(string[] arguments)
    {
        if (arguments.Length != 1)
        {
            Console.Error.WriteLine("usage: crowd CAPTURE");
            return 2;
        }
        try
        {
            new Crowd().Measure(ReadCapture(File.ReadAllBytes(arguments[0])));
            return 0;
        }
        catch (Exception error) when (error is SightgridException or FormatException or IOException)
        {
            Console.Error.WriteLine($"crowd: {error.Message}");
            return 1;
        }
    }

    /// <summary>Returns the messages that make the view, each with the zone's time in seconds.</summary>
    private static List<Frame> ReadCapture(byte[] capture)
    {
        var frames = new List<Frame>();
        var clock = new MoveStream(stepsPerTurn: 1);
        for (var reader = new Sightgrid_ef22cbe7.Reader(new(capture), 0, "capture"); reader.More;)
        {
            ArraySegment<byte> bytes = reader.Delimited();
            var message = Sightgrid.Protocol.ServerMessage.Parse(bytes.Array, bytes.Offset, bytes.Count);
            if (message.Joined != null)
            {
                clock = new MoveStream(stepsPerTurn: 1);
                clock.Begin(0, message.Joined.ZoneTimeMs, default);
            }
            if (message.Update is { } update) clock.Begin(update.Tick, update.ZoneTimeMs, new(update.Packed));
            if (message.BodyCase is Body.Joined or Body.Update or Body.ViewComplete or Body.Correction)
                frames.Add(new Frame { Bytes = bytes, Kind = message.BodyCase, Time = clock.ZoneTimeMs / 1000.0 });
        }
        return frames;
    }

    private void Measure(List<Frame> frames)
    {
        // Only a client that set Login.exact_resume is told where the first view ends.
        int steadyStart = 1 + Math.Max(frames.FindIndex(frame => frame.Kind == Body.ViewComplete),
            frames.FindIndex(frame => frame.Kind == Body.Update));
        if (steadyStart == 0 || frames.Last().Time < frames[steadyStart - 1].Time + 2)
            throw new FormatException("the capture must go on for two seconds after its first view");
        double firstMs = frames.Take(steadyStart).Sum(Play);
        Print($"first view: {client.Others.Count} entities in {firstMs:0.0} ms, with the JIT's time");

        double start = now, seconds = frames.Last().Time - start;
        List<Frame> steady = frames.Skip(steadyStart).ToList();
        var msBySecond = new double[(int)seconds + 1];
        moves = enters = leaves = 0;
        long allocatedBefore = GC.GetAllocatedBytesForCurrentThread();
        foreach (Frame frame in steady) msBySecond[(int)(frame.Time - start)] += Play(frame);
        long allocated = GC.GetAllocatedBytesForCurrentThread() - allocatedBefore;

        double[] whole = msBySecond.Take((int)seconds).OrderBy(ms => ms).ToArray();
        Print($"then {seconds:0.0} s, which end with {client.Others.Count} entities. A second of them has:");
        Print($"  {moves / seconds:0} moves, {enters / seconds:0} enters and {leaves / seconds:0} leaves");
        Print($"  {steady.Sum(frame => frame.Bytes.Count) / seconds:0} bytes, and {allocated / seconds:0} allocated");
        double median = whole[whole.Length / 2];
        Print($"  {msBySecond.Sum() / seconds:0.0} ms (median {median:0.0}, worst {whole.Last():0.0})");
    }

    /// <summary>Returns the milliseconds that the poll took.</summary>
    private double Play(Frame frame)
    {
        now = frame.Time;
        pending = frame.Bytes;
        long start = Stopwatch.GetTimestamp();
        client.Poll();
        return (Stopwatch.GetTimestamp() - start) * 1000.0 / Stopwatch.Frequency;
    }

    private static void Print(FormattableString line) => Console.WriteLine(FormattableString.Invariant(line));

    private sealed class Frame
    {
        internal ArraySegment<byte> Bytes;
        internal Body Kind;
        internal double Time;
    }
}
