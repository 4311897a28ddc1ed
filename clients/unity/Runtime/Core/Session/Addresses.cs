using System;
using System.Collections.Generic;

namespace Sightgrid
{
    /// <summary>A ring of the addresses given to Connect, and then those that transfers have named.</summary>
    internal sealed class Addresses
    {
        private const int MaxLearnt = 16;

        private readonly List<string> known;
        private readonly Func<string, ITransport> open;
        private readonly int given;
        private int at, tried;

        internal Addresses(List<string> given, Func<string, ITransport> open)
        {
            known = given;
            this.given = given.Count;
            this.open = open;
        }

        internal string Current => known[at];
        internal bool AreSeveral => known.Count > 1;

        /// <summary>The round has yet to come back to where it began.</summary>
        internal bool AreAnyUntried => tried < known.Count - 1;

        internal void BeginRound() => tried = 0;

        internal void Advance()
        {
            at = (at + 1) % known.Count;
            tried = tried + 1;
        }

        internal void TurnTo(string address)
        {
            if (!known.Contains(address))
            {
                if (known.Count == given + MaxLearnt) known.RemoveAt(given);
                known.Add(address);
            }
            at = known.IndexOf(address);
        }

        internal ITransport Open() => open(Current);
    }
}
