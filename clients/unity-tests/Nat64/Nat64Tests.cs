/// <summary>These need Mono, whose class library is Unity's, with resolver.c preloaded.</summary>
internal static class Nat64Tests
{
    public static void AnIPv4AddressThatCannotBeReachedGoesThroughTheResolver(string scheme)
    {
        using var server = new Server();
        using var players = new Players();
        string address = server.Address(scheme).Replace("127.0.0.1", "127.0.0.64");
        Check.Equal("field", players.Enter(address, "ann").Zone.Id);
    }
}
