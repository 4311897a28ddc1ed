using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;

/// <summary>Reads well-formed JSON into dictionaries and lists. Mono's class library has no System.Text.Json.</summary>
internal static class Json
{
    internal static object Parse(string text)
    {
        // Commas and colons say nothing that the order of the tokens does not.
        MatchCollection tokens = Regex.Matches(text, @"""(\\.|[^""\\])*""|[\[\]{}]|[\w.+-]+");
        return Read(new Queue<string>(tokens.Cast<Match>().Select(match => match.Value)));
    }

    private static object Read(Queue<string> tokens)
    {
        string token = tokens.Dequeue();
        switch (token[0])
        {
            case '{':
                var members = new Dictionary<string, object>();
                while (tokens.Peek() != "}") members.Add((string)Read(tokens), Read(tokens));
                tokens.Dequeue();
                return members;
            case '[':
                var items = new List<object>();
                while (tokens.Peek() != "]") items.Add(Read(tokens));
                tokens.Dequeue();
                return items;
            case '"': return Regex.Unescape(token.Substring(1, token.Length - 2));
            case 't' or 'f': return bool.Parse(token);
            case 'n': return null;
            default: return double.Parse(token, CultureInfo.InvariantCulture);
        }
    }
}
