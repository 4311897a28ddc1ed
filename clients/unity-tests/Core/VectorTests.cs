using System;
using System.Collections.Generic;
using System.Linq;
using Sightgrid;
using Step = System.Collections.Generic.Dictionary<string, object>;

/// <summary>Runs the vectors that every decoder of the packed codec must pass.</summary>
internal static class VectorTests
{
    public static void EveryVectorPasses()
    {
        var failures = new List<string>();
        foreach (var (name, steps) in Vectors.All())
        {
            var script = new Script();
            List<string> news = Listen(script.Client);
            int done = 0;
            try
            {
                for (; done < steps.Length; done++) Run(script, news, steps[done]);
            }
            catch (Exception error) { failures.Add($"\n{name}, step {done + 1}: {error.Message}"); }
        }
        Check.Sequence("", failures);
    }

    private static List<string> Listen(Client client)
    {
        var news = new List<string>();
        client.EntityEntered += entity => news.Add($"entered {entity.Id}");
        client.EntityMoved += entity => news.Add($"{(entity.Snapped ? "snapped" : "moved")} {entity.Id}");
        client.EntityLeft += entity => news.Add($"{(entity.Destroyed ? "destroyed" : "left")} {entity.Id}");
        client.OnComponent<Seven>((_, entity) => news.Add($"component {entity.Id} 7"));
        client.OnComponent<Eight>((_, entity) => news.Add($"component {entity.Id} 8"));
        return news;
    }

    private static void Run(Script script, List<string> news, Step step)
    {
        Client client = script.Client;
        news.Clear();
        script.Queue(Vectors.Message(step));
        client.Poll();
        if (step.ContainsKey("refused"))
        {
            Check.Contains("BrokenProtocol", script.Log.Last());
            return;
        }
        Check.That(client.IsInZone, $"it is accepted: {script.Log.LastOrDefault()}");
        if (!step.ContainsKey("view")) return;

        Check.Sequence(string.Join(", ", (List<object>)step["news"]), WithoutFirstComponents(news));
        IEnumerable<Entity> view = client.Others.Append(client.Avatar).OrderBy(entity => entity.Id);
        Check.Sequence(string.Join(", ", ((List<object>)step["view"]).Cast<Step>().Select(Describe)), view.Select(
            entity => $"{entity.Id}: {Vectors.ExactPose(entity)} {entity.Get<Seven>()}{entity.Get<Eight>()}"));
        Check.Equal(Components(step["zoneComponents"]), $"{client.Zone.Get<Seven>()}{client.Zone.Get<Eight>()}");
    }

    // This client also reports the components with which an entity enters, straight after the enter.
    private static IEnumerable<string> WithoutFirstComponents(List<string> news)
    {
        var implied = new List<string>();
        foreach (string line in news)
        {
            if (implied.Remove(line)) continue;
            implied.Clear();
            string[] words = line.Split(' ');
            if (words[0] == "entered") implied.AddRange(new[] { $"component {words[1]} 7", $"component {words[1]} 8" });
            yield return line;
        }
    }

    private static string Describe(Step entity)
    {
        IEnumerable<long> pose = ((List<object>)entity["pose"]).Select(Convert.ToInt64);
        return $"{entity["id"]}: {string.Join(" ", pose)} at {Convert.ToInt64(entity["timeMs"])} "
            + Components(entity["components"]);
    }

    private static string Components(object byType) => string.Concat(
        ((Step)byType).OrderBy(pair => pair.Key, StringComparer.Ordinal).Select(pair => $"[{pair.Key}={pair.Value}]"));

    /// <summary>The vectors' components are bare bytes. This offers them as generated code would.</summary>
    private abstract class Bare<T> : IServiceProvider where T : Bare<T>, new()
    {
        private byte[] payload;

        protected abstract uint TypeHash { get; }

        public object GetService(Type service) => new Tuple<uint, Func<byte[], T>, Func<T, byte[]>>(
            TypeHash, bytes => new T { payload = bytes }, message => message.payload);

        public override string ToString() => $"[{TypeHash}={string.Concat(payload.Select(each => $"{each:x2}"))}]";
    }

    private sealed class Seven : Bare<Seven>
    {
        protected override uint TypeHash => 7;
    }

    private sealed class Eight : Bare<Eight>
    {
        protected override uint TypeHash => 8;
    }
}
